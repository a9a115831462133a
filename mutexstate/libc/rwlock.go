package libc

import (
	"lockspy/model"
	"lockspy/mutexstate"
)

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

// GlibcRWLock recognises both layouts of an rwlock: the one from glibc 2.25 on, and the one before.
func GlibcRWLock(w *mutexstate.Waiter) *mutexstate.Wait {
	named := w.LibcCalls("pthread_rwlock_")
	if !named && w.ShowsLibcCall() {
		return nil
	}
	state, ok := readRWLock(w)
	if !ok {
		state, ok = readOldRWLock(w)
	}
	if !ok && named {
		return w.Broken(model.RWLock, w.Addr)
	}
	if !ok {
		return nil
	}
	return rwlockWait(w, state)
}

func readRWLock(w *mutexstate.Waiter) (rwlockState, bool) {
	// The object is 8-aligned, which tells the writers' futex from the others.
	offset := uint64(0)
	if w.Addr%8 == 4 {
		offset = rwlockWritersFutex
	} else if w.Val == 2 || w.Val == 3 {
		offset = rwlockPhaseFutex
	}
	b := w.Target.Read(w.Addr-offset, rwlockSize)
	if b == nil || w.Command() != mutexstate.OpWaitBitset || offset == 0 && w.Val&readersHeldBack == 0 || offset == rwlockWritersFutex && w.Val != 3 ||
		b.U64(16) != 0 || b.U32(rwlockPhaseFutex) > 3 || b.U32(rwlockWritersFutex) > 3 || b.U32(0) == 0 || !plausibleRWLock(w, b) {
		return rwlockState{}, false
	}
	state := rwlockState{addr: w.Addr - offset, writer: b.U32(rwlockWriter), reading: offset == 0 || offset == rwlockPhaseFutex && w.Val == 3}
	if b.U32(0)&writePhase == 0 { // in a write phase the count is of readers that wait
		state.readers = b.U32(0) >> rwlockReaderShift
	}
	return state, true
}

func readOldRWLock(w *mutexstate.Waiter) (rwlockState, bool) {
	side := w.Addr % 8 // 0 for readers, 4 for writers
	addr := w.Addr - side - oldRWLockReadersFutex
	b := w.Target.Read(addr, rwlockSize)
	if b == nil || b.U32(0) > 2 || b.U32(oldRWLockQueued+int(side))-1 >= mutexstate.MaxTID || !plausibleRWLock(w, b) {
		return rwlockState{}, false
	}
	state := rwlockState{addr: addr, writer: b.U32(rwlockWriter), readers: b.U32(oldRWLockReaders), reading: side == 0}
	return state, (state.writer == 0) != (state.readers == 0)
}

func plausibleRWLock(w *mutexstate.Waiter, b mutexstate.Block) bool {
	return b.U32(rwlockWriter) <= mutexstate.MaxTID && b.U32(rwlockPreference) <= 2 && (b.U32(rwlockShared) == 0) == w.Private()
}

func rwlockWait(w *mutexstate.Waiter, state rwlockState) *mutexstate.Wait {
	if state.writer == 0 {
		return w.ReadHeld(state.addr, rwlockSize, state.readers).As(state.reading, true)
	}
	wait := w.OwnedBy(w.Object(model.RWLock, state.addr, rwlockSize), state.writer, "writer field", state.addr+rwlockWriter)
	wait.Detail = "write-locked"
	return wait.As(state.reading, false)
}

// MuslRWLock recognises a count of readers, or all ones for a writer; then its waiters, and a shared flag.
func MuslRWLock(w *mutexstate.Waiter) *mutexstate.Wait {
	const writeLocked = 0x7fffffff
	b := w.Target.Read(w.Addr, 12)
	if b == nil || w.Val&mutexstate.WaitersBit == 0 || w.Addr%8 != 0 || b.U32(4)-1 >= mutexstate.MaxTID || (b.U32(8) == 0) != w.Private() {
		return brokenIn(w, model.RWLock, w.Addr, "pthread_rwlock_")
	}
	switch holders := b.U32(0) &^ mutexstate.WaitersBit; {
	case holders == writeLocked: // readers and writers wait alike
		return w.WriteHeld(w.Addr, rwlockSize)
	case holders > mutexstate.MaxTID:
		return brokenIn(w, model.RWLock, w.Addr, "pthread_rwlock_")
	default:
		return rwlockWait(w, rwlockState{addr: w.Addr, readers: holders})
	}
}
