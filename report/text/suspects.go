package text

import (
	"lockspy/internal/list"
	"lockspy/model"
	"lockspy/report"
)

// suspects tells what is most likely the hang where no finding is, and adds those that it tells of to told.
func (t *text) suspects(suspects []model.Suspect, told map[model.ID]bool) {
	title := ""
	for i := range suspects[:min(len(suspects), t.limits.threads)] {
		s := &suspects[i]
		actors := list.Filter(t.x.ActorsOf(s.Actors), func(a *model.Actor) bool { return !told[a.ID()] })
		if len(actors) == 0 {
			continue
		}
		groups := []report.Group{actors}
		if s.IsCycle() {
			groups = alone(actors)
		} else {
			groups = append(groups, alone(t.x.Beyond(actors[0]))...)
		}
		if next := report.SuspectTitle(s); next != title {
			t.blank()
			t.print(2, next)
			title = next
		}
		t.table(4, t.calls(groups, told))
		t.paragraph(4, "", s.Why.String())
	}
	t.blank()
}

func alone(actors []*model.Actor) []report.Group {
	return list.Map(actors, func(a *model.Actor) report.Group { return report.Group{a} })
}

// calls tells groups that have not been told of, each with the library call that it is in and the program's own frames.
func (t *text) calls(groups []report.Group, told map[model.ID]bool) (rows [][]report.Phrase) {
	for _, g := range groups[:min(len(groups), t.limits.threads)] {
		if told[g[0].ID()] {
			continue
		}
		for _, a := range g {
			told[a.ID()] = true
		}
		sentence := report.Joined(" ", t.x.Subject(g), report.Joined(" and ", t.x.Holding(g[0]), t.x.Predicate(g)))
		rows = append(rows, t.told(sentence, t.x.Stack(g[0].Stack).FromCall(), g[0].Gap)...)
	}
	return rows
}
