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

// needPythonModule makes a test depend on a module of the system's interpreter.
func needPythonModule(t *testing.T, module string) {
	t.Helper()
	if fixture.Exec(t, "/usr/bin/python3", "-c", "import "+module).Status != 0 {
		fixture.Unavailable(t, "python3-"+module+" is not installed")
	}
}

func TestOtherSchedulersTasksAreSaidToBeUnseen(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ scenario, module, name string }{
		{"under_trio", "trio", "Trio"}, {"under_greenlet", "greenlet", "greenlet"}, {"own_task_class", "asyncio", "OwnTask"},
	} {
		t.Run(c.name, func(t *testing.T) {
			needPythonModule(t, c.module)
			p := fixture.Start(t, "/usr/bin/python3", "-B", fixture.Path("python/loops.py"), c.scenario)
			r := expectPython(t, p, func(r *model.Report) string {
				if !hasNote(r, model.UnseenPythonTasks) {
					return "the report has no note"
				}
				return ""
			})
			expectHeadline(t, r, "the waits of "+c.name+"'s tasks cannot be seen")
		})
	}
	p := fixture.Start(t, "/usr/bin/python3", "-B", fixture.Path("python/tasks.py"), "slow_holder")
	if r := fixture.Snapshot(t, p.Settle().Arg()); hasNote(r, model.UnseenPythonTasks) {
		t.Errorf("asyncio's own tasks have the notes %q", r.Sentences())
	}
}
