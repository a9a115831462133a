package report

import (
	"fmt"
	"slices"
	"strconv"
)

// hangs tells the findings that have happened.
func (t *text) hangs() {
	hangs := filtered(t.x.Findings, func(f Finding) bool { return f.Kind != Potential })
	shown := min(len(hangs), t.limits.findings)
	t.findings(hangs[:shown])
	rest := hangs[shown:]
	if len(rest) == 0 {
		return
	}
	t.print(0, fmt.Sprintf("%s: %s (--all shows %s)", Count(len(rest), "more finding"), Tally(rest...), Them(len(rest))))
	var causes []*Thread
	for _, f := range rest {
		causes = append(causes, t.x.ThreadsOf(f.Threads)...)
	}
	t.groups(2, causes)
	t.blank()
}

func (t *text) potentials() { t.findings(t.x.findingsOf(Potential)) }

func (t *text) findings(findings []Finding) {
	for i := range findings {
		if len(t.x.Findings) > 1 || t.x.Survey != nil {
			t.title(&findings[i])
		}
		t.finding(&findings[i])
	}
}

func (t *text) title(f *Finding) {
	t.titled++
	t.line(0, t.x.FindingTitle(f, t.titled))
	t.blank()
}

// FindingTitle tells one of several findings from the others: "[1/2] DEADLOCK: 2 threads in a cycle".
func (x *Index) FindingTitle(f *Finding, number int) Phrase {
	title := Joined(" ", Say(Aside, fmt.Sprintf("[%d/%d]", number, len(x.Findings))), Say(Alarm, f.Word()))
	if x.spansProcesses || x.Survey != nil {
		title = Joined(" in ", title, prose(x.Scope(x.ProcessesOf(x.ThreadsOf(f.Threads)))))
	}
	return Joined(": ", title, prose(Tally(*f)))
}

func (t *text) finding(f *Finding) {
	if len(f.Orders) > 0 {
		t.orders(f.Orders)
	} else {
		t.causes(f)
	}
	t.blank()
	t.schedule(f.Schedule)
	if len(f.Blocked) > 0 {
		t.print(2, "Blocked behind "+Them(len(f.Threads)))
		t.groups(4, t.x.ThreadsOf(f.Blocked))
		t.blank()
	}
	for _, part := range f.Explanation() {
		if !t.said[part.Text] || part.IsWarning() {
			t.said[part.Text] = true
			t.paragraph(2, fmt.Sprintf("%-7s", part.Label+":"), part.Text)
		}
	}
	t.blank()
}

// Labelled is a sentence with the word that introduces it.
type Labelled struct{ Label, Text string }

// IsWarning reports whether the sentence limits how far the report can be trusted.
func (l Labelled) IsWarning() bool { return l.Label != "Cause" && l.Label != "Cure" }

// Explanation is what a finding says in prose.
func (f *Finding) Explanation() []Labelled {
	parts := []Labelled{{"Cause", f.Cause}, {"Doubt", f.Doubt}, {"Cure", f.Cure}}
	return filtered(parts, func(part Labelled) bool { return part.Text != "" })
}

// causeGroups returns a finding's own threads as they are told: those of a cycle
// one by one, and stuck ones together if they wait for one thing in one place.
func (x *Index) causeGroups(f *Finding) []Group {
	threads := x.ThreadsOf(f.Threads)
	if f.Kind != Stuck {
		return mapped(threads, func(t *Thread) Group { return Group{t} })
	}
	var groups []Group
	for _, queue := range queues(threads) {
		groups = append(groups, x.ByStack(queue)...)
	}
	return groups
}

// identified is a group's Sentence with some of its TIDs.
func (x *Index) identified(g Group) Phrase {
	if len(g) == 1 || x.namesakes[g.Names()] > len(g) {
		return x.Sentence(g)
	}
	return Joined(" ", x.Several(g), g.someTIDs(mostNamed), x.Predicate(g))
}

func (t *text) causes(f *Finding) {
	causes := t.x.causeGroups(f)
	shown := len(causes)
	if shown > t.limits.threads {
		shown = min(t.limits.threads, 3)
	}
	var rows [][]Phrase
	for _, g := range causes[:shown] {
		rows = append(rows, t.told(t.x.identified(g), t.x.Stack(g[0].Stack).Folded(), g[0].Gap)...)
		rows = append(rows, t.acquisitions(g[0])...)
	}
	t.table(2, rows)
	if rest := slices.Concat(causes[shown:]...); len(rest) > 0 {
		t.blank()
		if f.Kind == Deadlock {
			t.print(2, "The rest of the cycle")
		} else {
			t.print(2, "Also stuck")
		}
		t.groups(4, rest)
	}
}

// acquisitions tells where the lock that a thread waits for was taken, if a recording knows.
func (t *text) acquisitions(waiter *Thread) (rows [][]Phrase) {
	holders := t.x.Blockers(waiter)
	for _, holder := range holders[:min(len(holders), t.limits.threads)] {
		if holder.TakenAt != nil {
			site := t.x.Taking(t.x.Resource(waiter.Wait.Resource), holder)
			rows = append(rows, t.told(indented(2, site.Caption), t.x.Stack(site.Stack).Folded(), "")...)
		}
	}
	return rows
}

func (t *text) orders(orders []Order) {
	shown := min(len(orders), t.limits.threads)
	var rows [][]Phrase
	for _, order := range orders[:shown] {
		rows = append(rows, []Phrase{Joined(" ", t.x.Who(t.x.Thread(order.TID)), t.x.Order(order))})
		sites := t.x.Sites(order)
		for _, site := range sites {
			var caption Phrase
			if len(sites) > 1 {
				caption = indented(2, site.Caption)
			}
			rows = append(rows, t.told(caption, t.x.Stack(site.Stack).Folded(), "")...)
		}
	}
	t.table(2, append(rows, more(len(orders)-shown, "thread")...))
}

func (t *text) schedule(steps []Step) {
	if len(steps) == 0 {
		return
	}
	t.print(2, "The schedule that deadlocks")
	shown := min(len(steps), 3*t.limits.threads)
	var rows [][]Phrase
	for i, step := range steps[:shown] {
		number := prose(fmt.Sprintf("%*d.", len(strconv.Itoa(shown)), i+1))
		rows = append(rows, append([]Phrase{Joined(" ", number, t.x.Step(step))}, t.x.Stack(step.Stack).Site().Columns()...))
	}
	t.table(4, append(rows, more(len(steps)-shown, "step")...))
	t.blank()
}
