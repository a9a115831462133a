package diagnose

import (
	"slices"
	"time"

	"lockspy/graph"
	"lockspy/mutexstate"
	"lockspy/report"
)

// wayOut says how a hang could end after all, or returns "" if it is proven.
func (w *waitGraph) wayOut(h *hang, solution *graph.Solution) (doubt string, dwell time.Duration) {
	const moment = 250 * time.Millisecond
	locks := 0
	for _, m := range h.causes {
		if m.wait.Kind.IsLock() && h.kind == report.Deadlock {
			locks++
		}
	}
	for _, m := range h.support {
		bystander := !solution.Blocked(w.processes[m.PID].anyThread)
		switch {
		case m.wait.Lax && m.RunsTasks(m.thread):
			return "Goroutines or fibers move between threads with their locks, so the thread that took a lock may not be its holder.", 4 * moment
		case slices.ContainsFunc(m.wait.Needs, func(n mutexstate.Need) bool { return n.Anyone }):
			doubt = "To wait for ever may be what the program intends."
		case m.wait.Lax && locks < 2 && (bystander || m.Dumped || m.CatchesSignals() || m.wait.Key.PID == 0):
			doubt, dwell = "Any thread or signal handler may unlock this sort of lock, and one could still do so.", moment
		case m.wait.Kind == report.Join && bystander:
			doubt = "Another thread is alive, and could cancel the join."
		case m.wait.Kind != report.Mutex && slices.ContainsFunc(h.causes, func(c member) bool { return c.PID != m.PID }) && h.kind == report.Deadlock:
			doubt = "One of the processes may have set an alarm to end itself, which cannot be seen from outside."
		}
	}
	return doubt, dwell
}
