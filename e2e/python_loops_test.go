package e2e

import (
	"testing"

	"lockspy/internal/testkit/fixture"
	"lockspy/model"
)

func TestPythonLocksTakenInALoop(t *testing.T) {
	unblamed := []string{"left: mutex third, held by right, at pause_at", "right: mutex first, at take_both"}
	forEachPython(t, func(t *testing.T, python []string) {
		runPythonCases(t, python, "python/loops.py", []pythonCase{
			{"in_the_loop", "deadlock: left right", []string{"left: mutex second, held by right, at take_all"}},
			{"after_the_loop", "deadlock: left right", []string{"right: mutex first, held by left, at take_both"}},
			{"by_key", "deadlock: left right", []string{`left: mutex forks\[name\], held by right, at dine`}},
			{"one_at_a_time", "", unblamed},
			{"only_tried", "", unblamed},
		})
	})
}

func TestTriosTasksAreSaidToBeUnseen(t *testing.T) {
	t.Parallel()
	p := fixture.Start(t, "/usr/bin/python3", "-B", fixture.Path("python/loops.py"), "under_trio")
	r := expectPython(t, p, func(r *model.Report) string {
		if !hasNote(r, model.UnseenPythonTasks) {
			return "the report has no note"
		}
		return ""
	})
	expectHeadline(t, r, "the waits of Trio's tasks cannot be seen")
}
