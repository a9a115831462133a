package cpython

import (
	"slices"
	"strings"

	"lockspy/internal/list"
	"lockspy/mutexstate"
	"lockspy/runtimes/cpython/heap"
)

// markTimed marks the tasks that a timer will cancel, and those that the cancellation will reach.
func (r *reading) markTimed() {
	var reached []*task
	for loop := range r.loops {
		for _, timer := range r.heap.At(loop).Attr("_scheduled").Items() {
			reached = append(reached, r.byTask[timer.Attr("_callback").Self().Addr]) // call_later(delay, task.cancel)
		}
	}
	for _, t := range r.tasks {
		if slices.ContainsFunc(t.frames, hasDeadline) {
			reached = append(reached, t)
		}
	}
	for i := 0; i < len(reached); i++ {
		if t := reached[i]; t != nil && !t.isTimed {
			t.isTimed = true
			reached = append(reached, list.Map(t.children(), func(child heap.Object) *task { return r.byTask[child.Addr] })...)
			// A task group's tasks are cancelled with its body too.
			for _, f := range t.frames {
				for _, group := range list.Filter(f.Entered(), func(o heap.Object) bool { return o.Is("asyncio.taskgroups.TaskGroup") }) {
					reached = append(reached, list.Map(group.Attr("_tasks").Items(), func(child heap.Object) *task { return r.byTask[child.Addr] })...)
				}
			}
		}
	}
}

// hasDeadline recognises wait_for and asyncio.timeout, and by their names the likes of that in async-timeout, aiohttp and AnyIO.
func hasDeadline(f heap.Frame) bool {
	if f.Is("asyncio.tasks", "wait_for") {
		return f.Local("timeout").Exists()
	}
	return slices.ContainsFunc(f.Entered(), func(manager heap.Object) bool {
		if manager.Is("contextlib._GeneratorContextManagerBase") {
			frames, _ := manager.Attr("gen").Suspended()
			return slices.ContainsFunc(frames, func(f heap.Frame) bool { return slices.ContainsFunc(f.Entered(), isTimer) })
		}
		return isTimer(manager)
	})
}

func isTimer(manager heap.Object) bool {
	if manager.Is("asyncio.timeouts.Timeout") {
		return manager.Attr("_when").Exists()
	}
	return mutexstate.Contains(strings.ToLower(manager.TypeName()), "timeout", "timercontext", "cancelscope")
}
