package mutexstate

import (
	"slices"

	"lockspy/model"
)

const condvarSize = 48

var condvarFunctions = []string{"pthread_cond_wait", "pthread_cond_timedwait", "pthread_cond_clockwait"}

// glibcCondvar finds the object by evidence, because distributions have changed its layout
// within one version. The futex is at 4 before 2.25, at 40 or 44 up to 2.40, and at 32 or 36 since.
func glibcCondvar(w *waiter) *Wait {
	named := w.libcCalls(condvarFunctions...)
	if w.libcCalls("pthread_cond_destroy") {
		wait := w.endedByAnyone(w.object(model.Condvar, w.addr, 0))
		wait.Detail = "being destroyed"
		wait.Fault = model.DestroyedInUse
		return wait
	}
	if !named && w.showsLibcCall() || w.locksPI() {
		return nil
	}
	addr, found := w.condvarOnStack()
	if !found {
		addr, found = w.oldCondvar()
	}
	switch {
	case found:
		return w.condvarWait(addr)
	case named:
		return w.condvarWait(w.addr)
	default:
		return nil
	}
}

// condvarOnStack finds the record that a waiter keeps for cancellation from 2.25 on: the
// condition variable's address, and then its mutex's.
func (w *waiter) condvarOnStack() (addr uint64, found bool) {
	sp := w.stackPointer(w.thread)
	words := w.stackWords(w.thread, sp, sp+384)
	for i := 0; i+1 < len(words); i++ {
		offset := w.addr&^7 - words[i]
		if offset != 32 && offset != 40 {
			continue
		}
		// The count of waiters, shifted by 3, comes just before the futexes.
		cond, mutex := w.read(words[i], condvarSize), w.read(words[i+1], 20)
		if cond != nil && mutex != nil && mutex.u32(mutexKind)&^kindBits == 0 && cond.u32(int(offset)-4)>>3-1 < maxTID {
			return words[i], true
		}
	}
	return 0, false
}

// oldCondvar recognises the layout before 2.25, which counts waiters at 40 and points to the mutex at 32.
func (w *waiter) oldCondvar() (addr uint64, found bool) {
	addr = w.addr - 4
	b := w.read(addr, condvarSize)
	if b == nil || addr%8 != 0 || b.u32(0) > 2 || b.u64(8) == 0 || b.u32(40)>>1-1 >= maxTID {
		return 0, false
	}
	return addr, b.u64(32) == ^uint64(0) || w.Mappings.At(b.u64(32)) != nil
}

// muslCondvar recognises a waiter's node, which is on its own stack: two links, a state, and the futex.
func muslCondvar(w *waiter) *Wait {
	const futexInNode, listHead = 20, 8
	if w.val != 2 || !w.onOwnStack() {
		return nil
	}
	head := w.addr - futexInNode
	for range len(w.Threads) {
		previous := w.pointer(head)
		if previous == 0 {
			break
		}
		head = previous
	}
	words := w.nearbyWords()
	if i := slices.IndexFunc(words, func(p uint64) bool { return w.pointer(p+listHead) == head && p-w.stackPointer(w.thread) > 512 }); i >= 0 {
		return w.condvarWait(words[i])
	}
	wait := w.condvarWait(w.addr)
	wait.Name = "a condition variable"
	return wait
}

// condvarWait completes a condition wait, unless the condition variable is a runtime's means to a lock.
func (w *waiter) condvarWait(addr uint64) *Wait {
	if wait := w.pythonGIL(addr); wait != nil {
		return wait
	}
	if wait := w.recordingGuard(); wait != nil {
		return wait
	}
	return w.awaitingSignal(w.object(model.Condvar, addr, condvarSize))
}
