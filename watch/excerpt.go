package watch

import (
	"slices"

	"lockspy/model"
	"lockspy/report"
)

// excerptOf returns the part of a look that is about some of its findings: their
// processes, whole, and nothing of the others, which may be another user's.
func excerptOf(look *model.Report, findings []model.Finding) *model.Report {
	r := *look
	r.Findings, r.Survey = findings, nil
	x := model.NewIndex(&r)
	hung := x.ProcessesOf(x.Hung())
	return r.Only(func(p model.ProcessID) bool { return slices.Contains(hung, x.Process(p)) })
}

// culprit returns the process of the first thread that causes a hang.
func culprit(x *report.View) *model.Process {
	return x.Process(x.Actor(x.Findings[0].Actors[0]).Process())
}
