package tui

import (
	"fmt"
	"slices"
	"strconv"

	"lockspy/model"
	"lockspy/report"
)

// findingNodes is the first screen, the most suspect first: findings, cycles that are none, the longest waits, and other suspects.
func (s *scene) findingNodes() []*node {
	var nodes []*node
	for i := range s.Findings {
		nodes = append(nodes, s.findingNode(i))
	}
	told := told{}
	nodes = append(nodes, s.suspectCycles(told)...)
	waits := s.longestWaits(told)
	nodes = append(nodes, waits, s.suspects(told), s.notes())
	if len(s.Findings) == 0 && len(waits.children) == 0 {
		title := "The rest"
		if len(told) == 0 {
			title = "What they are doing"
		}
		nodes = append(nodes, s.section("", title, told.without(s.AllActors())))
	}
	return nodes
}

// canBeFirstSelection reports whether a node can be the first selection. Of a stalled chain that is its cause, whose stack has the answer.
func (s *scene) canBeFirstSelection(n *node) bool {
	return n.id.isActor() && (n.finding == nil || n.finding.Kind != model.Stalled || s.IsCause(n.id.actor))
}

// longestWaits draws the contention that no finding explains. It is empty if there is none.
func (s *scene) longestWaits(told told) *node {
	chains := slices.DeleteFunc(s.LongestChains(), func(c report.Chain) bool { return told[c.Links[0].Threads[0].ID()] })
	if len(chains) == 0 {
		return &node{}
	}
	title := "Longest waits"
	if len(s.Findings) > 0 || len(told) > 0 {
		title = "Other waits for locks"
	}
	if locks := len(s.Contended()); locks > len(chains) {
		title += " (view 4 lists all " + model.Count(locks, "lock") + ")"
	}
	all := &node{children: []*node{caption(title)}}
	for _, chain := range chains {
		scope := "chain " + fmt.Sprint(chain.Links[0].Resource.Key)
		told.addChain(chain)
		nodes := append(s.diagram(scope, chain, nil), gap())
		if chain.IsTimedCycle() {
			nodes = append(nodes, prose(scope, report.Labelled{Label: "Note", Text: report.TimedCycle}, subject{}), gap())
		}
		all.children = append(all.children, &node{children: nodes})
	}
	return all
}

func (s *scene) findingNode(i int) *node {
	f, scope := &s.Findings[i], "finding "+strconv.Itoa(i)
	n := &node{id: identity{scope: scope}, subject: s.findingSubject(f), open: true}
	if len(s.Findings) > 1 {
		title := s.FindingTitle(f, i+1)
		n.draw = func(p pen) []line { return p.mark(slices.Concat(foldMark(p.open), title)) }
	}
	chains, rest := s.ChainsOf(f)
	for c, chain := range chains {
		n.children = append(append(n.children, s.diagram(scope+" chain "+strconv.Itoa(c), chain, f)...), gap())
	}
	n.children = append(n.children, s.conflict(scope, f), s.schedule(scope, f), output(scope, f))

	var explanation []*node
	for _, part := range s.Explanation(f) {
		explanation = append(explanation, prose(scope, part, n.subject))
	}
	for i, hop := range s.Hops(f) {
		explanation = append(explanation, prose(scope+" hop "+strconv.Itoa(i), report.Labelled{Label: "Hop", Text: hop.Ends() + ": " + hop.Evidence}, n.subject))
	}
	if len(explanation) > 0 {
		n.children = append(append(n.children, explanation...), gap())
	}
	blocked := s.ActorsOf(f.Blocked)
	n.children = append(n.children,
		s.section(scope, "Also part of it: "+count(rest), rest),
		s.section(scope, "Blocked behind "+report.Them(len(f.Actors))+": "+count(blocked), blocked))
	return n
}

func (s *scene) findingSubject(f *model.Finding) subject {
	return subject{finding: f, threads: s.ActorsOf(f.Actors[:min(len(f.Actors), 1)])}
}

// section is a caption over some threads. It is empty without threads.
func (s *scene) section(scope, title string, threads []*model.Actor) *node {
	if len(threads) == 0 {
		return &node{}
	}
	rows := s.groupNodes(scope+" row", s.threadTable(), s.BySite(threads), s.threadCells)
	return &node{children: slices.Concat([]*node{caption(title)}, rows, []*node{gap()})}
}

func (s *scene) schedule(scope string, f *model.Finding) *node {
	if len(f.Schedule) == 0 {
		return &node{}
	}
	steps := s.names.table("", "", "")
	nodes := []*node{caption(report.ScheduleTitle(f))}
	for i, step := range f.Schedule {
		threads := report.Group{s.Actor(step.ID())}
		link := &report.Link{Threads: threads, Stack: step.Stack, Verb: step.Action}
		if step.Resource != "" {
			link.Resource = s.Resource(step.Resource)
		}
		nodes = append(nodes, &node{
			id: identity{scope + " step " + strconv.Itoa(i), step.ID()}, subject: subject{threads: threads, finding: f, link: link},
			table: steps, keepsInFilter: true, cells: func() []cell {
				return []cell{{full: say(report.Aside, strconv.Itoa(i+1)+".")}, {full: s.Step(step)}, site(s.Stack(step.Stack).OwnSite())}
			},
		})
	}
	return &node{keepsInFilter: true, children: append(nodes, gap())}
}

func (s *scene) notes() *node {
	n := &node{}
	for i, note := range s.Sentences() {
		n.children = append(n.children, prose("note "+strconv.Itoa(i), report.Labelled{Label: "Note", Text: note}, subject{}))
	}
	if len(n.children) > 0 {
		n.children = append(n.children, gap())
	}
	return n
}

// prose is a sentence beside its label. The cursor stops on it, so that it can be scrolled to.
func prose(scope string, part report.Labelled, about subject) *node {
	const longestLine = 100
	role := heading
	if part.IsWarning() {
		role = report.Doubtful
	}
	return &node{id: identity{scope: scope + part.Label}, subject: about, keepsInFilter: true, draw: func(p pen) []line {
		return p.mark(hanging(pad(say(role, " "+part.Label), 8), say(report.Prose, part.Text), min(p.width, longestLine))...)
	}}
}

func caption(text string) *node {
	return &node{keepsInFilter: true, unselectable: true, draw: func(p pen) []line { return p.mark(say(heading, " "+text)) }}
}

func gap() *node { return caption("") }
