package cpython

import (
	"cmp"
	"fmt"
	"slices"

	"lockspy/internal/list"
	"lockspy/model"
	"lockspy/mutexstate"
	"lockspy/runtimes"
	"lockspy/runtimes/cpython/heap"
)

// task is an asyncio.Task.
type task struct {
	actor
	heap.Object
	// carrier is the thread that it is running on, or nil.
	carrier *thread
	// isTimed is set if a timer will cancel it.
	isTimed bool
}

func (r *reading) readTasks(interpreters []heap.Interpreter) {
	var objects []heap.Object
	for _, in := range interpreters {
		tasks, foreign := in.Tasks()
		objects, r.foreignTask = append(objects, tasks...), cmp.Or(r.foreignTask, foreign)
	}
	carriers := map[uint64]*thread{} // by frame
	for _, t := range r.threads {
		if i := slices.IndexFunc(t.frames, runsLoop); i >= 0 {
			r.loops[t.frames[i].Local("self").Addr] = t
		}
		for i := 0; i < len(t.frames) && len(objects) > 0; i++ {
			carriers[t.frames[i].Addr] = t
		}
	}
	for _, o := range objects {
		if r.byTask[o.Addr] != nil || o.Loop().Attr("_closed").Uint() != 0 {
			continue
		}
		t := &task{Object: o}
		frames, isRunning := o.Coroutine().Suspended()
		if len(frames) > 1 && frames[0].Is("asyncio.futures", "__await__") { // a Future in C has no such frame
			frames = frames[1:]
		}
		if t.frames, t.loop = frames, r.loops[o.Loop().Addr]; isRunning {
			t.carrier = carriers[frames[0].Addr]
		}
		t.holder = model.Holder{PID: r.PID, Task: runtimes.TaskID(r.PID, fmt.Sprintf("t%x", o.Addr))}
		r.tasks, r.byTask[o.Addr] = append(r.tasks, t), t
	}
}

const baseLoop = "asyncio.base_events.BaseEventLoop"

// runsLoop reports whether a frame runs its self as an event loop. nest_asyncio puts functions of its own in the place of these.
func runsLoop(f heap.Frame) bool {
	return (f.Code.Name == "run_forever" || f.Code.Name == "_run_once") && f.Local("self").Is(baseLoop)
}

func (r *reading) describeTasks() []*runtimes.Task {
	r.markTimed()
	return list.Map(r.tasks, func(t *task) *runtimes.Task {
		described := &runtimes.Task{ID: t.holder.Task, Name: cmp.Or(t.TaskName(), "task"), State: model.Sleeping}
		if t.carrier != nil {
			described.Carrier, described.State, described.Doing, described.Stack = t.carrier.TID, model.Running, "is running", r.stackOf(t.carrier.frames, true)
			return described
		}
		described.Stack, described.Progress = r.stackOf(t.frames, false), t.Awaited().Addr
		for _, f := range t.frames {
			described.Progress = 31*described.Progress + f.Addr + uint64(f.Position)
		}
		switch {
		case t.loop == nil && t.Loop().Is(baseLoop):
			described.Doing, described.Internal = "is on a loop that does not run", true
			return described
		case !t.Awaited().IsPending():
			described.Doing, described.State = "is ready to run", model.Running
		case len(t.frames) > 0 && t.frames[0].Is("asyncio.tasks", "sleep"):
			described.Doing, described.Call = "sleeps", "nanosleep"
		default:
			if described.Wait = r.taskWait(t); described.Wait != nil {
				described.Wait.Timed = described.Wait.Timed || t.isTimed
			} else { // as a rule, for input
				described.Doing, described.Call = "awaits a future", "poll"
			}
		}
		// A task that waits for nobody in particular could run, but not while its loop's thread is blocked.
		if t.loop.blocksLoop() && (!described.Wait.IsEndless() || described.Wait.Needs == nil) {
			described.Doing, described.Call, described.State = "", "", model.Sleeping
			described.Wait = r.await(model.Future, t.Loop().Addr, "", func(wait *mutexstate.Wait) {
				wait.Name, wait.Needs = "the event loop", mutexstate.HeldBy(t.loop.because(model.Recorded, "it runs the loop"))
			})
		}
		t.wait = described.Wait
		return described
	})
}

// blocksLoop reports whether the thread of an event loop waits for something other than the loop's events. It may be nil.
func (t *thread) blocksLoop() bool {
	return t != nil && t.wait.IsEndless() && t.wait.Kind != model.GIL && !t.frames[0].Is("selectors", "select")
}

