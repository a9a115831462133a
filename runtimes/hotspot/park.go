package hotspot

import (
	"lockspy/model"
	"lockspy/mutexstate"
	"lockspy/runtimes/hotspot/vm"
)

const (
	concurrent = "java.util.concurrent."
	locks      = concurrent + "locks."

	// mostResources is how many are told apart before conditions, on which virtual threads idle by the million, count as one.
	mostResources = 4096
)

// park returns the wait of a thread in LockSupport.park, by the object that it has named as the reason.
func (r *reading) park(waiter *actor, timed bool) *mutexstate.Wait {
	blocker := waiter.object.Ref("parkBlocker")
	if isCondition(blocker) {
		// A signal moves the thread to the lock's queue without waking it. No timeout helps it there.
		if lock := blocker.Ref("this$0"); lock.Int("state") != 0 && r.queueOf(lock).has(waiter) {
			blocker, timed = lock, false
		}
	}
	wait := r.parkedAt(waiter, blocker)
	if wait != nil {
		wait.Timed = timed
		wait.Idle = r.idles(waiter, wait)
	}
	return r.shared(wait)
}

// shared returns one wait for all who wait alike on a condition, as a million virtual threads may.
func (r *reading) shared(wait *mutexstate.Wait) *mutexstate.Wait {
	if wait == nil || wait.Kind != model.Condvar {
		return wait
	}
	key := conditionWait{wait.Resource, wait.Timed, wait.Idle}
	if r.conditionWaits[key] == nil {
		r.conditionWaits[key] = wait
	}
	return r.conditionWaits[key]
}

type conditionWait struct {
	on          *mutexstate.Resource
	timed, idle bool
}

func isCondition(o vm.Object) bool {
	return o.Is(locks+"AbstractQueuedSynchronizer$ConditionObject") || o.Is(locks+"AbstractQueuedLongSynchronizer$ConditionObject")
}

func (r *reading) parkedAt(waiter *actor, blocker vm.Object) *mutexstate.Wait {
	ownerless := func(kind model.Kind, detail string) *mutexstate.Wait {
		return r.waitFor(kind, blocker.Addr, func(resource *mutexstate.Resource) {
			if resource.Detail = detail; kind.IsLock() {
				resource.Name = r.lockName(blocker, waiter)
			} else {
				resource.Name = r.idleName(blocker, waiter)
			}
		})
	}
	switch {
	case blocker.IsNull():
		return r.waitFor(model.Condvar, 0, func(c *mutexstate.Resource) { c.Name = "LockSupport.unpark" })
	case isCondition(blocker) && len(r.resources) > mostResources:
		return r.waitFor(model.Condvar, 1, func(c *mutexstate.Resource) { c.Name, c.Address = "one of many conditions", 0 })
	case isCondition(blocker):
		return ownerless(model.Condvar, "")
	case blocker.Is(locks + "ReentrantReadWriteLock$Sync"):
		return r.readWriteLock(waiter, blocker)
	case blocker.Is(locks+"ReentrantLock$Sync") || !blocker.Ref("exclusiveOwnerThread").IsNull():
		return r.exclusiveLock(waiter, blocker)
	case blocker.Is(locks + "StampedLock"):
		return ownerless(model.RWLock, "a StampedLock, which records no holder")
	case blocker.Is(concurrent + "Semaphore$Sync"):
		return ownerless(model.Semaphore, "")
	case blocker.Is(concurrent + "CountDownLatch$Sync"):
		if joined := r.joinLatches()[blocker]; joined != nil {
			return r.join(joined.object)
		}
		return r.latch(waiter, blocker)
	case blocker.Is(concurrent + "Phaser$QNode"):
		blocker = blocker.Ref("phaser")
		return ownerless(model.Barrier, "")
	case blocker.Is(futureTask) || blocker.Is(signaller) || blocker.Is(forkJoinTask):
		return r.future(waiter, blocker)
	default:
		return ownerless(model.Condvar, "")
	}
}
