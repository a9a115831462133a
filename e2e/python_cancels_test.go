package e2e

import (
	"slices"
	"testing"

	"lockspy/internal/testkit/fixture"
	"lockspy/internal/testkit/reporttest"
	"lockspy/model"
)

func TestATimerThatCancelsATaskBreaksItsCycle(t *testing.T) {
	t.Parallel()
	for loop, setting := range map[string]string{"asyncio": "UVLOOP=", "uvloop": "UVLOOP=1"} {
		for scenario, want := range map[string]string{
			"by_timer": "timed", "by_partial": "timed", "by_parent": "timed", "by_wait_for": "timed", "by_timeout": "timed",
			"by_closure": "unconfirmed", "by_function": "unconfirmed",
			"other_task": "deadlock", "other_function": "deadlock", "called_off": "deadlock",
		} {
			t.Run(loop+"/"+scenario, func(t *testing.T) {
				needPythonModule(t, loop)
				p := fixture.Start(t, "env", setting, "/usr/bin/python3", "-B", fixture.Path("python/cancels.py"), scenario)
				expectPython(t, p, func(r *model.Report) string {
					if got := fateOfLeft(r); got != want {
						return "the cycle is " + got + ", not " + want + ":\n" + reporttest.Text(r, false)
					}
					return ""
				})
			})
		}
	}
}

func fateOfLeft(r *model.Report) string {
	if len(r.Findings) > 0 {
		return string(r.Findings[0].Kind)
	}
	if slices.ContainsFunc(r.Suspects, func(s model.Suspect) bool { return s.Kind == model.UnconfirmedCycle }) {
		return "unconfirmed"
	}
	for a := range r.Actors() {
		if a.Name == "left" && a.Wait != nil && a.Wait.Timed {
			return "timed"
		}
	}
	return "unseen"
}
