package cpython

import (
	"slices"
	"strings"

	"lockspy/internal/list"
	"lockspy/model"
	"lockspy/mutexstate"
	"lockspy/runtimes"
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
	for _, t := range r.cancelledWith(reached) {
		t.isTimed = true
	}
}

// cancelledWith returns some tasks, of which any may be nil, and those that their cancellation reaches.
func (r *reading) cancelledWith(reached []*task) (all []*task) {
	isKnown := map[*task]bool{}
	for i := 0; i < len(reached); i++ {
		if t := reached[i]; t != nil && !isKnown[t] {
			isKnown[t], all = true, append(all, t)
			reached = append(reached, list.Map(t.children(), func(child heap.Object) *task { return r.byTask[child.Addr] })...)
			// A task group's tasks are cancelled with its body too.
			for _, f := range t.frames {
				for _, group := range list.Filter(f.Entered(), func(o heap.Object) bool { return o.Is("asyncio.taskgroups.TaskGroup") }) {
					reached = append(reached, list.Map(group.Attr("_tasks").Items(), func(child heap.Object) *task { return r.byTask[child.Addr] })...)
				}
			}
		}
	}
	return all
}

// findCancellers reads the timers that take more work: those of a loop in C, and those whose callback is no task's own cancel.
// That is only for the loops of tasks that may be hung.
func (r *reading) findCancellers() {
	for _, tasks := range list.Partition(r.heldUpTasks(), func(t *task) uint64 { return t.Loop().Addr }) {
		timers, known := tasks[0].Loop().Timers()
		if !known {
			leaveOpen(tasks, "A timer of the event loop")
		}
		for _, timer := range timers {
			for _, callback := range unwrapped(timer.Callback) {
				r.markCancelled(callback, timer.Arguments)
			}
		}
	}
}

// heldUpTasks returns those that wait for certain actors, of which none is a task that can proceed by itself.
func (r *reading) heldUpTasks() []*task {
	waiters := list.Filter(r.tasks, func(t *task) bool { return t.wait.IsEndless() && len(t.wait.Needs) > 0 && !t.wait.Needs[0].Open })
	isWaiting, isHeldUp := map[string]bool{}, map[*mutexstate.Resource]bool{}
	for _, t := range waiters {
		isWaiting[t.holder.Task] = true
	}
	return list.Filter(waiters, func(t *task) bool {
		resource := t.wait.Resource
		if _, known := isHeldUp[resource]; !known {
			isHeldUp[resource] = !resource.Needs[0].Anyone &&
				!slices.ContainsFunc(resource.Needs[0].Holders, func(h model.Holder) bool { return h.Task != "" && !isWaiting[h.Task] })
		}
		return isHeldUp[resource]
	})
}

// markCancelled makes the waits timed that a callback is sure to cancel. A function's call of cancel may have a condition, so it is only a doubt.
func (r *reading) markCancelled(callback, arguments heap.Object) {
	code := callback.Code()
	if owner := r.byTask[callback.Self().Addr]; owner != nil && (code == nil || code.Name == "cancel") {
		for _, t := range r.cancelledWith([]*task{owner}) {
			if t.wait.IsEndless() && !t.loop.blocksLoop() { // a blocked loop runs no timer
				t.wait.Timed = true
			}
		}
		return
	}
	if code == nil || !code.Mentions("cancel") {
		return
	}
	named := arguments.Items()
	for _, p := range code.Paths() {
		owner, _ := p.Split()
		named = append(named, p.InCall(callback, callback.Self()), owner.InCall(callback, callback.Self()))
	}
	for _, collection := range named {
		named = append(named, collection.Items()...)
	}
	leaveOpen(r.cancelledWith(list.Map(named, func(o heap.Object) *task { return r.byTask[o.Addr] })), "A timer's call of "+code.QualifiedName)
}

func leaveOpen(tasks []*task, waker string) {
	for _, t := range tasks {
		if t.wait.IsEndless() && len(t.wait.Needs) > 0 && !t.wait.Needs[0].Anyone && !t.loop.blocksLoop() {
			runtimes.LeaveOpen(&t.wait.Resource.Resource, waker)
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
