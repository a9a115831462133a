package hotspot

import (
	"fmt"
	"slices"

	"lockspy/model"
	"lockspy/mutexstate"
	"lockspy/runtimes/hotspot/vm"
)

// queue is the threads that wait in an AbstractQueuedSynchronizer.
type queue struct {
	places map[*actor]place
	first  *actor
}

type place struct {
	// node is made anew for each wait.
	node   uint64
	shared bool
	// writerAhead is the first before it that wants the lock alone, and will not give up.
	writerAhead *actor
}

func (q *queue) has(a *actor) bool { return q.places[a].node != 0 }

// queueOf reads a queue from its tail, since only the links in that direction are always set.
func (r *reading) queueOf(sync vm.Object) *queue {
	if q := r.queues[sync]; q != nil {
		return q
	}
	var nodes []vm.Object
	for node := sync.Ref("tail"); !node.IsNull() && len(nodes) < 2*len(r.byID)+64; node = node.Ref("prev") {
		nodes = append(nodes, node)
	}
	q := &queue{places: map[*actor]place{}}
	var writer *actor
	for _, node := range slices.Backward(nodes) {
		thread, shared := node.Ref("waiter"), node.Is(locks+"AbstractQueuedSynchronizer$SharedNode") || node.Is(locks+"AbstractQueuedLongSynchronizer$SharedNode")
		if node.Has("thread") { // up to JDK 13
			thread, shared = node.Ref("thread"), !node.Ref("nextWaiter").IsNull() && node.Ref("nextWaiter") == node.Class.Static("SHARED")
		}
		a := r.actorOf(thread)
		if a == nil {
			continue
		}
		if q.places[a] = (place{node.Addr, shared, writer}); q.first == nil {
			q.first = a
		}
		if writer == nil && !shared && !r.hasTimeout(a) {
			writer = a
		}
	}
	r.queues[sync] = q
	return q
}

func (r *reading) hasTimeout(a *actor) bool {
	if t := a.onThread(); t != nil {
		return t.status&withTimeout != 0
	}
	return r.isTimed(a)
}

// exclusiveLock returns the wait for a ReentrantLock, or for a synchronizer of the program's own that records an owner.
func (r *reading) exclusiveLock(waiter *actor, sync vm.Object) *mutexstate.Wait {
	reentrant := sync.Is(locks + "ReentrantLock$Sync")
	wait := r.waitFor(model.Mutex, sync.Addr, func(lock *mutexstate.Resource) {
		owner := sync.Ref("exclusiveOwnerThread")
		lock.Name, lock.Lax, lock.Needs = r.ownedName(sync, waiter, owner), !reentrant, r.ownerNeeds(sync)
	})
	if reentrant && r.isHolder(waiter, wait) {
		return nil // it has just taken the lock
	}
	return wait
}

// ownerNeeds returns the owner of a synchronizer. If it is free, its waiters depend on the first of them to take it and
// pass it on. That matters if the first is a virtual thread, which may find no carrier.
func (r *reading) ownerNeeds(sync vm.Object) []model.Need {
	if owner := sync.Ref("exclusiveOwnerThread"); !owner.IsNull() {
		return r.heldBy(owner, fmt.Sprintf("exclusiveOwnerThread of the lock at %#x", sync.Addr))
	}
	if len(r.virtual) == 0 || sync.Int("state") != 0 {
		return nil
	}
	first := r.queueOf(sync).first
	if first == nil || first.onThread() != nil || !isRunnable(first.object) {
		return nil
	}
	next := r.asHolder(first, "the lock is free, and this thread has been woken to take it")
	next.Evidence = model.Inferred
	return mutexstate.HeldBy(next)
}

func (r *reading) readWriteLock(waiter *actor, sync vm.Object) *mutexstate.Wait {
	// The upper half of the state counts the readers.
	readers, writer := uint64(uint32(sync.Int("state"))>>16), sync.Ref("exclusiveOwnerThread")
	if sync.Is(locks + "AbstractQueuedLongSynchronizer") {
		readers = uint64(sync.Int("state")) >> 32
	}
	readHeld := readers > 0 && writer.IsNull()
	wait := r.waitFor(model.RWLock, sync.Addr, func(lock *mutexstate.Resource) {
		if lock.Name = r.ownedName(sync, waiter, writer); readHeld {
			lock.Needs, lock.Detail = r.readersOf(sync), model.Count(int(readers), "reader")
		} else if lock.Needs = r.ownerNeeds(sync); !writer.IsNull() {
			lock.Detail = "write-locked"
		}
	})
	place, queued := r.queueOf(sync).places[waiter]
	if !queued || r.actorOf(writer) == waiter {
		return nil // it has just taken the lock
	}
	if wait.As(place.shared, readHeld); wait.HeldBack {
		r.heldBack[wait] = place.writerAhead
	}
	return wait
}

// readersOf finds the first reader in the lock, and the others by their own counts, which are thread-local.
func (r *reading) readersOf(sync vm.Object) (needs []model.Need) {
	needs = r.heldBy(sync.Ref("firstReader"), fmt.Sprintf("firstReader of the lock at %#x", sync.Addr))
	counts := sync.Ref("readHolds")
	for _, a := range slices.Concat(r.platform, r.virtual) {
		if threadLocal(a.object, counts).Int("count") > 0 {
			needs = append(needs, mutexstate.HeldBy(r.asHolder(a, "the thread's own count of read locks"))...)
		}
	}
	// A thread's counts go when it ends, but the lock keeps that of its latest reader.
	if latest := sync.Ref("cachedHoldCounter"); latest.Int("count") > 0 && r.byID[latest.Int("tid")] == nil && r.seesAllThreads() {
		id := latest.Int("tid")
		needs = append(needs, mutexstate.HeldBy(model.Holder{
			Task: r.taskID(&actor{id: id}), Name: fmt.Sprintf("Java thread #%d", id), Gone: true, Evidence: model.Inferred, Source: "the lock's latest reader",
		})...)
	}
	return needs
}

// threadLocal returns a thread's value of a ThreadLocal.
func threadLocal(thread, key vm.Object) vm.Object {
	const mostProbes = 1024
	table := thread.Ref("threadLocals", "table")
	for probe := range min(table.Len(), mostProbes) {
		entry := table.At((int(key.Int("threadLocalHashCode")) + probe) & (table.Len() - 1))
		if entry.IsNull() || entry.Ref("referent") == key {
			return entry.Ref("value")
		}
	}
	return vm.Object{}
}

// nameWritersAhead replaces the pass's own choice of a writer, which knows neither the order of the queue nor virtual threads.
func (r *reading) nameWritersAhead() {
	for wait, writer := range r.heldBack {
		if wait.Behind = 0; writer != nil {
			ahead := r.asHolder(writer, "")
			wait.Behind, wait.BehindTask = ahead.TID, ahead.Task
		}
	}
}
