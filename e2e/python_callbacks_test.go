package e2e

import (
	"strings"
	"testing"

	"lockspy/internal/testkit/fixture"
	"lockspy/model"
)

func TestPythonsPendingCallbacks(t *testing.T) {
	const deadlock = "deadlock: left right"
	waits := []string{"left: condvar Event loaded, *at wait", "right: mutex guard, held by left, at announce"}
	forEachPython(t, func(t *testing.T, python []string) {
		runPythonCases(t, python, "python/callbacks.py", []pythonCase{
			{"other_timer", deadlock, waits}, {"other_callback", deadlock, waits}, {"hung_in_python", deadlock, waits},
			{"set_by_timer", "", waits}, {"set_by_pool", "", waits}, {"set_by_loop", "", waits}, {"set_in_python", "", waits},
		})
	})
}

func TestAFullQueueIsNotBlamedOnLocks(t *testing.T) {
	t.Parallel()
	p := fixture.Start(t, "/usr/bin/python3", "-B", fixture.Path("python/callbacks.py"), "own_full_queue")
	r := expectPython(t, p, func(r *model.Report) string { return pythonCase{finding: "deadlock: left"}.mismatch(r, anyActor) })
	if cause := r.Findings[0].Cause; !strings.Contains(cause, "queue") {
		t.Errorf("the cause is %q", cause)
	}
}
