package text

import (
	"fmt"
	"slices"
	"strconv"

	"lockspy/internal/list"
	"lockspy/model"
	"lockspy/report"
)

// hangs tells the findings that have happened.
func (t *text) hangs() {
	hangs := list.Filter(t.x.Findings, func(f model.Finding) bool { return !f.Kind.IsFromRecording() })
	shown := min(len(hangs), t.limits.findings)
	t.findings(hangs[:shown])
	rest := hangs[shown:]
	if len(rest) == 0 {
		return
	}
	t.print(0, fmt.Sprintf("%s: %s (--all shows %s)", model.Count(len(rest), "more finding"), report.Tally(rest...), report.Them(len(rest))))
	var causes []*model.Actor
	for _, f := range rest {
		causes = append(causes, t.x.ActorsOf(f.Actors)...)
	}
	t.groups(2, causes)
	t.blank()
}

func (t *text) potentials() { t.findings(t.foreseen()) }

func (t *text) foreseen() []model.Finding {
	return list.Filter(t.x.Findings, func(f model.Finding) bool { return f.Kind.IsFromRecording() })
}

func (t *text) findings(findings []model.Finding) {
	for i := range findings {
		if len(t.x.Findings) > 1 || t.x.Survey != nil {
			t.title(&findings[i])
		}
		t.finding(&findings[i])
	}
}

func (t *text) title(f *model.Finding) {
	t.titled++
	t.line(0, t.x.FindingTitle(f, t.titled))
	t.blank()
}

func (t *text) finding(f *model.Finding) {
	if f.Conflict != nil {
		t.conflict(f.Conflict)
	} else if len(f.Orders) > 0 {
		t.orders(f.Orders)
	} else if f.Kind == model.Stalled {
		causes := t.x.ActorsOf(f.Actors)
		chain := list.Distinct(slices.Concat(causes, t.x.Beyond(causes[0])))
		t.table(2, t.withCalls(singletons(chain), map[model.ID]bool{}))
		if rest := chain[min(len(chain), t.limits.threads):]; len(rest) > 0 {
			t.blank()
			t.print(2, "The rest of the chain")
			t.groups(4, rest)
		}
	} else {
		t.causes(f)
	}
	t.blank()
	t.hops(t.x.Hops(f))
	t.output(f.Exit)
	t.schedule(f)
	if len(f.Blocked) > 0 {
		t.print(2, "Blocked behind "+report.Them(len(f.Actors)))
		t.groups(4, t.x.ActorsOf(f.Blocked))
		t.blank()
	}
	for _, part := range t.x.Explanation(f) {
		if !t.printed[part.Text] || part.IsWarning() {
			t.printed[part.Text] = true
			t.paragraph(2, fmt.Sprintf("%-7s", part.Label+":"), part.Text)
		}
	}
	t.blank()
}

func (t *text) hops(hops []report.Hop) {
	if len(hops) == 0 {
		return
	}
	t.print(2, "The evidence for each hop")
	shown := min(len(hops), t.limits.threads)
	for _, hop := range hops[:shown] {
		t.paragraph(4, "- ", hop.Ends()+": "+hop.Evidence)
	}
	t.table(4, more(len(hops)-shown, "hop"))
	t.blank()
}

func (t *text) causes(f *model.Finding) {
	causes := t.x.CauseGroups(f)
	shown := len(causes)
	if shown > t.limits.threads {
		shown = min(t.limits.threads, 3)
	}
	var rows [][]report.Phrase
	for _, g := range causes[:shown] {
		rows = append(rows, t.withStack(t.x.Identified(g), t.x.Stack(g[0].Stack).Folded(), g[0].Gap)...)
		rows = append(rows, t.acquisitions(g[0])...)
	}
	t.table(2, rows)
	if rest := slices.Concat(causes[shown:]...); len(rest) > 0 {
		t.blank()
		if f.Kind == model.Deadlock {
			t.print(2, "The rest of the cycle")
		} else {
			t.print(2, "Also stuck")
		}
		t.groups(4, rest)
	}
}

// acquisitions tells where the lock that a thread waits for was taken, if a recording knows.
func (t *text) acquisitions(waiter *model.Actor) (rows [][]report.Phrase) {
	holders := t.x.Blockers(waiter)
	for _, holder := range holders[:min(len(holders), t.limits.threads)] {
		if holder.TakenAt != nil {
			site := t.x.Taking(t.x.Resource(waiter.Wait.Resource), holder)
			rows = append(rows, t.withStack(indented(2, site.Caption), t.x.Stack(site.Stack).Folded(), "")...)
		}
	}
	return rows
}

func (t *text) orders(orders []model.Order) {
	shown := min(len(orders), t.limits.threads)
	var rows [][]report.Phrase
	for _, order := range orders[:shown] {
		rows = append(rows, []report.Phrase{report.Joined(" ", t.x.Who(t.x.Actor(order.ID())), t.x.Order(order))})
		sites := t.x.Sites(order)
		for _, site := range sites {
			var caption report.Phrase
			if len(sites) > 1 {
				caption = indented(2, site.Caption)
			}
			rows = append(rows, t.withStack(caption, t.x.Stack(site.Stack).Folded(), "")...)
		}
	}
	t.table(2, append(rows, more(len(orders)-shown, "thread")...))
}

func (t *text) schedule(f *model.Finding) {
	steps := f.Schedule
	if len(steps) == 0 {
		return
	}
	t.print(2, report.ScheduleTitle(f))
	shown := min(len(steps), 3*t.limits.threads)
	var rows [][]report.Phrase
	first := 0
	if len(f.Turns) > 0 { // a whole run, which goes wrong at its end
		first = len(steps) - shown
		rows = more(first, "step")
	}
	for i, step := range steps[first : first+shown] {
		number := report.Words(fmt.Sprintf("%*d.", len(strconv.Itoa(first+shown)), first+i+1))
		rows = append(rows, append([]report.Phrase{report.Joined(" ", number, t.x.Step(step))}, report.Columns(t.x.Stack(step.Stack).Site())...))
	}
	t.table(4, append(rows, more(len(steps)-first-shown, "step")...))
	t.blank()
}
