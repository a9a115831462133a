package report

import (
	"fmt"
	"io"
	"strings"
)

// WriteDOT writes the wait-for graph for Graphviz. Threads are boxes and resources ellipses;
// the causes of a finding are red, and what was inferred is dashed.
func (r *Report) WriteDOT(w io.Writer) error {
	d := dot{x: NewIndex(r), resources: map[string]string{}, drawn: map[int]bool{}}
	d.printf("digraph lockspy {\n  label=%s; labelloc=t; fontname=Helvetica\n", label(Wrap(d.x.Headline(), proseWidth)))
	d.printf("  node [fontname=Helvetica fontsize=11]; edge [fontname=Helvetica fontsize=9]\n")
	d.waits()
	for _, f := range d.x.Findings {
		for _, order := range f.Orders {
			d.order(order)
		}
	}
	d.printf("}\n")
	_, err := io.WriteString(w, d.String())
	return err
}

type dot struct {
	strings.Builder
	x         *Index
	resources map[string]string // the node of each ID, which is untrusted text
	drawn     map[int]bool      // by TID
}

const alarming = " color=red3 penwidth=2"

func (d *dot) printf(format string, args ...any) { fmt.Fprintf(d, format, args...) }

// label quotes lines of text. Graphviz would expand backslashes and entities in them.
func label(lines ...string) string {
	const longest = 1000
	text := strings.Join(filtered(lines, func(line string) bool { return line != "" }), "\n")
	text = clip(text, longest)
	for _, escape := range [][2]string{{`\`, `\\`}, {`"`, `\"`}, {"&", "&amp;"}, {"\n", `\n`}} {
		text = strings.ReplaceAll(text, escape[0], escape[1])
	}
	return `"` + text + `"`
}

// waits draws each thread that waits for another or for a lock. Those that nobody waits for share boxes.
func (d *dot) waits() {
	awaited := map[int]bool{}
	waiters := filtered(d.x.AllThreads(), func(t *Thread) bool {
		return t.Wait != nil && (d.x.WaitsForLock(t) || len(d.x.Blockers(t)) > 0 || d.x.findings[t.TID] != nil)
	})
	lines := queues(waiters)
	for _, queue := range lines {
		for _, holder := range d.holders(d.x.Blockers(queue[0])) {
			awaited[holder.TID] = true
		}
	}
	for _, queue := range lines {
		groups := d.x.BySite(filtered(queue, func(t *Thread) bool { return !awaited[t.TID] }))
		for _, t := range filtered(queue, func(t *Thread) bool { return awaited[t.TID] }) {
			groups = append(groups, Group{t})
		}
		for _, g := range groups {
			d.wait(g)
		}
	}
}

// holders leaves out most of a crowd, such as the threads at the other end of a pipe, but no cause of a finding.
func (d *dot) holders(all []Holder) []Holder {
	const crowd = 8
	n := 0
	return filtered(all, func(h Holder) bool {
		n++
		return n <= crowd || d.x.causes[h.TID]
	})
}

func (d *dot) wait(g Group) {
	t := g[0]
	r := d.x.Resource(t.Wait.Resource)
	text := agree(len(g), d.x.Verb(t))
	if t.Wait.Timed {
		text += " (timed)"
	}
	if r.Kind == Join && len(r.Holders) == 1 { // the resource is the thread itself
		d.edge(d.threads(g), d.holder(r.Holders[0]), text, r.Holders[0].Evidence == Inferred, d.x.causes[t.TID])
		return
	}
	_, isDrawn := d.resources[r.ID]
	d.edge(d.threads(g), d.resource(r), text, t.Wait.Inferred, d.x.causes[t.TID])
	if t.Wait.Behind != 0 {
		d.edge(d.threads(g), d.holder(d.x.Blockers(t)[0]), d.x.Relation(t), false, d.x.causes[t.TID])
	}
	if isDrawn {
		return
	}
	relation := r.Kind.Relation()
	if r.Any && len(r.Holders) > 1 {
		relation += fmt.Sprintf(" (any of %d)", len(r.Holders))
	}
	awaitedByCause := len(filtered(d.x.Waiters(r), func(w *Thread) bool { return d.x.causes[w.TID] })) > 0
	for _, holder := range d.holders(r.Holders) {
		d.edge(d.resource(r), d.holder(holder), relation, holder.Evidence == Inferred, awaitedByCause && (holder.Gone || d.x.causes[holder.TID]))
	}
}

func (d *dot) order(o Order) {
	thread := d.threads(Group{d.x.Thread(o.TID)})
	held, wanted := d.x.Resource(o.Held), d.x.Resource(o.Wants)
	d.edge(d.resource(held), thread, strings.TrimSpace(held.Kind.Relation()+"\n"+d.site(o.HeldAt)), false, true)
	d.edge(thread, d.resource(wanted), wanted.Kind.asking()+"\n"+d.site(o.WantsAt), false, true)
}

func (d *dot) site(stack int) string {
	return Joined(" ", d.x.Stack(stack).Site().Columns()...).String()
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
func (d *dot) threads(g Group) string {
	t := g[0]
	node := fmt.Sprintf(`"t%d"`, t.TID)
	if !d.drawn[t.TID] {
		d.drawn[t.TID] = true
		attributes := ""
		if d.x.causes[t.TID] {
			attributes = alarming
		}
		d.printf("  %s [shape=box label=%s%s]\n", node, label(d.x.Subject(g).String(), t.Doing, d.site(t.Stack)), attributes)
	}
	return node
}

func (d *dot) holder(h Holder) string {
	if !h.Gone && d.x.Has(h.TID) {
		return d.threads(Group{d.x.Thread(h.TID)})
	}
	node := fmt.Sprintf(`"absent%d"`, h.TID)
	d.printf("  %s [shape=box style=dotted label=%s]\n", node, label(d.x.HolderName(h).String()))
	return node
}

func (d *dot) resource(r *Resource) string {
	node, isDrawn := d.resources[r.ID]
	if !isDrawn {
		node = fmt.Sprintf("r%d", len(d.resources)+1)
		d.resources[r.ID] = node
		d.printf("  %s [label=%s]\n", node, label(r.Name, Joined(", ", prose(string(r.Kind)), prose(r.Detail)).String()))
	}
	return node
}
