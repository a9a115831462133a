package tui

import (
	"fmt"
	"slices"

	"lockspy/model"
	"lockspy/report"
)

// The marks of a thread that causes a finding, and of one that is blocked by it.
const causeMark, blockedMark = "●", "○"

// who names threads, after the mark of their part in a finding.
func (s *scene) who(g report.Group, name line) cell {
	var mark line
	switch {
	case s.IsCause(g[0].ID()):
		mark = say(report.Alarm, causeMark)
	case s.FindingOf(g[0]) != nil:
		mark = say(report.Doubtful, blockedMark)
	}
	if s.SpansProcesses() && len(g) == 1 {
		return cell{full: words(mark, name), short: words(mark, say(report.ThreadName, g[0].Name), say(report.Aside, "("+g[0].ID().String()+")"))}
	}
	return cell{full: words(mark, name)}
}

func (s *scene) threadCells(g report.Group) []cell {
	a := s.account(g)
	var command cell
	if s.SpansProcesses() && a.sharesProcess {
		command.full = say(commandLine, s.commands[g[0].Process()])
	}
	return []cell{s.who(g, a.subject), s.doing(g, a), site(s.Stack(g[0].Stack).OwnSite()), a.progress.cell(), command}
}

// doing is a group's action. Its gist is the age and what is waited for: "14 min → cache_lock".
func (s *scene) doing(g report.Group, a *account) cell {
	c, age := addressed(a.action), ageCell(a.age).full
	if i := slices.IndexFunc(c.short, isName); i >= 0 && g[0].Wait != nil {
		c.gist = words(age, say(report.Aside, "→"), c.short[i:i+1])
	} else if g[0].Call != "" {
		c.gist = words(age, say(report.Prose, "in "+model.Plain(g[0].Call)))
	}
	return c
}

func (s *scene) threadTable() *table {
	t := s.names.table("  WHO", "DOING", "AT", "SEEN", "COMMAND")
	t.spare = len(t.heads) - 1
	return t
}

// groupNode is a row for some threads, which unfolds into a row for each.
func (s *scene) groupNode(scope string, t *table, g report.Group, cells func(report.Group) []cell) *node {
	n := &node{id: identity{scope, g[0].ID()}, subject: subject{threads: g}, table: t, cells: func() []cell { return cells(g) }}
	if len(g) > 1 {
		s.prepare(g)
		n.id.scope += "*"
		n.members, n.children = true, make([]*node, len(g))
		for i := range g {
			n.children[i] = s.groupNode(scope, t, g[i:i+1], cells)
		}
	}
	return n
}

func (s *scene) groupNodes(scope string, t *table, groups []report.Group, cells func(report.Group) []cell) []*node {
	nodes := make([]*node, len(groups))
	for i, g := range groups {
		nodes[i] = s.groupNode(scope, t, g, cells)
	}
	return nodes
}

// threadNodes is the threads grouped by stack: those that cause a finding, those behind them, then the rest.
func (s *scene) threadNodes() []*node {
	var causes, blocked, others []report.Group
	for _, g := range s.ByStack(s.AllActors()) {
		switch {
		case s.IsCause(g[0].ID()):
			causes = append(causes, g)
		case s.FindingOf(g[0]) != nil:
			blocked = append(blocked, g)
		default:
			others = append(others, g)
		}
	}
	return s.groupNodes("", s.threadTable(), slices.Concat(causes, blocked, others), s.threadCells)
}

func (s *scene) waitNodes() []*node {
	t := s.names.table("  WHO BLOCKS WHOM", "DOING", "BLOCKS", "AT", "SEEN", "COMMAND")
	t.spare = len(t.heads) - 1
	return s.branchNodes(t, s.WaitTree())
}

func (s *scene) branchNodes(t *table, branches []*report.Branch) []*node {
	nodes := make([]*node, len(branches))
	for i, b := range branches {
		nodes[i] = s.branchNode(t, b)
		if len(b.Below) > 0 {
			isIdle := b.Resource != nil && len(b.Resource.Holders) == 0 && !b.Resource.Kind.IsLock()
			nodes[i].children, nodes[i].open = s.branchNodes(t, b.Below), !isIdle
		}
	}
	return nodes
}

