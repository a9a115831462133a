package e2e

import (
	"fmt"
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
			{"other_request", deadlock, waits}, {"set_by_request", "", waits}, {"set_when_done", "", waits}, {"set_by_handler", "", waits},
			{"set_by_signal", "", waits}, {"set_after_task", "", waits},
		})
	})
}

func TestPythonsCallbacksForInput(t *testing.T) {
	const deadlock = "deadlock: left right"
	waits := []string{"left: condvar Event loaded, *at wait", "right: mutex guard, held by left, at announce"}
	forEachPython(t, func(t *testing.T, python []string) {
		runPythonCases(t, python, "python/callbacks.py", []pythonCase{
			{"other_protocol", deadlock, waits}, {"locked_stream", deadlock, waits},
			{"set_by_reader", "", waits}, {"set_by_protocol", "", waits}, {"set_by_command", "", waits}, {"set_by_table", "", waits},
			{"set_by_client", "", waits}, {"set_by_stream", "", waits},
		})
	})
}

func TestAFunctionThatHasStartedTheWaitersIsNoWayOut(t *testing.T) {
	waits := []string{"left: condvar Queue jobs, *at feed", "right: condvar Queue results, *at work"}
	forEachPython(t, func(t *testing.T, python []string) {
		runPythonCases(t, python, "python/starters.py", []pythonCase{
			{"sleeps", "deadlock: left right", waits}, {"starts_more", "", waits}, {"runs_a_loop", "deadlock: Task-1 right", nil},
		})
		expectUnconfirmed(t, python, "starters.py", "drains_later", "Code that drain_later leads to")
	})
}

func TestASleeperThatHasTheQueueInsideSomethingIsAWayOut(t *testing.T) {
	waits := []string{"left: condvar Queue jobs, *at feed", "right: condvar Queue results, *at work"}
	cases := []pythonCase{{"reads_another", "deadlock: left right", waits}, {"sweeps", "deadlock: left right", waits}}
	for way := range strings.FieldsSeq("looks_up visits calls generates iterates leaves comprehends schedules") {
		cases = append(cases, pythonCase{way, "", waits})
	}
	forEachPython(t, func(t *testing.T, python []string) { runPythonCases(t, python, "python/containers.py", cases) })
}

// expectUnconfirmed looks until a scenario has no finding, but a cycle with some doubt.
func expectUnconfirmed(t *testing.T, python []string, script, scenario, doubt string) {
	t.Helper()
	p := fixture.Start(t, append(python, fixture.Path("python/"+script), scenario)...)
	r := expectPython(t, p, func(r *model.Report) string {
		if len(r.Findings) > 0 || len(r.Suspects) == 0 || r.Suspects[0].Kind != model.UnconfirmedCycle {
			return fmt.Sprintf("the findings are %v and the suspects %v", r.Findings, r.Suspects)
		}
		return ""
	})
	expectHeadline(t, r, doubt)
}

func TestAFunctionThatNobodyIsSeenToCallLeavesACycleUnconfirmed(t *testing.T) {
	forEachPython(t, func(t *testing.T, python []string) {
		expectUnconfirmed(t, python, "callbacks.py", "free_method", "force could end")
		expectUnconfirmed(t, python, "callbacks.py", "free_function", "publish could end")
		p := fixture.Start(t, append(python, fixture.Path("python/callbacks.py"), "locked_method")...)
		expectPython(t, p, func(r *model.Report) string { return pythonCase{finding: "deadlock: left right"}.mismatch(r, anyActor) })
	})
}

func TestUvloopsCallbacksLeaveACycleUnconfirmed(t *testing.T) {
	t.Parallel()
	needPythonModule(t, "uvloop")
	expectUnconfirmed(t, []string{"/usr/bin/python3", "-B"}, "callbacks.py", "under_uvloop", "callback of the event loop could end")
}

func TestAFullQueueIsNotBlamedOnLocks(t *testing.T) {
	t.Parallel()
	p := fixture.Start(t, "/usr/bin/python3", "-B", fixture.Path("python/callbacks.py"), "own_full_queue")
	r := expectPython(t, p, func(r *model.Report) string { return pythonCase{finding: "deadlock: left"}.mismatch(r, anyActor) })
	if cause := r.Findings[0].Cause; !strings.Contains(cause, "queue") {
		t.Errorf("the cause is %q", cause)
	}
}

func TestEventsThatAwaitEachOtherAreToldOf(t *testing.T) {
	t.Parallel()
	python := []string{"/usr/bin/python3", "-B"}
	expectUnconfirmed(t, python, "callbacks.py", "crossed_events", "Idle workers look the same")
	served := pythonCase{facts: []string{"left: condvar Event before, held by *right*, at relay", "right: condvar Event before, held by left*, at relay"}}
	p := fixture.Start(t, append(python, fixture.Path("python/callbacks.py"), "served_events")...)
	r := expectPython(t, p, func(r *model.Report) string { return served.mismatch(r, anyActor) })
	if r.Suspects[0].Kind == model.UnconfirmedCycle {
		t.Error("a timer will set one of the events, yet they are said to be a cycle")
	}
}
