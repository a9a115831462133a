package hotspot

import (
	"fmt"
	"slices"

	"lockspy/internal/list"
	"lockspy/model"
	"lockspy/mutexstate"
	"lockspy/runtimes"
	"lockspy/runtimes/hotspot/vm"
)

// latch returns the wait for a CountDownLatch. Who is to count it down is only guessed, so a cycle through it is never a finding.
func (r *reading) latch(waiter *actor, latch vm.Object) *mutexstate.Wait {
	const mostLatches = 64
	return r.waitFor(model.Barrier, latch.Addr, func(resource *mutexstate.Resource) {
		resource.Name, resource.Detail = r.idleName(latch, waiter), fmt.Sprintf("a latch, %d to go", latch.Int("state"))
		if r.latches++; r.latches > mostLatches || latch.Int("state") == 0 {
			return
		}
		if holders := r.countersOf(latch, waiter); len(holders) > 0 {
			resource.Needs = []model.Need{{Holders: holders}}
			runtimes.LeaveOpen(&resource.Resource, "Any other thread that has the latch")
		}
	})
}

// countersOf returns the threads that have a latch at hand and a countDown ahead, and the waiter's own pool if a task in its queue has the latch.
func (r *reading) countersOf(latch vm.Object, waiter *actor) (holders []model.Holder) {
	for _, c := range r.counters() {
		if c.has[latch] && c.object.Ref("parkBlocker") != latch {
			holders = append(holders, r.asHolder(c.actor, "it has the latch, and a countDown lies ahead"))
		}
	}
	executor := executorOf(waiter.object)
	if executor.IsNull() {
		return guessed(holders)
	}
	const mostTasks = 256
	var tasks []vm.Object
	for _, queue := range (&pool{object: executor}).queues() {
		for task := range itemsOf(queue) {
			if tasks = append(tasks, task); len(tasks) >= mostTasks {
				break
			}
		}
	}
	if latchesNear(tasks)[latch] {
		for _, worker := range list.Filter(r.platform, func(a *actor) bool { return executorOf(a.object) == executor }) {
			holders = append(holders, r.asHolder(worker, "a worker of the pool whose queue has a task with the latch"))
		}
	}
	return guessed(holders)
}

func guessed(holders []model.Holder) []model.Holder {
	return list.Edit(holders, func(h *model.Holder) { h.Evidence = model.Inferred })
}

// counter is a thread with a call of countDown ahead of it, and the latches that it has at hand.
type counter struct {
	*actor
	has map[vm.Object]bool
}

func (r *reading) readCounters() (counters []counter) {
	const most = 256
	for _, a := range r.platform {
		stack := r.framesOf(a)
		frames := list.Filter(stack.Frames, func(f vm.Frame) bool { return isProgram(f.Class) && f.WillCall("countDown") })
		if len(frames) == 0 || len(counters) == most {
			continue
		}
		objects := stack.Objects()
		for _, f := range frames {
			fields := f.Class.Fields()
			for i := range fields {
				if fields[i].Static && fields[i].IsReference {
					objects = append(objects, f.Class.Mirror().Get(&fields[i]))
				}
			}
		}
		counters = append(counters, counter{r.current(a), latchesNear(objects)})
	}
	return counters
}

// latchesNear returns the synchronizers of the latches that are a few fields from some objects: as far as from a queued task to what its lambda has captured.
func latchesNear(objects []vm.Object) map[vm.Object]bool {
	const steps, most = 5, 2048
	latches, seen := map[vm.Object]bool{}, map[vm.Object]bool{}
	for range steps {
		var next []vm.Object
		for _, o := range objects {
			if o.IsNull() || seen[o] || len(seen) == most || slices.ContainsFunc([]string{"java.lang.Thread", "java.lang.ClassLoader", "java.lang.Class"}, o.Is) {
				continue
			}
			if seen[o] = true; o.Is(concurrent + "CountDownLatch") {
				latches[o.Ref("sync")] = true
				continue
			}
			for _, value := range o.References() {
				next = append(next, value)
			}
		}
		objects = next
	}
	return latches
}
