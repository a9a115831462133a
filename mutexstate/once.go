package mutexstate

import (
	"fmt"

	"lockspy/model"
	"lockspy/snapshot"
)

// glibcOnce recognises the in-progress bit of a pthread_once_t. The bits above count forks.
func glibcOnce(w *waiter) *Wait {
	word, _ := snapshot.Uint32(w.Memory, w.addr)
	if w.op != opPrivate || w.timed || w.val&3 != 1 || word != w.val || w.onOwnStack() {
		return nil
	}
	return w.ownerless(model.Once, w.addr, 4)
}

// muslOnce recognises the state "in progress, with waiters".
func muslOnce(w *waiter) *Wait {
	if w.val != 3 || w.timed {
		return nil
	}
	return w.ownerless(model.Once, w.addr, 4)
}

// staticGuard recognises libstdc++'s guard, whose bytes 1 and 2 say "in progress" and "awaited".
func staticGuard(w *waiter) *Wait {
	if w.op != opWait || w.val != 0x10100 || w.timed {
		return nil
	}
	return w.ownerless(model.Once, w.addr, 8)
}

// recordingGuard recognises libc++abi's guard, for which threads wait on one global condition
// variable. Its byte 1 says "in progress and awaited", and the initialiser's TID follows at 4.
func (w *waiter) recordingGuard() *Wait {
	if w.timed || !w.calledThrough("__cxa_guard_acquire") {
		return nil
	}
	for _, addr := range w.nearbyWords() {
		if b := w.read(addr, 8); b != nil && b.u32(0) == 6<<8 && w.byInner[int(b.u32(4))] != nil {
			wait := w.object(model.Once, addr, 8)
			holder := model.Holder{PID: w.PID, TID: w.byInner[int(b.u32(4))].TID, Source: fmt.Sprintf("guard at %#x = %d", addr+4, b.u32(4))}
			wait.Guessed, wait.Needs = true, heldBy(holder)
			return wait
		}
	}
	return nil
}
