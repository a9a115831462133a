package mutexstate

import "lockspy/model"

// pthread_rwlock_t of glibc. In every version it records the writer, and only counts readers.
const (
	rwlockSize, rwlockWriter, rwlockShared, rwlockPreference = 56, 24, 28, 48

	// From 2.25: the state comes first, and there are futexes for the phase and for writers.
	rwlockPhaseFutex, rwlockWritersFutex           = 8, 12
	writePhase, readersHeldBack, rwlockReaderShift = 1, 4, 3

	// Before 2.25: a lock of its own, the count of readers, and then two wake-up counters.
	oldRWLockReaders, oldRWLockReadersFutex, oldRWLockQueued = 4, 8, 16
)

// rwlockState is how a waiter found an rwlock.
type rwlockState struct {
	addr            uint64
	writer, readers uint32
	reading         bool
}

func glibcRWLock(w *waiter) *Wait {
	named := w.libcCalls("pthread_rwlock_")
	if !named && w.showsLibcCall() {
		return nil
	}
	state, ok := w.readRWLock()
	if !ok {
		state, ok = w.readOldRWLock()
	}
	if !ok && named {
		return w.endedByAnyone(w.object(model.RWLock, w.addr, 0))
	}
	if !ok {
		return nil
	}
	return w.rwlockWait(state, rwlockSize)
}

func (w *waiter) readRWLock() (rwlockState, bool) {
	// The object is 8-aligned, which tells the writers' futex from the others.
	offset := uint64(0)
	if w.addr%8 == 4 {
		offset = rwlockWritersFutex
	} else if w.val == 2 || w.val == 3 {
		offset = rwlockPhaseFutex
	}
	b := w.read(w.addr-offset, rwlockSize)
	if b == nil || w.command() != opWaitBitset || offset == 0 && w.val&readersHeldBack == 0 || offset == rwlockWritersFutex && w.val != 3 ||
		b.u64(16) != 0 || b.u32(rwlockPhaseFutex) > 3 || b.u32(rwlockWritersFutex) > 3 || b.u32(0) == 0 || !w.plausibleRWLock(b) {
		return rwlockState{}, false
	}
	state := rwlockState{addr: w.addr - offset, writer: b.u32(rwlockWriter), reading: offset == 0 || offset == rwlockPhaseFutex && w.val == 3}
	if b.u32(0)&writePhase == 0 { // in a write phase the count is of readers that wait
		state.readers = b.u32(0) >> rwlockReaderShift
	}
	return state, true
}

func (w *waiter) readOldRWLock() (rwlockState, bool) {
	side := w.addr % 8 // 0 for readers, 4 for writers
	addr := w.addr - side - oldRWLockReadersFutex
	b := w.read(addr, rwlockSize)
	if b == nil || b.u32(0) > 2 || b.u32(oldRWLockQueued+int(side))-1 >= maxTID || !w.plausibleRWLock(b) {
		return rwlockState{}, false
	}
	state := rwlockState{addr: addr, writer: b.u32(rwlockWriter), readers: b.u32(oldRWLockReaders), reading: side == 0}
	return state, (state.writer == 0) != (state.readers == 0)
}

func (w *waiter) plausibleRWLock(b block) bool {
	return b.u32(rwlockWriter) <= maxTID && b.u32(rwlockPreference) <= 2 && (b.u32(rwlockShared) == 0) == w.private()
}

func (w *waiter) rwlockWait(state rwlockState, size uint64) *Wait {
	var wait *Wait
	switch {
	case state.writer != 0:
		wait = w.ownedBy(w.object(model.RWLock, state.addr, size), state.writer, "writer field", state.addr+rwlockWriter)
		wait.Detail = "write-locked"
	case state.readers != 0:
		wait = w.readHeld(state.addr, size, state.readers)
	default: // between two holders
		wait = w.endedByAnyone(w.object(model.RWLock, state.addr, size))
	}
	return wait.as(state.reading, state.writer == 0)
}

func (w *waiter) readHeld(addr, size uint64, readers uint32) *Wait {
	wait := w.ownerless(model.RWLock, addr, size)
	wait.Detail = model.Count(int(readers), "reader")
	return wait
}

func (w *waiter) writeHeld(addr, size uint64) *Wait {
	wait := w.ownerless(model.RWLock, addr, size)
	wait.Detail = "write-locked"
	return wait
}

// as sets the mode of a wait for an rwlock. A reader waits for a lock that readers hold
// only because the lock prefers a writer that is waiting.
func (w *Wait) as(reading, readersHold bool) *Wait {
	w.Mode, w.HeldBack = mode(!reading), reading && readersHold
	return w
}

// findWritersAhead names the writer that each held-back reader waits behind.
func (d *Decoder) findWritersAhead(waits []*Wait) {
	writers := map[*Resource]int{}
	for i, wait := range waits {
		// Readers pass once the last writer gives up, so it is one without a timeout that counts.
		if wait.IsEndless() && wait.Kind == model.RWLock && wait.Mode == model.Writing && writers[wait.Resource] == 0 {
			writers[wait.Resource] = d.Threads[i].TID
		}
	}
	for _, wait := range waits {
		if wait != nil && wait.HeldBack {
			wait.Behind = writers[wait.Resource]
		}
	}
}

// musl's rwlock is a count of readers, or all ones for a writer; then its waiters, and a shared flag.
func muslRWLock(w *waiter) *Wait {
	const writeLocked = 0x7fffffff
	b := w.read(w.addr, 12)
	if b == nil || w.val&waitersBit == 0 || w.addr%8 != 0 || b.u32(4)-1 >= maxTID || (b.u32(8) == 0) != w.private() {
		return nil
	}
	switch holders := b.u32(0) &^ waitersBit; {
	case holders == writeLocked: // readers and writers wait alike
		return w.writeHeld(w.addr, rwlockSize)
	case holders > maxTID:
		return nil
	default:
		return w.rwlockWait(rwlockState{addr: w.addr, readers: holders}, rwlockSize)
	}
}