func (s *scene) branchNode(t *table, b *report.Branch) *node {
	behind := func(n int) cell {
		if n == 0 {
			return cell{}
		}
		return cell{full: say(report.Prose, fmt.Sprintf("%6d", n))}
	}
	switch {
	case b.Finding != nil:
		f := b.Finding
		tally := report.Tally(model.Finding{Kind: f.Kind, Actors: f.Actors})
		return &node{id: identity{scope: "finding " + f.Actors[0].String()}, subject: s.findingSubject(f), table: t, cells: func() []cell {
			return []cell{{full: say(report.Alarm, report.FindingWord(f))}, {full: say(report.Aside, tally)}, behind(b.Behind - len(f.Actors))}
		}}
	case b.Resource != nil:
		r := b.Resource
		return &node{id: identity{scope: fmt.Sprint(r.Key)}, subject: subject{resource: r}, table: t, cells: func() []cell {
			state := say(report.Aside, "has no holder")
			if holders := s.Holders(r); holders != nil {
				state = words(say(report.Prose, report.KindRelation(r.Kind)), holders)
			}
			return []cell{addressed(s.Title(r)), {full: state}, behind(b.Behind)}
		}}
	default:
		return s.groupNode("", t, b.Threads, func(g report.Group) []cell { return slices.Insert(s.threadCells(g), 2, behind(b.Behind)) })
	}
}

// lockNodes is the resources, the most waited-for lock first, each over its holders and waiters.
func (s *scene) lockNodes() []*node {
	const unfolded = 3 // how many locks show their threads at first
	locks, threads := s.names.table("  LOCK", "KIND", "WAITERS", "OLDEST", "HOLDER", "WHAT IT DOES"), s.names.table("", "", "", "", "")
	locks.spare = len(locks.heads) - 1
	role := func(word string) func(report.Group) []cell {
		return func(g report.Group) []cell {
			cells := s.threadCells(g)
			return []cell{{full: say(report.Aside, word)}, cells[0], ageCell(s.account(g).age), cells[2], cells[3]}
		}
	}
	asHolder, asWaiter := role("holder"), role("waiting")

	var nodes []*node
	for i, r := range s.Awaited() {
		scope := fmt.Sprint(r.Key)
		var holders []*model.Actor
		for _, h := range r.Holders {
			if s.IsPresent(&h) {
				holders = append(holders, s.Actor(h.ID()))
			}
		}
		var oldest model.Age
		if waiters := s.Waiters(r); len(waiters) > 0 {
			oldest, _ = report.Group(waiters).Ages()
		}
		nodes = append(nodes, &node{
			id: identity{scope: scope}, subject: subject{resource: r}, open: i < unfolded && r.Kind.IsLock(),
			table: locks, cells: func() []cell { return s.lockCells(r, oldest, holders) },
			children: slices.Concat(
				s.groupNodes(scope+" holder", threads, s.BySite(holders), asHolder),
				s.groupNodes(scope, threads, s.BySite(s.Waiters(r)), asWaiter)),
		})
	}
	return nodes
}

func ageCell(age model.Age) cell {
	if !age.IsTelling() {
		return cell{}
	}
	return cell{full: say(report.Prose, age.String())}
}

func (s *scene) lockCells(r *model.Resource, oldest model.Age, holders report.Group) []cell {
	cells := []cell{
		addressed(say(report.ResourceName, r.Name)),
		{full: say(report.Aside, string(r.Kind))},
		{full: say(report.Prose, fmt.Sprintf("%7d", len(s.Waiters(r))))},
		ageCell(oldest),
		{full: s.Holders(r)},
	}
	if len(holders) == 1 {
		cells = append(cells, s.doing(holders, s.account(holders)))
	}
	return cells
}
