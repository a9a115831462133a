// Package dot draws a report's wait-for graph for Graphviz.
package dot

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"lockspy/internal/list"
	"lockspy/model"
	"lockspy/report"
)

// Write writes the wait-for graph for Graphviz. Threads are boxes and resources ellipses;
// the causes of a finding are red, and what was inferred is dashed.
func Write(w io.Writer, r *model.Report) error {
	d := dot{x: report.NewView(r), resources: map[string]string{}, drawn: map[model.ID]bool{}}
	d.printf("digraph lockspy {\n  label=%s; labelloc=t; fontname=Helvetica\n", label(report.Wrap(d.x.Headline(), report.ProseWidth)))
	d.printf("  node [fontname=Helvetica fontsize=11]; edge [fontname=Helvetica fontsize=9]\n")
	d.waits()
	for i, f := range d.x.Findings {
		d.conflict(i+1, f.Conflict)
		for _, order := range f.Orders {
			d.order(order)
		}
	}
	d.lockOrders(d.x.Lint)
	d.printf("}\n")
	_, err := io.WriteString(w, d.String())
	return err
}

type dot struct {
	strings.Builder
	x         *report.View
	resources map[string]string // the node of each ID, which is untrusted text
	drawn     map[model.ID]bool
}

const alarming = " color=red3 penwidth=2"

func (d *dot) printf(format string, args ...any) { fmt.Fprintf(d, format, args...) }

// label quotes lines of text. Graphviz would expand backslashes and entities in them.
func label(lines ...string) string {
	const longest = 1000
	text := strings.Join(list.Filter(lines, func(line string) bool { return line != "" }), "\n")
	text = report.Clip(text, longest)
	for _, escape := range [][2]string{{`\`, `\\`}, {`"`, `\"`}, {"&", "&amp;"}, {"\n", `\n`}} {
		text = strings.ReplaceAll(text, escape[0], escape[1])
	}
	return `"` + text + `"`
}

// waits draws each thread that waits for another or for a lock. Those that nobody waits for share boxes.
func (d *dot) waits() {
	awaited := map[model.ID]bool{}
	waiters := list.Filter(d.x.AllActors(), func(t *model.Actor) bool {
		return t.Wait != nil && (d.x.WaitsForLock(t) || len(d.x.Blockers(t)) > 0 || d.x.FindingOf(t) != nil)
	})
	lines := report.Queues(waiters)
	for _, queue := range lines {
		for _, holder := range d.holders(d.x.Blockers(queue[0])) {
			awaited[holder.ID()] = true
		}
	}
	for _, queue := range lines {
		groups := d.x.BySite(list.Filter(queue, func(t *model.Actor) bool { return !awaited[t.ID()] }))
		for _, t := range list.Filter(queue, func(t *model.Actor) bool { return awaited[t.ID()] }) {
			groups = append(groups, report.Group{t})
		}
		for _, g := range groups {
			d.wait(g)
		}
	}
}

// holders leaves out most of a crowd, such as the threads at the other end of a pipe, but no cause of a finding.
func (d *dot) holders(all []model.Holder) []model.Holder {
	const crowd = 8
	n := 0
	return list.Filter(all, func(h model.Holder) bool {
		n++
		return n <= crowd || d.x.IsCause(h.ID())
	})
}

func (d *dot) wait(g report.Group) {
	t := g[0]
	r := d.x.Resource(t.Wait.Resource)
	text := report.Agree(len(g), d.x.Verb(t))
	if t.Wait.HasTimeout() {
		text += " (timed)"
	}
	if r.Kind == model.Join && len(r.Holders) == 1 { // the resource is the thread itself
		d.edge(d.threads(g), d.holder(r.Holders[0]), text, r.Holders[0].Evidence == model.Inferred, d.x.IsCause(t.ID()))
		return
	}
	_, isDrawn := d.resources[r.ID]
	d.edge(d.threads(g), d.resource(r), text, t.Wait.Inferred, d.x.IsCause(t.ID()))
	if t.IsQueued() {
		d.edge(d.threads(g), d.holder(d.x.Blockers(t)[0]), d.x.Relation(t), false, d.x.IsCause(t.ID()))
	}
	if isDrawn {
		return
	}
	relation := report.KindRelation(r.Kind)
	if r.Any && len(r.Holders) > 1 {
		relation += fmt.Sprintf(" (any of %d)", len(r.Holders))
	}
	awaitedByCause := slices.ContainsFunc(d.x.Waiters(r), func(w *model.Actor) bool { return d.x.IsCause(w.ID()) })
	for _, holder := range d.holders(r.Holders) {
		d.edge(d.resource(r), d.holder(holder), relation, holder.Evidence == model.Inferred, awaitedByCause && (holder.Gone || d.x.IsCause(holder.ID())))
	}
}

func (d *dot) order(o model.Order) {
	thread := d.threads(report.Group{d.x.Actor(o.ID())})
	held, wanted := d.x.Resource(o.Held), d.x.Resource(o.Wants)
	d.edge(d.resource(held), thread, strings.TrimSpace(report.KindRelation(held.Kind)+"\n"+d.site(o.HeldAt)), false, true)
	d.edge(thread, d.resource(wanted), d.x.Request(o)+"\n"+d.site(o.WantsAt), false, true)
}

func (d *dot) site(stack int) string {
	return report.Joined(" ", report.Columns(d.x.Stack(stack).Site())...).String()
}

func (d *dot) edge(from, to, text string, inferred, isCause bool) {
	attributes := ""
	if inferred {
		text, attributes = text+" (inferred)", " style=dashed"
	}
	if isCause {
		attributes += alarming
	}
	d.printf("  %s -> %s [label=%s%s]\n", from, to, label(" "+text+" "), attributes)
}

// threads, holder and resource return the name of a node, which they draw the first time.
func (d *dot) threads(g report.Group) string {
	t := g[0]
	node := label("t" + t.ID().String())
	if !d.drawn[t.ID()] {
		d.drawn[t.ID()] = true
		attributes := ""
		if d.x.IsCause(t.ID()) {
			attributes = alarming
		}
		d.printf("  %s [shape=box label=%s%s]\n", node, label(d.x.Subject(g).String(), t.Doing, d.site(t.Stack)), attributes)
	}
	return node
}

func (d *dot) holder(h model.Holder) string {
	if !h.Gone && d.x.Has(h.ID()) {
		return d.threads(report.Group{d.x.Actor(h.ID())})
	}
	node := label("absent" + h.ID().String())
	d.printf("  %s [shape=box style=dotted label=%s]\n", node, label(d.x.HolderName(h).String()))
	return node
}

func (d *dot) resource(r *model.Resource) string {
	node, isDrawn := d.resources[r.ID]
	if !isDrawn {
		node = fmt.Sprintf("r%d", len(d.resources)+1)
		d.resources[r.ID] = node
		d.printf("  %s [label=%s]\n", node, label(r.Name, report.Joined(", ", report.Words(string(r.Kind)), report.Words(r.Detail)).String(), r.Key.Host))
	}
	return node
}
