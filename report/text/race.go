package text

import (
	"lockspy/model"
	"lockspy/report"
)

func (t *text) conflict(c *model.Conflict) {
	var rows [][]report.Phrase
	for _, site := range t.x.RaceSites(c) {
		rows = append(rows, t.withStack(site.Caption, t.x.Stack(site.Stack).Folded(), "")...)
	}
	t.table(2, rows)
}
