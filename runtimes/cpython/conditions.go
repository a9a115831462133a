package cpython

import (
	"slices"

	"lockspy/internal/list"
	"lockspy/model"
	"lockspy/mutexstate"
	"lockspy/runtimes/cpython/heap"
)

// Event, Queue, Barrier, Semaphore and Future all wait on a fresh Lock in Condition.wait, so only the frames say what a wait is.

// isPrimitive reports whether a frame is of a method in which one of the standard library's objects waits.
func isPrimitive(f heap.Frame) bool {
	return f.Is("threading", "wait", "wait_for", "_wait", "_enter", "acquire") || f.Is("queue", "get", "put", "join") ||
		f.Is(futuresModule, "result", "exception") || f.Is(multiprocessingPool, "wait", "get", "next") ||
		f.Is("asyncio.locks", "wait", "wait_for", "_wait", "_block", "acquire") || f.Is("asyncio.queues", "get", "put", "join")
}

// outermostPrimitive returns the index of the last of the primitive frames that a stack starts with, or -1.
func outermostPrimitive(frames []heap.Frame) (last int) {
	for last = -1; last+1 < len(frames) && isPrimitive(frames[last+1]); {
		last++
	}
	return last
}

// kindOf returns the kind of an object that is waited on.
func kindOf(o heap.Object) model.Kind {
	switch {
	case o.Is(semaphore, asyncSemaphore):
		return model.Semaphore
	case o.Is("threading.Barrier", "asyncio.locks.Barrier"):
		return model.Barrier
	default:
		return model.Condvar
	}
}

func (w *waiter) conditionWait() *mutexstate.Wait {
	last := outermostPrimitive(w.frames)
	f := w.frames[last]
	object := f.Local("self")
	var caller heap.Frame
	if last+1 < len(w.frames) {
		caller = w.frames[last+1]
	}
	switch {
	case object.Is(concurrentFuture):
		return w.futureWait(object)
	case caller.Is(futuresModule, "wait", "as_completed"):
		return w.futuresWait(caller, object)
	case object.Is(multiprocessingPool+".ApplyResult", multiprocessingPool+".IMapIterator"):
		return w.poolWait(object)
	case object.Is(semaphore):
		if wait := w.permitWait(&w.actor, object); wait != nil {
			return wait
		}
	case object.Is("threading.Event") && w.awaitsInterrupt():
		wait := w.await(model.Condvar, object.Addr, "until interrupted", func(wait *mutexstate.Wait) { wait.Name = w.title(object, w.frames) })
		wait.Idle = true
		return wait
	}
	return w.signalWait(kindOf(object), object, f.Code.Name)
}

// awaitsInterrupt reports whether this is the main thread, and Ctrl-C is how it expects its wait on an Event
// to end: it catches KeyboardInterrupt, or has made the Event on that line, so that nobody can set it.
func (w *waiter) awaitsInterrupt() bool {
	own := list.Filter(w.frames, func(f heap.Frame) bool { return !f.Code.InLibrary })
	if w.TID != w.PID || len(own) == 0 || own[0].Addr != w.frames[min(2, len(w.frames)-1)].Addr {
		return false
	}
	isFresh := slices.ContainsFunc(own[0].Code.Paths(), func(p heap.Path) bool { return p.Line == own[0].Line() && p.Names[len(p.Names)-1] == "Event" })
	return isFresh || slices.ContainsFunc(own[:min(len(own), 2)], func(f heap.Frame) bool { return f.Code.Mentions("KeyboardInterrupt") })
}

// signalWait is a wait in some method of an object, which any thread could end.
func (w *waiter) signalWait(kind model.Kind, object heap.Object, method string) *mutexstate.Wait {
	wait := w.await(kind, object.Addr, method, func(wait *mutexstate.Wait) {
		wait.Name, wait.Detail = w.title(object, w.frames), detailOf(kind, method)
		w.awaitingSignal(wait)
	})
	wait.Idle = kind == model.Condvar && method == "get"
	w.signals = append(w.signals, signal{&w.actor, wait, object, method})
	return wait
}

func detailOf(kind model.Kind, method string) string {
	if kind != model.Condvar {
		return ""
	}
	return map[string]string{"get": "empty", "put": "full", "join": "has unfinished tasks"}[method]
}

// awaitingSignal is Waiter.AwaitingSignal, and knows the handlers of a core file too.
func (w *waiter) awaitingSignal(wait *mutexstate.Wait) {
	if !w.Dumped || len(w.handlers().signals) == 0 {
		w.native.AwaitingSignal(wait)
	}
}

// permitWait is the wait for a Semaphore whose permits are taken and given back as a lock would be. It returns nil for any other.
func (r *reading) permitWait(a *actor, sem heap.Object) *mutexstate.Wait {
	claims, _ := r.holdersFor(a, sem)
	// Only a bounded one tells how many permits there are, and so whether some are out of sight.
	permits := max(sem.Attr("_initial_value").Uint(), sem.Attr("_bound_value").Uint(), 1)
	if uint64(len(claims)) < permits || sem.Attr("_value").Uint() > 0 {
		return nil
	}
	return r.await(model.Semaphore, sem.Addr, "permit", func(wait *mutexstate.Wait) {
		wait.Name, wait.Lax, wait.Needs, wait.Fault = r.title(sem, a.frames), true, needOf(claims), model.PermitsExhausted
	})
}
