package mutexstate

import (
	"slices"

	"lockspy/model"
	"lockspy/snapshot"
)

// parkedMutex finds the hidden edge of a priority-inherit deadlock. The kernel refuses the lock
// that would close a cycle, or whose owner is gone, and libc then parks the thread for good: on
// a word of its own stack, or in pause up to glibc 2.30. Only a leftover pointer tells the mutex.
func parkedMutex(w *waiter) *Wait {
	certain, possible := w.isParked()
	if !possible {
		return nil
	}
	addr, owner := w.refusedMutex()
	if addr == 0 && !certain {
		return nil
	}
	if addr == 0 {
		wait := w.object(model.Mutex, w.stackPointer(w.thread), 0)
		wait.Name, wait.Address, wait.Needs = "a priority-inherit mutex", 0, []model.Need{{}}
		wait.WantsRegisters = true
		wait.Fault = model.RefusedByKernel
		wait.Doubt = model.Note{Kind: model.UnknownLock}
		return wait
	}
	// From here on the thread is decoded as if it waited on that mutex.
	asked := *w
	asked.futex = futex{addr: addr, op: opLockPI, timed: w.timed}
	wait := asked.object(model.Mutex, addr, w.mutexSize())
	wait.Guessed, wait.Detail = true, "priority-inherit"
	return asked.ownedBy(wait, owner, "lock word", w.piWord(addr))
}

// isParked reports whether libc sleeps where nothing can wake it. Without the bounds
// of libc's frames, a semaphore in the caller's frame looks the same.
func (w *waiter) isParked() (certain, possible bool) {
	frames := w.frames()
	if w.addr == 0 { // in pause
		inLibc := len(frames) > 1 && w.inLibc(frames[1].Address()) && !frames[1].Signal && !frames[1].Guessed
		return false, inLibc && w.libc().flavour == glibc || w.libcCalls("mutex_lock")
	}
	if w.val != 0 || w.locksPI() || !w.onOwnStack() {
		return false, false
	}
	if w.libc().static || w.libc().flavour == musl {
		return false, len(frames) < 3 || w.addr < frames[2].SP || w.libc().flavour == musl
	}
	// libc's other waits on its own stack, such as aio_suspend, expect 1.
	caller := w.libcDepth(frames)
	own := caller < len(frames) && w.addr < frames[caller].SP
	return own && w.private() && !frames[caller].Guessed, own
}

// refusedMutex returns the likeliest priority-inherit mutex that the thread has a pointer into, or has just named.
func (w *waiter) refusedMutex() (addr uint64, owner uint32) {
	best := 0
	for _, pointer := range append(w.nearbyWords(), w.lastNamed()...) {
		for _, inside := range []uint64{0, w.piWord(0), mutexKind} {
			candidate := pointer - inside
			tid, ok := w.piOwner(candidate)
			if rank := w.refusalRank(tid); ok && rank > best {
				best, addr, owner = rank, candidate, tid
			}
		}
	}
	return addr, owner
}

// lastNamed returns the addresses that libc's caller named before the call, latest first.
func (w *waiter) lastNamed() (addresses []uint64) {
	frames := w.frames()
	caller := w.libcDepth(frames)
	if caller == 0 || caller == len(frames) {
		return nil
	}
	if start, _, ok := w.boundsAround(frames[caller].Address()); ok {
		for _, addr := range slices.Backward(w.namedBetween(start, frames[caller].PC)) {
			addresses = append(addresses, addr, w.pointer(addr)) // a global may point to the lock
		}
	}
	return addresses
}

// refusalRank orders owners by how well they explain a refusal. The thread's own mutexes come
// last: it has pointers to those anyway. An owner that can proceed explains nothing.
func (w *waiter) refusalRank(ownerTID uint32) int {
	owner := waiter{Decoder: w.Decoder, thread: w.byInner[int(ownerTID)]}
	switch {
	case owner.thread == nil:
		return 2
	case owner.thread.TID == w.thread.TID:
		return 1
	case owner.thread.Call != nil && owner.readFutexCall() && owner.locksPI():
		return 3
	default:
		return 0
	}
}

func (t *Target) piWord(mutex uint64) uint64 {
	if t.libc().flavour == musl {
		return mutex + muslLockWord
	}
	return mutex
}

// piOwner returns the owner of the locked priority-inherit mutex at addr, if there is one.
func (t *Target) piOwner(addr uint64) (tid uint32, ok bool) {
	if m := t.Mappings.At(addr); m == nil || !m.Writable || addr%8 != 0 {
		return 0, false
	}
	word, _ := snapshot.Uint32(t.Memory, t.piWord(addr))
	if t.libc().flavour == musl {
		kind, _ := snapshot.Uint32(t.Memory, addr)
		return word & tidMask, kind&^muslTypeBits == 0 && kind&muslInherit != 0 && word&tidMask-1 < maxTID
	}
	m, ok := t.readMutex(addr)
	recorded, _ := snapshot.Uint32(t.Memory, addr+mutexOwner)
	return m.owner, ok && m.kind&kindInherit != 0 && (recorded == m.owner || m.kind&kindRobust != 0)
}
