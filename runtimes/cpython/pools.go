package cpython

import (
	"slices"

	"lockspy/internal/list"
	"lockspy/model"
	"lockspy/mutexstate"
	"lockspy/runtimes/cpython/heap"
	"lockspy/snapshot"
)

// The workers of multiprocessing's Pool and ThreadPool, and of a ProcessPoolExecutor, know their jobs by number.

const multiprocessingPool, processPoolModule = "multiprocessing.pool", "concurrent.futures.process"

func jobKey(number heap.Object) model.Key {
	return model.Key{Kind: model.Future, Address: model.Address(number.Uint())}
}

// noJob is the key of a worker that waits for work.
func noJob() model.Key { return model.Key{Kind: model.Future, Variant: "idle"} }

// job returns the job that a thread works on, and the frame of its loop, if it is such a worker. A forked one has its parent's frames beneath its own.
func (t *thread) job() (duty mutexstate.Duty, loop heap.Frame, isWorker bool) {
	i := slices.IndexFunc(t.frames, func(f heap.Frame) bool {
		return f.Is(multiprocessingPool, "worker") || f.Is(processPoolModule, "_process_worker")
	})
	if i < 0 {
		return duty, loop, false
	}
	loop, duty = t.frames[i], mutexstate.Duty{Holder: t.because(model.Inferred, "it is a worker of the pool"), Progress: t.Switches}
	number := loop.Local("job")
	if loop.Code.Module == processPoolModule {
		number = loop.Local("call_item").Attr("work_id")
	}
	switch {
	case number.Exists():
		duty.Key = jobKey(number)
	case t.State == snapshot.Sleeping && (i == 0 || t.frames[i-1].Is("multiprocessing.queues", "get")):
		duty.Key = noJob()
	default:
		return duty, loop, false
	}
	return duty, loop, true
}

// workersIn returns the duties of the workers that are some processes, and whether each of them has told its own.
func (r *reading) workersIn(processes []heap.Object) (workers []mutexstate.Duty, all bool) {
	if r.DutiesIn == nil || len(processes) > mostProcesses {
		return nil, false
	}
	own, _ := r.pass.Kernel.Task(r.PID)
	level := len(own.IDs) - 1
	pids := list.Map(processes, func(p heap.Object) int { return int(p.Attr("_popen").Attr("pid").Uint()) })
	children := r.pass.Kernel.Children(r.PID)
	for i := 0; i < len(children) && i < 2*mostProcesses && len(workers) < len(pids); i++ {
		if child := children[i]; level >= 0 && level < len(child.IDs) && slices.Contains(pids, child.IDs[level]) {
			workers = append(workers, list.Filter(r.DutiesIn(r.pass.Kernel, child.PID), func(d mutexstate.Duty) bool { return d.Key.Kind == model.Future })...)
		} else if child.ParentPID == r.PID { // it may be a fork server
			children = append(children, r.pass.Kernel.Children(child.PID)...)
		}
	}
	return workers, len(workers) > 0 && len(workers) == len(pids)
}

func (r *reading) workersOf(pool heap.Object) (workers []mutexstate.Duty, all bool) {
	members := pool.Attr("_pool").Items()
	if !pool.Is(multiprocessingPool + ".ThreadPool") {
		return r.workersIn(members)
	}
	for _, t := range r.threads {
		if duty, loop, isWorker := t.job(); isWorker && loop.Local("inqueue").Addr == pool.Attr("_inqueue").Addr {
			workers = append(workers, duty)
		}
	}
	return workers, len(workers) > 0 && len(workers) == len(members)
}

// producerAmong returns the workers that have a job, or all of them if none is free to start it.
func producerAmong(workers []mutexstate.Duty, all bool, job model.Key) producer {
	anyOf := func(workers []mutexstate.Duty) []model.Need {
		return []model.Need{{Holders: list.Map(workers, func(d mutexstate.Duty) model.Holder { return d.Holder })}}
	}
	switch running := list.Filter(workers, func(d mutexstate.Duty) bool { return d.Key == job }); {
	case !all:
	case len(running) > 0:
		return producer{needs: anyOf(running)}
	case !slices.ContainsFunc(workers, isFree):
		return producer{anyOf(workers), "queued in a pool", model.PoolExhausted}
	}
	return producer{}
}

func isFree(worker mutexstate.Duty) bool { return worker.Key == noJob() }

// poolWait is the wait for a result of multiprocessing's pools.
func (w *waiter) poolWait(result heap.Object) *mutexstate.Wait {
	return w.await(model.Future, result.Addr, "", func(wait *mutexstate.Wait) {
		wait.Name = w.title(result, w.frames)
		pool := result.Attr("_pool")
		workers, all := w.workersOf(pool)
		// The feeder hands out the jobs, and the collector takes in the results.
		feeder, collector := w.byIdent[pool.Attr("_task_handler").Attr("_ident").Uint()], w.byIdent[pool.Attr("_result_handler").Attr("_ident").Uint()]
		if !all || feeder == nil || collector == nil || !collector.isParkedIn("_handle_results") {
			return
		}
		p := producerAmong(workers, all, jobKey(result.Attr("_job")))
		switch isAllFree := !slices.ContainsFunc(workers, func(d mutexstate.Duty) bool { return !isFree(d) }); {
		case isAllFree && feeder.isParkedIn("_handle_tasks"):
			lost := model.Holder{Gone: true, Name: "a worker", Evidence: model.Inferred, Source: "no worker has the job, and none is queued"}
			wait.Needs, wait.Fault = mutexstate.HeldBy(lost), model.WorkerDied
			// They are read one after another, so all of them must be seen not to have run in between.
			wait.HandOvers = feeder.Switches + collector.Switches
			for _, worker := range workers {
				wait.HandOvers += worker.Progress
			}
		case result.Is(multiprocessingPool+".IMapIterator") && slices.ContainsFunc(workers, isFree): // its input may yet give another item
		default:
			wait.Needs, wait.Detail, wait.Fault = p.needs, p.detail, p.fault
		}
	})
}

// isParkedIn reports whether one of a pool's own threads sleeps until there is something to pass on.
func (t *thread) isParkedIn(loop string) bool {
	i := slices.IndexFunc(t.frames, func(f heap.Frame) bool { return f.Code.Module != "multiprocessing.connection" })
	return t.State == snapshot.Sleeping && i >= 0 && t.frames[i].Is(multiprocessingPool, loop) &&
		(i == 0 && t.wait != nil && t.wait.Kind != model.GIL || i > 0 && t.frames[i-1].Code.Name == "recv")
}

// findInProcesses finds the futures of ProcessPoolExecutors. Their managers notice if a worker dies.
func (r *reading) findInProcesses() {
	for _, t := range r.threads {
		f, isManager := t.frame(processPoolModule, "wait_result_broken_or_wakeup")
		if !isManager {
			continue
		}
		var processes []heap.Object
		for _, process := range f.Local("self").Attr("processes").Entries() {
			processes = append(processes, process)
		}
		workers, all := r.workersIn(processes)
		queued := producerAmong(workers, all, model.Key{})
		for number, item := range f.Local("self").Attr("pending_work_items").Entries() {
			p := queued
			if slices.ContainsFunc(workers, func(d mutexstate.Duty) bool { return d.Key == jobKey(number) }) {
				p = producerAmong(workers, all, jobKey(number))
			}
			r.producers[item.Attr("future").Addr] = p
		}
	}
}
