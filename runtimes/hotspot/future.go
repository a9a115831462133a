package hotspot

import (
	"iter"
	"strings"

	"lockspy/model"
	"lockspy/mutexstate"
	"lockspy/runtimes/hotspot/vm"
)

const (
	futureTask  = concurrent + "FutureTask"
	completable = concurrent + "CompletableFuture"
	// signaller is a thread's place among those that wait for a CompletableFuture.
	signaller = completable + "$Signaller"

	mostQueued = 100_000
)

// pool is a ThreadPoolExecutor.
type pool struct {
	object  vm.Object
	workers []*actor
}

// future returns the wait for a task's result. That needs the thread that runs it, or while it is queued any worker of its pool.
func (r *reading) future(waiter *actor, blocker vm.Object) *mutexstate.Wait {
	return r.waitFor(model.Future, blocker.Addr, func(future *mutexstate.Resource) {
		future.Name, future.Doubt = r.idleName(blocker, waiter), model.Note{Kind: model.MayBeInterrupted}
		if blocker.Int("state") != 0 { // it is done
			return
		}
		if runner := r.actorOf(blocker.Ref("runner")); runner != nil {
			future.Needs, future.Detail = mutexstate.HeldBy(r.asHolder(runner, "the thread that runs the task")), "running"
			return
		}
		p := r.queuedIn()[blocker]
		if p == nil {
			return
		}
		need := model.Need{Open: p.mayHaveOtherWorkers()}
		for _, worker := range p.workers {
			need.Holders = append(need.Holders, r.asHolder(worker, "a worker of the pool whose queue has the task"))
		}
		future.Needs, future.Fault, future.Detail = []model.Need{need}, model.PoolExhausted, "queued in "+r.lockName(p.object, waiter, nil)
	})
}

// mayHaveOtherWorkers reports whether the pool counts workers that were not found, or is still starting some.
func (p *pool) mayHaveOtherWorkers() bool {
	const countBits = 29
	count := p.object.Ref("ctl").Int("value") & (1<<countBits - 1)
	return count != int64(len(p.workers)) || count < p.object.Int("corePoolSize")
}

// readPools finds the pools by their workers. It returns them by what a thread parks on to wait for one of their queued tasks.
func (r *reading) readPools() map[vm.Object]*pool {
	pools, queuedIn := map[vm.Object]*pool{}, map[vm.Object]*pool{}
	for _, a := range r.platform {
		executor := workerOf(a.object).Ref("this$0")
		if executor.IsNull() {
			continue
		}
		p := pools[executor]
		if p == nil {
			p = &pool{object: executor}
			pools[executor] = p
			for task := range itemsOf(executor.Ref("workQueue")) {
				for _, blocker := range blockersOf(task) {
					queuedIn[blocker] = p
				}
			}
		}
		p.workers = append(p.workers, a)
	}
	return queuedIn
}

// workerOf returns the pool's Worker that a thread runs. Thread factories often wrap it, and some servers have their own copy of the class.
func workerOf(thread vm.Object) vm.Object {
	const mostWrappers, mostSeen = 3, 64
	level := []vm.Object{platformPart(thread).Ref("task"), thread.Ref("target")}
	for range mostWrappers {
		var next []vm.Object
		for _, o := range level[:min(len(level), mostSeen)] {
			if !o.IsNull() && strings.HasSuffix(o.Class.Name, "ThreadPoolExecutor$Worker") && o.Ref("thread") == thread {
				return o
			}
			for _, inner := range o.References() {
				next = append(next, inner)
			}
		}
		level = next
	}
	return vm.Object{}
}

// itemsOf yields the items of the JDK's blocking queues, which are lists or arrays.
func itemsOf(queue vm.Object) iter.Seq[vm.Object] {
	return func(yield func(vm.Object) bool) {
		for _, start := range [...]string{"head", "first"} {
			for node, n := queue.Ref(start), 0; !node.IsNull() && n < mostQueued; node, n = node.Ref("next"), n+1 {
				if !yield(node.Ref("item")) {
					return
				}
			}
		}
		for _, name := range [...]string{"items", "queue"} {
			for array, i := queue.Ref(name), 0; i < min(array.Len(), mostQueued); i++ {
				if !yield(array.At(i)) {
					return
				}
			}
		}
	}
}

// blockersOf returns what threads park on while they wait for a queued task.
func blockersOf(task vm.Object) []vm.Object {
	switch {
	case task.Is(futureTask):
		return []vm.Object{task}
	case task.Is(completable+"$AsyncSupply") || task.Is(completable+"$AsyncRun") || task.Is(completable+"$UniCompletion"):
		return signallersOf(task.Ref("dep"))
	default:
		return nil
	}
}

// signallersOf returns the waiters for a CompletableFuture, and for the later stages that cannot complete without it.
func signallersOf(first vm.Object) (found []vm.Object) {
	const mostSteps = 1024
	steps := 0
	for stages := []vm.Object{first}; len(stages) > 0; stages = stages[1:] {
		var waiters, later []vm.Object
		timed := false
		for c := stages[0].Ref("stack"); !c.IsNull() && steps < mostSteps; c, steps = c.Ref("next"), steps+1 {
			switch {
			case c.Is(signaller):
				waiters = append(waiters, c)
			case c.Ref("fn").Is(completable + "$Canceller"): // orTimeout and completeOnTimeout leave this
				timed = true
			case c.Is(completable+"$UniCompletion") && !strings.HasPrefix(c.Class.Name, completable+"$Or"):
				later = append(later, c.Ref("dep"))
			case c.Is(completable + "$CoCompletion"):
				if base := c.Ref("base"); !base.IsNull() && strings.HasPrefix(base.Class.Name, completable+"$Bi") {
					later = append(later, base.Ref("dep"))
				}
			}
		}
		if !timed && steps < mostSteps && stages[0].Ref("result").IsNull() {
			found, stages = append(found, waiters...), append(stages, later...)
		}
	}
	return found
}
