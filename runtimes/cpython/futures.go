package cpython

import (
	"slices"

	"lockspy/internal/list"
	"lockspy/model"
	"lockspy/mutexstate"
	"lockspy/runtimes/cpython/heap"
)

const futuresModule, concurrentFuture, poolModule = "concurrent.futures._base", "concurrent.futures._base.Future", "concurrent.futures.thread"

// producer is who can give a concurrent.futures.Future its result.
type producer struct {
	needs  []model.Need
	detail string
	fault  model.Fault
}

// producerOf returns a future's producer, which has no needs if it is not known.
func (r *reading) producerOf(future heap.Object) producer {
	if r.producers == nil {
		r.producers = map[uint64]producer{}
		r.findRunning()
		r.findScheduled()
	}
	if p, known := r.producers[future.Addr]; known {
		return p
	}
	// run_coroutine_threadsafe passes a cancellation on to the task with a callback.
	for _, callback := range future.Attr("_done_callbacks").Items() {
		for _, captured := range callback.Captured() {
			if t := r.byTask[captured.Addr]; t != nil && t.loop != nil {
				const source = "the future is chained to a task"
				return producer{needs: slices.Concat(mutexstate.HeldBy(t.because(model.Inferred, source)), mutexstate.HeldBy(t.loop.because(model.Inferred, source+" on its loop")))}
			}
		}
	}
	if !r.hasReadQueues { // they can be long, so they come last
		r.hasReadQueues = true
		r.findQueued()
		r.findInProcesses()
	}
	return r.producers[future.Addr]
}

func (r *reading) findRunning() {
	for _, t := range r.threads {
		for _, f := range t.frames {
			if f.Is(poolModule, "run") && f.Local("self").Is(workItem) {
				r.producers[f.Local("self").Attr("future").Addr] = producer{needs: mutexstate.HeldBy(t.because(model.Recorded, "it is running the future's work"))}
			}
		}
	}
}

// findScheduled finds the futures of run_coroutine_threadsafe whose loops have yet to start their tasks.
func (r *reading) findScheduled() {
	for loop, t := range r.loops {
		for _, handle := range r.heap.At(loop).Attr("_ready").Items() {
			for _, captured := range handle.Attr("_callback").Captured() {
				if captured.Is(concurrentFuture) {
					r.producers[captured.Addr] = producer{mutexstate.HeldBy(t.because(model.Inferred, "its loop has yet to start the work")), "queued on an event loop", model.BlocksOwnLoop}
				}
			}
		}
	}
}

// findQueued finds the futures in the queues of thread pools. Any worker could start one.
func (r *reading) findQueued() {
	type worker struct {
		*thread
		loop heap.Frame
	}
	var workers []worker
	for _, t := range r.threads {
		if f, ok := t.frame(poolModule, "_worker"); ok {
			workers = append(workers, worker{t, f})
		}
	}
	for _, pool := range list.Partition(workers, func(w worker) uint64 { return w.loop.Local("work_queue").Addr }) {
		f := pool[0].loop
		needs := []model.Need{{
			Holders: list.Map(pool, func(w worker) model.Holder {
				return w.because(model.Inferred, "it is a worker of the pool whose queue has the work")
			}),
			Anyone: uint64(len(pool)) < f.Local("executor_reference").Referent().Attr("_max_workers").Uint(), // a submit would start another
		}}
		for _, item := range f.Local("work_queue").Items() {
			if future := item.Attr("future"); r.producers[future.Addr].needs == nil {
				r.producers[future.Addr] = producer{needs, "queued in a pool", model.PoolExhausted}
			}
		}
	}
}

func isUnfinished(future heap.Object) bool {
	state := future.Attr("_state").Str()
	return state == "PENDING" || state == "RUNNING"
}

func (w *waiter) futureWait(future heap.Object) *mutexstate.Wait {
	return w.await(model.Future, future.Addr, "", func(wait *mutexstate.Wait) {
		if wait.Name = w.title(future, w.frames); !isUnfinished(future) {
			return
		}
		p := w.producerOf(future)
		if wait.Needs, wait.Detail, wait.Fault = p.needs, p.detail, p.fault; p.needs == nil {
			wait.Fault = model.BrokenPromise
			w.awaitingSignal(wait)
		}
	})
}

// futuresWait is the wait of concurrent.futures.wait or as_completed, in the frame f, on their own Event.
func (w *waiter) futuresWait(f heap.Frame, event heap.Object) *mutexstate.Wait {
	return w.await(model.Future, event.Addr, "", func(wait *mutexstate.Wait) {
		futures := list.Filter(f.Local("fs").Items(), isUnfinished)
		needsAll := f.Local("return_when").Str() == "ALL_COMPLETED"
		if wait.Name = "one of " + model.Count(len(futures), "future"); needsAll || len(futures) == 1 {
			wait.Name = model.Count(len(futures), "future")
		}
		// Thousands may be queued in one pool, and those have the same needs.
		producers := list.Partition(list.Map(futures, w.producerOf), func(p producer) *model.Need {
			if p.needs == nil {
				return nil
			}
			return &p.needs[0]
		})
		var either model.Need
		for _, same := range producers {
			p := same[0]
			if p.needs == nil && !needsAll {
				w.awaitingSignal(wait)
				return
			}
			if p.fault != "" {
				wait.Fault = p.fault
			}
			if needsAll {
				wait.Needs = append(wait.Needs, p.needs...)
			} else {
				either.Holders, either.Anyone = append(either.Holders, p.needs[0].Holders...), either.Anyone || p.needs[0].Anyone
			}
		}
		if len(either.Holders) > 0 {
			wait.Needs = []model.Need{either}
		}
	})
}
