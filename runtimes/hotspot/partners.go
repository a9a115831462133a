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

// A latch, a condition or a queue has no holder, but it has partners: the threads that have it at hand, and
// a call that would end the wait. That is only a guess, so a cycle through one is told of, but is never a finding.

// mostPartnered bounds the objects whose partners are looked for.
const mostPartnered = 64

// latch returns the wait for a CountDownLatch.
func (r *reading) latch(waiter *actor, latch vm.Object) *mutexstate.Wait {
	return r.waitFor(model.Barrier, latch.Addr, func(resource *mutexstate.Resource) {
		resource.Name, resource.Detail = r.idleName(latch, waiter), fmt.Sprintf("a latch, %d to go", latch.Int("state"))
		if r.partnered++; r.partnered <= mostPartnered && latch.Int("state") != 0 {
			counters := r.partnersOf(latch, "a countDown lies ahead", func(f vm.Frame) bool { return f.WillCall("countDown") })
			setPartners(resource, "latch", append(counters, r.ownPoolWith(latch, waiter)...))
		}
	})
}

// findPartners gives them to the waits on conditions that are no way of idling: for room in a queue, or under a lock that another wants.
func (r *reading) findPartners(waits []*mutexstate.Wait) {
	holdsLock := map[int]bool{}
	for _, resource := range r.resources {
		if resource.Kind.IsLock() && len(resource.Needs) == 1 && len(resource.Needs[0].Holders) == 1 {
			holdsLock[resource.Needs[0].Holders[0].TID] = true
		}
	}
	isDone := map[*mutexstate.Resource]bool{}
	for _, a := range r.platform {
		i, _ := r.pass.ThreadIndex(a.seen.TID)
		wait := waits[i]
		if !wait.IsEndless() || wait.Kind != model.Condvar || wait.Idle || isDone[wait.Resource] || r.partnered >= mostPartnered {
			continue
		}
		waiter := r.current(a)
		if !holdsLock[a.seen.TID] && (a.thread.Awaited.Addr != 0 || !r.awaitsRoom(waiter)) {
			continue
		}
		object, noun, methods := r.awaitedBy(waiter, a.thread)
		if object.IsNull() {
			continue
		}
		isDone[wait.Resource] = true
		r.partnered++
		calls := func(f vm.Frame) bool { return slices.ContainsFunc(methods, f.Calls) }
		setPartners(wait.Resource, noun, r.partnersOf(object, "its code calls "+methods[0], calls))
	}
}

func (r *reading) awaitsRoom(waiter *actor) bool {
	return r.calls(waiter, "BlockingQueue", "put") || r.calls(waiter, "BlockingDeque", "putLast")
}

// awaitedBy returns the object that a thread waits on, what it is to the program, and the methods that end the wait.
func (r *reading) awaitedBy(waiter *actor, t *vm.Thread) (object vm.Object, noun string, methods []string) {
	blocker := waiter.object.Ref("parkBlocker")
	switch {
	case t.Awaited.Addr != 0:
		return t.Awaited.Object(), "object", []string{"notify", "notifyAll"}
	case !isCondition(blocker):
		return object, "", nil
	case r.awaitsRoom(waiter):
		return blocker, "queue", []string{"take", "poll", "drainTo"}
	case r.calls(waiter, "BlockingQueue", "take") || r.calls(waiter, "BlockingDeque", "takeFirst"):
		return blocker, "queue", []string{"put", "offer"}
	default:
		return blocker, "condition", []string{"signal", "signalAll"}
	}
}

func setPartners(resource *mutexstate.Resource, noun string, holders []model.Holder) {
	if len(holders) > 0 {
		resource.Needs = []model.Need{{Holders: list.Edit(holders, func(h *model.Holder) { h.Evidence = model.Inferred })}}
		runtimes.LeaveOpen(&resource.Resource, "Any other thread that has the "+noun)
	}
}

// partnersOf returns the threads that have an object at hand and a frame of the program that passes a test, less the object's own waiters.
func (r *reading) partnersOf(object vm.Object, why string, wakes func(vm.Frame) bool) (holders []model.Holder) {
	const mostThreads = 256
	for _, a := range r.platform {
		stack := r.framesOf(a)
		if !slices.ContainsFunc(stack.Frames, func(f vm.Frame) bool { return isProgram(f.Class) && wakes(f) }) {
			continue
		}
		if r.current(a).object.Ref("parkBlocker") == object || a.thread.Awaited.Addr != 0 && a.thread.Awaited.Object() == object {
			continue
		}
		if r.atHand[a] == nil && len(r.atHand) < mostThreads {
			r.atHand[a] = near(rootsOf(stack))
		}
		if r.atHand[a][object] {
			holders = append(holders, r.asHolder(r.current(a), "it has it at hand, and "+why))
		}
	}
	return holders
}

// ownPoolWith returns the workers of the waiter's own pool, if a task in its queue has the latch.
func (r *reading) ownPoolWith(latch vm.Object, waiter *actor) []model.Holder {
	const mostTasks = 256
	executor := executorOf(waiter.object)
	if executor.IsNull() {
		return nil
	}
	var tasks []vm.Object
	for _, queue := range (&pool{object: executor}).queues() {
		for task := range itemsOf(queue) {
			if tasks = append(tasks, task); len(tasks) >= mostTasks {
				break
			}
		}
	}
	if !near(tasks)[latch] {
		return nil
	}
	return list.Map(list.Filter(r.platform, func(a *actor) bool { return executorOf(a.object) == executor }), func(worker *actor) model.Holder {
		return r.asHolder(worker, "a worker of the pool whose queue has a task with the latch")
	})
}

// rootsOf returns the objects in a stack's frames, and in the static fields of the program's classes there.
func rootsOf(stack *vm.Stack) []vm.Object {
	objects := stack.Objects()
	for _, class := range list.Filter(list.Distinct(list.Map(stack.Frames, func(f vm.Frame) *vm.Class { return f.Class })), isProgram) {
		fields := class.Fields()
		for i := range fields {
			if fields[i].Static && fields[i].IsReference {
				objects = append(objects, class.Mirror().Get(&fields[i]))
			}
		}
	}
	return objects
}

// near returns the objects that are a few fields from some others: as far as from a queued task to the synchronizer of a latch that its lambda has captured.
func near(objects []vm.Object) map[vm.Object]bool {
	const steps, most = 6, 2048
	seen := map[vm.Object]bool{}
	for range steps {
		var next []vm.Object
		for _, o := range objects {
			if o.IsNull() || seen[o] || len(seen) == most || slices.ContainsFunc([]string{"java.lang.Thread", "java.lang.ClassLoader", "java.lang.Class"}, o.Is) {
				continue
			}
			seen[o] = true
			for _, value := range o.References() {
				next = append(next, value)
			}
		}
		objects = next
	}
	return seen
}
