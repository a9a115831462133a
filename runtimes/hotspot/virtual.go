package hotspot

import (
	"cmp"
	"iter"
	"slices"
	"strconv"

	"lockspy/model"
	"lockspy/mutexstate"
	"lockspy/runtimes"
	"lockspy/runtimes/hotspot/vm"
)

const (
	virtualThread = "java.lang.VirtualThread"
	carrierThread = "jdk.internal.misc.CarrierThread"
	mostVirtual   = 1 << 20
)

// findVirtualThreads adds those that are mounted, and those that the JDK lists for its own thread dumps.
func (r *reading) findVirtualThreads() {
	add := func(thread vm.Object) {
		if thread.Is(virtualThread) && r.actorOf(thread) == nil && thread.Int("tid") != 0 && !hasEnded(thread) {
			r.virtual = append(r.virtual, r.add(thread))
		}
	}
	for _, a := range r.platform {
		add(a.thread.Mounted)
		if mounted := r.current(a); mounted != a {
			mounted.carrier = a
		}
	}
	if r.containers == nil && r.vm.Release >= 19 && r.vm.HasVirtualThreads() {
		r.containers = r.vm.ClassNamed("jdk.internal.vm.ThreadContainers")
	}
	sets := []vm.Object{r.containers.Static("ROOT_CONTAINER").Class.Static("VTHREADS")}
	for reference := range keysOf(r.containers.Static("CONTAINER_REGISTRY")) {
		container := reference.Ref("referent")
		sets = append(sets, container.Ref("threads"), container.Ref("virtualThreads"), container.Ref("flock", "threads"))
	}
	for _, set := range sets {
		for thread := range keysOf(set) {
			if len(r.virtual) < mostVirtual {
				add(thread)
			}
		}
	}
	slices.SortFunc(r.virtual, func(a, b *actor) int { return cmp.Compare(a.id, b.id) })
}

// seesAllThreads reports whether a thread that was not found has ended. The JDK can be told not to list virtual threads.
func (r *reading) seesAllThreads() bool {
	tracked, _ := r.containers.Constant("TRACK_ALL_THREADS")
	return !r.pass.Incomplete && (r.containers == nil || tracked != 0)
}

// hasUnlisted reports whether there are virtual threads that the JDK only counts, and that are on no carrier.
func (r *reading) hasUnlisted() bool {
	const mostCells = 1 << 12
	root := r.containers.Static("ROOT_CONTAINER")
	counter := root.Class.Static("VTHREAD_COUNT") // a LongAdder
	if counter.IsNull() {
		return false
	}
	count := counter.Int("base")
	for cell := range counter.Ref("cells").Elements(mostCells) {
		count += cell.Int("value")
	}
	for _, a := range r.virtual {
		if a.carrier != nil && a.object.Ref("container") == root {
			count--
		}
	}
	return count > 0
}

// keysOf yields the elements of a set that is backed by a ConcurrentHashMap. While that grows, some may come twice.
func keysOf(set vm.Object) iter.Seq[vm.Object] {
	return func(yield func(vm.Object) bool) {
		steps := 0
		for _, table := range [...]vm.Object{set.Ref("map", "table"), set.Ref("map", "nextTable")} {
			for node := range table.Elements(4 * mostVirtual) {
				if node.Has("first") { // a tree, whose nodes are linked too
					node = node.Ref("first")
				}
				for ; !node.IsNull() && steps < 2*mostVirtual; node, steps = node.Ref("next"), steps+1 {
					if !yield(node.Ref("key")) {
						return
					}
				}
			}
		}
	}
}

// isInState compares a virtual thread's state with constants of its class, whose values differ between releases.
func isInState(thread vm.Object, names ...string) bool {
	state := thread.Int("state")
	return slices.ContainsFunc(names, func(name string) bool {
		value, exists := thread.Class.Constant(name)
		return exists && value == state
	})
}

// isRunnable reports whether a virtual thread waits only for a carrier.
func isRunnable(thread vm.Object) bool {
	return isInState(thread, "STARTED", "UNPARKED", "YIELDED", "UNBLOCKED", "RUNNABLE")
}

// isTimed reports whether an unmounted thread has a timeout. The first builds of JDK 21 have no state for that.
func (r *reading) isTimed(a *actor) bool {
	if _, hasState := a.object.Class.Constant("TIMED_PARKED"); !hasState {
		return r.calls(a, virtualThread, "parkNanos")
	}
	return isInState(a.object, "TIMED_PARKED", "TIMED_WAIT")
}

