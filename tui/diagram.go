package tui

import (
	"slices"
	"strings"

	"lockspy/model"
	"lockspy/report"
)

// diagram draws a chain with threads on the left and resources on the right. Each link is a node,
// so that the cursor walks along it. Where there is room, both stand in boxes.
//
//	╭───▶ flusher (4123) ──── waits for ──▶ journal_lock ───╮
//	│     flush_batch journal.c:88          37 waiters      │
//	│ ╭──────────────────────  held by  ────────────────────╯
//	│ ╰─▶ rotator (4124) ──── waits for ──▶ segment_lock ───╮
//	│     close_segment rotate.c:41                         │
//	╰────────────────────────  held by  ────────────────────╯
type diagram struct {
	*scene
	chain   report.Chain
	finding *model.Finding
	shown   int // how many links are outside the fold

	// The widths that the parts need, measured when the diagram is first drawn.
	nameWidth, siteWidth, verbWidth, titleWidth, remarkWidth int
}

const (
	railWidth   = 6 // "│ ╰─▶ "
	hookWidth   = 3 // " ─╮"
	boxMargin   = 4 // "│ " and " │"
	arrowMargin = 6 // "─ " and " ─▶ "
	boxedHeight = 5

	// A chain longer than this shows its first two links and its last, and folds the others.
	longestUnfolded = 8
)

// diagram returns the nodes that draw a chain.
func (s *scene) diagram(scope string, chain report.Chain, f *model.Finding) []*node {
	d := &diagram{scene: s, chain: chain, finding: f, shown: len(chain.Links)}
	nodes := make([]*node, len(chain.Links))
	for i := range chain.Links {
		link := &chain.Links[i]
		s.summariseAhead(link.Threads)
		nodes[i] = &node{
			id: identity{scope, link.Threads[0].ID()}, subject: subject{threads: link.Threads, finding: f, link: link},
			keepsInFilter: true, draw: func(p pen) []line { return d.drawLink(i, p) },
		}
	}
	if len(nodes) <= longestUnfolded {
		return nodes
	}
	d.shown = 4
	middle := nodes[2 : len(nodes)-1]
	var threads report.Group
	for _, n := range middle {
		threads = append(threads, n.threads...)
	}
	summary := words(say(heading, model.Count(len(threads), "more "+noun(threads))), say(report.Prose, "that each wait for the next:"), say(report.ThreadName, threads.Names()))
	fold := &node{
		id: identity{scope: scope + " middle"}, subject: subject{threads: threads[:1], finding: f},
		children: middle, keepsInFilter: true, draw: func(p pen) []line { return d.drawFold(summary, p) },
	}
	return []*node{nodes[0], nodes[1], fold, nodes[len(nodes)-1]}
}

// parts is the text of a link.
type parts struct {
	name, seen, title line
	site, remark      cell
	verb              string
}

func (d *diagram) parts(link report.Link) parts {
	a := d.summarise(link.Threads)
	p := parts{name: a.subject, seen: a.progress.brief(), site: site(d.Stack(link.Stack).OwnSite())}
	r := link.Resource
	if r == nil {
		p.title = a.action
		return p
	}
	p.title, p.verb = d.Title(r), verb(link, a.age)
	var kind, queue line
	if others := len(d.Waiters(r)) - len(link.Threads); others > 0 && link.Order == nil {
		queue = say(report.Aside, model.Count(others, "more waiter"))
	}
	state := report.Joined(", ", say(report.Aside, r.Detail), queue)
	if state == nil || !strings.Contains(p.title.String()+r.Detail, string(r.Kind)) {
		kind = say(report.Aside, string(r.Kind))
	}
	p.remark = cell{full: recolour(report.Joined(", ", kind, state), report.Aside), short: recolour(state, report.Aside)}
	return p
}

// verb is the label of a link's arrow.
func verb(link report.Link, age model.Age) string {
	wait := link.Threads[0].Wait
	if wait == nil || link.Order != nil {
		return link.Verb
	}
	var remarks []string
	if age.IsTelling() {
		remarks = append(remarks, age.String())
	}
	if wait.HasTimeout() {
		remarks = append(remarks, "timed")
	} else if wait.Inferred {
		remarks = append(remarks, "inferred")
	}
	return words(say(report.Prose, link.Verb), report.Remark(report.Prose, strings.Join(remarks, ", "))).String()
}

func (d *diagram) measure() {
	const sampled = 32 // links at each end; the others are cut to fit
	links := d.chain.Links
	if len(links) > 2*sampled {
		links = slices.Concat(links[:sampled], links[len(links)-sampled:])
	}
	for _, link := range links {
		p := d.parts(link)
		d.nameWidth, d.siteWidth = max(d.nameWidth, widthOf(p.name)), max(d.siteWidth, widthOf(p.site.full))
		if link.Resource != nil {
			d.titleWidth, d.remarkWidth = max(d.titleWidth, widthOf(p.title)), max(d.remarkWidth, widthOf(p.remark.full))
			d.verbWidth = max(d.verbWidth, len(p.verb))
		}
	}
}

// layout is the widths of a diagram's columns in one pane.
type layout struct {
	left, arrow, right int
	boxed              bool
}

func (d *diagram) layout(p pen) layout {
	if d.nameWidth == 0 {
		d.measure()
	}
	const besides = 8 // lines, for what follows the diagram
	l := layout{
		left: max(d.nameWidth, d.siteWidth) + boxMargin, arrow: d.verbWidth + arrowMargin + 3,
		right: max(d.titleWidth, d.remarkWidth) + boxMargin, boxed: true,
	}
	room := p.width - 1 - railWidth - hookWidth
	if l.left+l.arrow+l.right <= room && d.shown*boxedHeight+besides <= p.height {
		return l
	}
	l = layout{left: d.nameWidth + 1, arrow: d.verbWidth + arrowMargin, right: d.titleWidth}
	for l.left+l.arrow+l.right > room && max(l.left, l.right) > 1 {
		if l.left > l.right {
			l.left--
		} else {
			l.right--
		}
	}
	spare := func() int { return max(room-l.left-l.arrow-l.right, 0) }
	l.left += min(max(d.siteWidth+2-l.left-l.arrow, 0), spare())
	l.right += min(max(d.remarkWidth-l.right, 0), spare())
	l.arrow += min(4, spare())
	return l
}
