package report

import (
	"fmt"

	"lockspy/model"
)

// ScheduleTitle introduces a finding's steps.
func ScheduleTitle(f *model.Finding) string {
	switch f.Kind {
	case model.Failure:
		return "The schedule that fails"
	case model.Stuck:
		return "The schedule that hangs"
	default:
		return "The schedule that deadlocks"
	}
}

// OutputTitle introduces the lines of an Exit.
const OutputTitle = "The end of its output"

// passed is the outcome of an exploration without a finding.
func passed(e *model.Exploration) string {
	switch {
	case e.Runs == 0:
		return "no run came to an end"
	case e.Distinct == 1:
		return "its only distinct schedule passes"
	case e.Distinct > 1:
		return fmt.Sprintf("all %d distinct schedules pass", e.Distinct)
	default:
		return model.Count(e.Runs, "run") + " passed"
	}
}

func failures(findings []model.Finding) (parts []string) {
	for _, f := range findings {
		switch {
		case f.Exit == nil:
		case f.Exit.Signal != "":
			parts = append(parts, "it dies of "+f.Exit.Signal)
		default:
			parts = append(parts, fmt.Sprintf("it exits with status %d", f.Exit.Status))
		}
	}
	return parts
}