// nameOf returns the name of a java.lang.Thread. Most virtual threads have none.
func nameOf(thread vm.Object) string {
	if name := thread.Ref("name").Text(); name != "" {
		return name
	}
	if thread.Is(virtualThread) {
		return "virtual thread #" + strconv.FormatInt(thread.Int("tid"), 10)
	}
	return "Java thread #" + strconv.FormatInt(thread.Int("tid"), 10)
}

// readJoinLatches returns the virtual threads by the latch on which others join them.
func (r *reading) readJoinLatches() map[vm.Object]*actor {
	latches := map[vm.Object]*actor{}
	for _, a := range r.virtual {
		latches[a.object.Ref("termination", "sync")] = a
	}
	return latches
}

// eachVirtual visits the virtual threads in the order of their addresses, which is the quickest to read.
// There may be a million, so the frames of one that is not mounted last only for its visit.
func (r *reading) eachVirtual(visit func(index int, a *actor, stack *vm.Stack)) {
	byAddress := make([]int, len(r.virtual))
	for i := range byAddress {
		byAddress[i] = i
	}
	slices.SortFunc(byAddress, func(i, j int) int { return cmp.Compare(r.virtual[i].object.Addr, r.virtual[j].object.Addr) })
	var scratch vm.Stack
	for _, i := range byAddress {
		a := r.virtual[i]
		kept := a.stack
		if a.carrier == nil {
			scratch.WalkVirtual(a.object)
			a.stack = &scratch
		}
		visit(i, a, r.framesOf(a))
		a.stack = kept
	}
}

func (r *reading) tasks() []*runtimes.Task {
	tasks := make([]*runtimes.Task, len(r.virtual))
	r.eachVirtual(func(i int, a *actor, stack *vm.Stack) {
		task := &runtimes.Task{ID: r.taskID(a), Name: nameOf(a.object), State: model.Sleeping, Stack: r.stackOf(*stack)}
		if tasks[i] = task; a.carrier != nil {
			task.Carrier, task.State = a.carrier.seen.TID, ""
		} else {
			r.readUnmounted(a, task)
		}
	})
	return tasks
}

func (r *reading) readUnmounted(a *actor, task *runtimes.Task) {
	switch thread := a.object; {
	case isInState(thread, "PARKED", "TIMED_PARKED"):
		if r.calls(a, virtualThread, "sleepNanos") {
			task.Doing = "sleeps"
		} else if task.Wait = r.park(a, r.isTimed(a)); task.Wait != nil && task.Wait.Kind.IsLock() {
			task.Progress = r.queueOf(thread.Ref("parkBlocker")).places[a].node
		}
	case isInState(thread, "BLOCKED"):
		if m := r.vm.MonitorOf(thread); m.Addr != 0 {
			task.Wait, task.Progress = r.enter(a, m), uint64(thread.Int("objectWaiter"))
		}
	case isInState(thread, "WAIT", "TIMED_WAIT"):
		if m := r.vm.MonitorOf(thread); m.Addr != 0 {
			task.Wait = r.await(a, m, r.isTimed(a))
		}
	case isRunnable(thread):
		task.State, task.Wait = model.Running, r.awaitCarrier(thread.Ref("scheduler"))
	default:
		task.State = model.Running
	}
	if task.Wait == nil && task.Doing == "" {
		task.Doing = "is ready to run"
	}
}

// awaitCarrier returns the wait for any thread of a scheduler, if all of them carry virtual threads and it will start no more.
func (r *reading) awaitCarrier(scheduler vm.Object) *mutexstate.Wait {
	wait := r.waitFor(model.Semaphore, scheduler.Addr, func(carriers *mutexstate.Resource) {
		var need model.Need
		for _, a := range r.platform {
			if a.object.Is(carrierThread) && a.object.Ref("pool") == scheduler {
				if r.current(a) == a {
					return
				}
				need.Holders = append(need.Holders, r.asHolder(r.current(a), "it is pinned to a carrier"))
			}
		}
		if wanted := scheduler.Int("parallelism"); wanted > 0 && int64(len(need.Holders)) >= wanted {
			carriers.Name, carriers.Needs, carriers.Fault = "a carrier thread", []model.Need{need}, model.CarriersPinned
			carriers.Doubt = model.Note{Kind: model.MayGetCarrier}
		}
	})
	if wait.Needs == nil {
		return nil
	}
	return wait
}
