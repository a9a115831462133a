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
			groups = singletons(actors)
		} else {
			groups = append(groups, singletons(t.x.Beyond(actors[0]))...)
		}
		if next := report.SuspectTitle(s); next != title {
			t.blank()
			t.print(2, next)
			title = next
		}
		t.table(4, t.withCalls(groups, told))
		t.paragraph(4, "", s.Why.String())
	}
	t.blank()
}
