package hotspot

import (
	"lockspy/model"
	"lockspy/mutexstate"
	"lockspy/mutexstate/kernel"
)

// orForChild returns the wait for a child if the wait on a condition is that of Process.waitFor. The JDK's reaper thread makes the call.
func (r *reading) orForChild(wait *mutexstate.Wait, waiter *actor, w *mutexstate.Waiter) *mutexstate.Wait {
	if wait == nil || wait.Kind != model.Condvar || wait.Idle || w.Kernel == nil {
		return wait
	}
	stack := r.framesOf(waiter)
	for i, f := range stack.Frames {
		if isProgram(f.Class) {
			break
		}
		if f.Name != "waitFor" {
			continue
		}
		if pid := stack.Local(i, 0, "java.lang.Process").Int("pid"); pid > 0 {
			child := kernel.ForChild(w, int(pid))
			child.Timed, child.Alarm = wait.Timed, false
			return child
		}
	}
	return wait
}
