package hotspot

import (
	"cmp"
	"iter"
	"slices"
	"strings"

	"lockspy/model"
	"lockspy/runtimes/hotspot/vm"
)

const mostQueued = 100_000

// pool is a ThreadPoolExecutor or a ForkJoinPool.
type pool struct {
	object  vm.Object
	workers []*actor
}

func (p *pool) isForkJoin() bool { return p.object.Is(concurrent + "ForkJoinPool") }

func (r *reading) anyWorkerOf(p *pool) []model.Need {
	need := model.Need{Open: p.mayHaveOtherWorkers()}
	for _, worker := range p.workers {
		need.Holders = append(need.Holders, r.asHolder(worker, "a worker of the pool whose queue has the task"))
	}
	return []model.Need{need}
}

// mayHaveOtherWorkers reports whether the pool counts workers that were not found, or is still starting some.
func (p *pool) mayHaveOtherWorkers() bool {
	found := int64(len(p.workers))
	if !p.isForkJoin() {
		const countBits = 29
		count := p.object.Ref("ctl").Int("value") & (1<<countBits - 1)
		return count != found || count < p.object.Int("corePoolSize")
	}
	// The field that has the parallelism differs between releases. Up to JDK 18, the count of workers is less that.
	wanted, count := p.object.Int("parallelism"), int64(int16(p.object.Int("ctl")>>32))
	if !p.object.Has("parallelism") {
		wanted = int64(uint16(cmp.Or(p.object.Int("mode"), p.object.Int("config"))))
		count += wanted
	}
	return count != found || count < wanted
}

// readPools finds the pools by their workers. It returns them by what a thread parks on to wait for one of their queued tasks.
func (r *reading) readPools() map[vm.Object]*pool {
	pools, queuedIn := map[vm.Object]*pool{}, map[vm.Object]*pool{}
	for _, a := range r.platform {
		executor := executorOf(a.object)
		if executor.IsNull() {
			continue
		}
		p := pools[executor]
		if p == nil {
			p = &pool{object: executor}
			pools[executor] = p
			for _, queue := range p.queues() {
				for task := range itemsOf(queue) {
					for _, blocker := range blockersOf(task) {
						queuedIn[blocker] = p
					}
				}
			}
		}
		p.workers = append(p.workers, a)
	}
	return queuedIn
}

func (p *pool) queues() []vm.Object {
	const most = 1 << 10
	if !p.isForkJoin() {
		return []vm.Object{p.object.Ref("workQueue")}
	}
	return slices.Collect(cmp.Or(p.object.Ref("queues"), p.object.Ref("workQueues")).Elements(most))
}

// executorOf returns the pool that a thread works for. That of virtual threads has rules of its own.
func executorOf(thread vm.Object) vm.Object {
	if thread.Is(concurrent+"ForkJoinWorkerThread") && !thread.Is(carrierThread) {
		return thread.Ref("pool")
	}
	return workerOf(thread).Ref("this$0")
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

// itemsOf yields the items of the JDK's queues, which are lists or arrays.
func itemsOf(queue vm.Object) iter.Seq[vm.Object] {
	return func(yield func(vm.Object) bool) {
		for _, start := range [...]string{"head", "first"} {
			for node, n := queue.Ref(start), 0; !node.IsNull() && n < mostQueued; node, n = node.Ref("next"), n+1 {
				if !yield(node.Ref("item")) {
					return
				}
			}
		}
		for _, name := range [...]string{"items", "queue", "array"} {
			for array, i := queue.Ref(name), 0; i < min(array.Len(), mostQueued); i++ {
				if !yield(array.At(i)) {
					return
				}
			}
		}
	}
}
