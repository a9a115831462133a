package mutexstate

import "lockspy/model"

const semaphoreSize = 32

// glibcSemaphore recognises a value of 0 with a count of waiters and a flag for sharing. The count
// is second from glibc 2.21, where the flag is 0 for a private one, and before that it is third.
func glibcSemaphore(w *waiter) *Wait {
	b := w.read(w.addr, 12)
	if b == nil || w.val != 0 || w.locksPI() {
		return nil
	}
	counted := func(waiters, flag uint32) bool { return waiters-1 < maxTID && flag&^opPrivate == 0 }
	// Of a shared glibc's public functions, only these leave no name on the stack.
	if w.addr%8 == 0 && (counted(b.u32(4), b.u32(8)) || counted(b.u32(8), b.u32(4))) || w.libcCalls("sem_wait", "sem_timedwait") {
		return w.awaitingSignal(w.object(model.Semaphore, w.addr, semaphoreSize))
	}
	return nil
}

// muslSemaphore recognises a value of -1, or the top bit from 1.2.4; then the waiters, and a flag
// that is set for a private one. That flag tells it from an rwlock, whose flag is set for a shared one.
func muslSemaphore(w *waiter) *Wait {
	b := w.read(w.addr, 12)
	if b == nil || w.val != ^uint32(0) && w.val != waitersBit || b.u32(4)-1 >= maxTID || b.u32(8) != w.op&opPrivate {
		return nil
	}
	return w.awaitingSignal(w.object(model.Semaphore, w.addr, semaphoreSize))
}
