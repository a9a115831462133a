package watch

import (
	"lockspy/model"
	"lockspy/report"
)

// excerptOf returns the part of a look that is about some of its findings: their
// processes, whole, and nothing of the others, which may be another user's.
func excerptOf(look *model.Report, findings []model.Finding) *model.Report {
	r := *look
	r.Findings, r.Suspects, r.Survey = findings, nil, nil
	return r.OnlyHung()
}

// culprit returns the process of the first thread that causes a hang.
func culprit(x *report.View) *model.Process {
	return x.Process(x.Actor(x.Findings[0].Actors[0]).Process())
}