// taskWait returns what a task that awaits a pending future waits for, or nil if nothing more is known.
func (r *reading) taskWait(t *task) *mutexstate.Wait {
	if futures := t.children(); len(futures) > 0 {
		return r.childrenWait(t, futures)
	}
	if futures, isTimed := t.watched(); len(futures) > 0 {
		wait := r.childrenWait(t, futures)
		wait.Timed = isTimed
		return wait
	}
	last := outermostPrimitive(t.frames)
	if last < 0 {
		return r.executorWait(t)
	}
	// The loop runs on while it is read. This shows that the frames belong with the future.
	if object := t.frames[0].Local("self"); t.frames[0].Local("fut").Addr == t.Awaited().Addr {
		if object.Is(asyncLock) {
			if wait := r.asyncLockWait(t, object); wait != nil {
				return wait
			}
		} else if object.Is(asyncSemaphore) {
			if wait := r.permitWait(&t.actor, object); wait != nil {
				return wait
			}
		}
	}
	// Any callback of the loop could end the others.
	object, method := t.frames[last].Local("self"), t.frames[last].Code.Name
	wait := r.await(kindOf(object), object.Addr, method, func(wait *mutexstate.Wait) {
		wait.Name, wait.Detail = r.title(object, t.frames), detailOf(wait.Kind, method)
	})
	wait.Idle = method == "get"
	r.signals = append(r.signals, signal{&t.actor, wait, object, method})
	return wait
}

func (r *reading) asyncLockWait(t *task, lock heap.Object) *mutexstate.Wait {
	claims, isMutex := r.holdersFor(&t.actor, lock)
	if !isMutex {
		return nil
	}
	return r.await(model.Mutex, lock.Addr, "", func(wait *mutexstate.Wait) {
		if wait.Name, wait.Detail, wait.Lax = r.lockName(lock, t.frames), "asyncio.Lock", true; lock.Attr("_locked").Uint() != 0 {
			wait.Needs = needOf(claims)
		}
	})
}

// children returns the pending futures that a task awaits, if those are tasks or it awaits several. Cancelling it cancels them.
func (t *task) children() (futures []heap.Object) {
	switch awaited := t.Awaited(); {
	case awaited.IsTask():
		futures = []heap.Object{awaited}
	case awaited.Is("asyncio.tasks._GatheringFuture"):
		futures = awaited.Attr("_children").Items()
	case len(t.frames) == 0:
	case t.frames[0].Is("asyncio.taskgroups", "__aexit__", "_aexit"):
		futures = t.frames[0].Local("self").Attr("_tasks").Items()
	case t.frames[0].Is("asyncio.tasks", "wait_for"):
		futures = []heap.Object{t.frames[0].Local("fut")}
	}
	return list.Filter(futures, heap.Object.IsPending)
}

// watched is children for asyncio.wait and shield, which pass no cancellation on.
func (t *task) watched() (futures []heap.Object, isTimed bool) {
	if len(t.frames) > 0 && t.frames[0].Is("asyncio.tasks", "_wait") {
		futures, isTimed = t.frames[0].Local("fs").Items(), t.frames[0].Local("timeout").Exists()
	} else if callback := t.Awaited().FirstCallback(); callback.Code() != nil && callback.Code().Name == "_outer_done_callback" {
		futures = list.Filter(callback.Captured(), func(o heap.Object) bool { return o.IsTask() && o.Addr != t.Addr })
	}
	return list.Filter(futures, heap.Object.IsPending), isTimed
}

// childrenWait needs only one of them to move, for an exception in any ends the wait.
func (r *reading) childrenWait(t *task, futures []heap.Object) *mutexstate.Wait {
	return r.await(model.Join, t.Awaited().Addr, "", func(wait *mutexstate.Wait) {
		var need model.Need
		for _, future := range futures {
			if child := r.byTask[future.Addr]; child != nil {
				need.Holders = append(need.Holders, child.because(model.Inferred, "the task is awaited"))
			} else {
				need.Open = true
			}
		}
		wait.Name, wait.Needs = model.Count(len(futures), "task"), []model.Need{need}
	})
}

// executorWait recognises the future of run_in_executor and to_thread, whose first callback passes a cancellation on to the pool's.
func (r *reading) executorWait(t *task) *mutexstate.Wait {
	captured := t.Awaited().FirstCallback().Captured()
	i := slices.IndexFunc(captured, func(o heap.Object) bool { return o.Is(concurrentFuture) })
	if i < 0 {
		return nil
	}
	return r.await(model.Future, t.Awaited().Addr, "", func(wait *mutexstate.Wait) {
		p := r.producerOf(captured[i])
		wait.Name, wait.Needs, wait.Detail, wait.Fault = "an executor's result", p.needs, p.detail, p.fault
	})
}
