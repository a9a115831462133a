package cpython

import (
	"maps"
	"slices"

	"lockspy/internal/list"
	"lockspy/model"
	"lockspy/mutexstate"
	"lockspy/runtimes/cpython/heap"
)

// mostProcesses bounds how many are asked about one wait.
const mostProcesses = 256

// sharedLockWait is the wait for a lock of multiprocessing, whose holder may be in any process that maps it.
func (w *waiter) sharedLockWait(lock heap.Object) *mutexstate.Wait {
	shared := *w.wait.Resource
	isMutex, _ := lock.SemLockState()
	caller := slices.IndexFunc(w.frames, func(f heap.Frame) bool { return f.Code.Module != "multiprocessing.synchronize" })
	// A pool's idle workers wait for such a lock inside the standard library, and that is no contention.
	if isMutex && caller >= 0 && !w.frames[caller].Code.InLibrary && w.takesAsMutex(&w.actor) {
		shared.Kind, shared.Key.Kind, shared.Lax = model.Mutex, model.Mutex, true
	}
	if w.resources[shared.Key] == nil {
		if shared.Name, w.resources[shared.Key] = w.lockName(lock, w.frames), &shared; shared.Kind == model.Mutex {
			w.findSharedHolders(&shared, lock)
		}
	}
	return &mutexstate.Wait{Resource: w.resources[shared.Key]}
}

func (w *waiter) findSharedHolders(shared *mutexstate.Resource, lock heap.Object) {
	var holders []model.Holder
	add := func(duties []mutexstate.Duty) {
		for _, duty := range duties {
			if duty.Key == w.sharedKey(lock) {
				holders = append(holders, duty.Holder)
			}
		}
	}
	add(w.sharedLocks())
	switch mapping := w.native.SharedMapping(); {
	case mapping == nil || w.DutiesIn == nil:
	case w.pass.Effort == mutexstate.Quick:
		shared.Needs, shared.Partial = []model.Need{{Anyone: true}}, true
		return
	default: // a bare fork copies the evidence, so a holder here does not rule out one elsewhere
		mappers := w.pass.Kernel.Mappers(mapping).Found
		for _, pid := range mappers[:min(len(mappers), mostProcesses)] {
			if pid != w.PID {
				add(w.DutiesIn(w.pass.Kernel, pid))
			}
		}
	}
	if len(holders) > 0 {
		shared.Needs, shared.Partial, shared.Doubt = []model.Need{{Holders: list.Distinct(holders)}}, false, model.Note{}
	}
}

// sharedLocks returns the locks of multiprocessing that this process has taken, with their holders.
func (r *reading) sharedLocks() (duties []mutexstate.Duty) {
	for _, addr := range slices.Sorted(maps.Keys(r.allClaims())) {
		lock := r.heap.At(addr)
		if isMutex, isTaken := lock.SemLockState(); lock.Is(heap.SemLock) && isMutex && isTaken {
			for _, holder := range needOf(r.claimsOn(lock))[0].Holders {
				duties = append(duties, mutexstate.Duty{Key: r.sharedKey(lock), Holder: holder})
			}
		}
	}
	return duties
}

// sharedKey is the same in every process that has a lock. Each semaphore is a file of its own, but a core records no inodes.
func (r *reading) sharedKey(lock heap.Object) model.Key {
	if m := r.Mappings.At(lock.Semaphore()); m != nil && m.Inode != 0 {
		return model.Key{Kind: model.Mutex, Device: m.Device, Inode: m.Inode}
	}
	return model.Key{Kind: model.Mutex, PID: r.PID, Address: model.Address(lock.Addr)}
}
