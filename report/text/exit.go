package text

import (
	"lockspy/model"
	"lockspy/report"
)

func (t *text) output(exit *model.Exit) {
	if exit == nil || len(exit.Output) == 0 {
		return
	}
	t.print(2, report.OutputTitle)
	for _, line := range exit.Output[max(len(exit.Output)-max(t.limits.rows, 1), 0):] {
		t.print(4, report.Clip(line, 2*t.limits.nameBytes))
	}
	t.blank()
}
