package libc

import (
	"slices"

	"lockspy/model"
	"lockspy/mutexstate"
	"lockspy/snapshot"
)

// ParkedInPause is ParkedMutex for glibc up to 2.30.
func ParkedInPause(w *mutexstate.Waiter) *mutexstate.Wait {
	// arm64 spells pause as a poll of nothing.
	if call := w.Thread.Call; call.Name == "pause" || call.Name == "ppoll" && [3]uint64(call.Args[:]) == [3]uint64{} {
		return ParkedMutex(w)
	}
	return nil
}

// ParkedMutex finds the hidden edge of a priority-inherit deadlock. The kernel refuses the lock
// that would close a cycle, or whose owner is gone, and libc then parks the thread for good: on
// a word of its own stack, or in pause up to glibc 2.30. Only a leftover pointer tells the mutex.
func ParkedMutex(w *mutexstate.Waiter) *mutexstate.Wait {
	certain, possible := isParked(w)
	if !possible {
		return nil
	}
	addr, owner := refusedMutex(w)
	if addr == 0 && !certain {
		return nil
	}
	if addr == 0 {
		wait := w.Object(model.Mutex, w.Target.StackPointer(w.Thread), 0)
		wait.Name, wait.Address, wait.Needs = "a priority-inherit mutex", 0, []model.Need{{}}
		wait.WantsRegisters = true
		wait.Fault = model.RefusedByKernel
		wait.Doubt = model.Note{Kind: model.UnknownLock}
		return wait
	}
	// From here on the thread is decoded as if it waited on that mutex.
	asked := *w
	asked.Futex = mutexstate.Futex{Addr: addr, Op: mutexstate.OpLockPI, Timed: w.Timed}
	wait := asked.Object(model.Mutex, addr, mutexSize(w.Target))
	wait.Guessed, wait.Detail = true, "priority-inherit"
	return asked.OwnedBy(wait, owner, "lock word", piWord(w.Target, addr))
}

// isParked reports whether libc sleeps where nothing can wake it. Without the bounds
// of libc's frames, a semaphore in the caller's frame looks the same.
func isParked(w *mutexstate.Waiter) (certain, possible bool) {
	frames := w.Frames()
	if w.Addr == 0 { // in pause
		inLibc := len(frames) > 1 && w.Target.InLibc(frames[1].Address()) && !frames[1].Signal && !frames[1].Guessed
		return false, inLibc && w.Target.Libc().Flavour == mutexstate.Glibc || w.LibcCalls("mutex_lock")
	}
	if w.Val != 0 || w.LocksPI() || !w.OnOwnStack() {
		return false, false
	}
	if w.Target.Libc().Static || w.Target.Libc().Flavour == mutexstate.Musl {
		return false, len(frames) < 3 || w.Addr < frames[2].SP || w.Target.Libc().Flavour == mutexstate.Musl
	}
	// libc's other waits on its own stack, such as aio_suspend, expect 1.
	caller := w.Target.LibcDepth(frames)
	own := caller < len(frames) && w.Addr < frames[caller].SP
	return own && w.Private() && !frames[caller].Guessed, own
}

// refusedMutex returns the likeliest priority-inherit mutex that the thread has a pointer into, or has just named.
func refusedMutex(w *mutexstate.Waiter) (addr uint64, owner uint32) {
	best := 0
	for _, pointer := range append(w.NearbyWords(), lastNamed(w)...) {
		for _, inside := range []uint64{0, piWord(w.Target, 0), mutexKind} {
			candidate := pointer - inside
			tid, ok := piOwner(w.Target, candidate)
			if rank := refusalRank(w, tid); ok && rank > best {
				best, addr, owner = rank, candidate, tid
			}
		}
	}
	return addr, owner
}

// lastNamed returns the addresses that libc's caller named before the call, latest first.
func lastNamed(w *mutexstate.Waiter) (addresses []uint64) {
	frames := w.Frames()
	caller := w.Target.LibcDepth(frames)
	if caller == 0 || caller == len(frames) {
		return nil
	}
	if start, _, ok := w.Target.BoundsAround(frames[caller].Address()); ok {
		for _, addr := range slices.Backward(w.Target.NamedBetween(start, frames[caller].PC)) {
			addresses = append(addresses, addr, w.Target.Pointer(addr)) // a global may point to the lock
		}
	}
	return addresses
}

// refusalRank orders owners by how well they explain a refusal. The thread's own mutexes come
// last: it has pointers to those anyway. An owner that can proceed explains nothing.
func refusalRank(w *mutexstate.Waiter, ownerTID uint32) int {
	switch owner := w.ByInnerTID(int(ownerTID)); {
	case owner == nil:
		return 2
	case owner.TID == w.Thread.TID:
		return 1
	case w.Sibling(owner).LocksPI():
		return 3
	case mayBeParked(w.Sibling(owner)): // two that ask at the same moment are both refused
		return 2
	default:
		return 0
	}
}

func mayBeParked(w *mutexstate.Waiter) bool {
	if !w.InFutex && (w.Thread.Call == nil || w.Thread.Call.Name != "pause") {
		return false
	}
	_, possible := isParked(w)
	return possible
}

func piWord(t *mutexstate.Target, mutex uint64) uint64 {
	if t.Libc().Flavour == mutexstate.Musl {
		return mutex + muslLockWord
	}
	return mutex
}

// piOwner returns the owner of the locked priority-inherit mutex at addr, if there is one.
func piOwner(t *mutexstate.Target, addr uint64) (tid uint32, ok bool) {
	if m := t.Mappings.At(addr); m == nil || !m.Writable || addr%8 != 0 {
		return 0, false
	}
	word, _ := snapshot.Uint32(t.Memory, piWord(t, addr))
	if t.Libc().Flavour == mutexstate.Musl {
		kind, _ := snapshot.Uint32(t.Memory, addr)
		return word & mutexstate.TIDMask, kind&^muslTypeBits == 0 && kind&muslInherit != 0 && word&mutexstate.TIDMask-1 < mutexstate.MaxTID
	}
	m, ok := readMutex(t, addr)
	recorded, _ := snapshot.Uint32(t.Memory, addr+mutexOwner)
	return m.owner, ok && m.kind&kindInherit != 0 && (recorded == m.owner || m.kind&kindRobust != 0)
}
