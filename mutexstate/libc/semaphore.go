package libc

import (
	"lockspy/model"
	"lockspy/mutexstate"
)

const semaphoreSize = 32

// GlibcSemaphore recognises a value of 0 with a count of waiters and a flag for sharing. The count
// is second from glibc 2.21, where the flag is 0 for a private one, and before that it is third.
func GlibcSemaphore(w *mutexstate.Waiter) *mutexstate.Wait {
	if w.Val != 0 || w.LocksPI() {
		return nil
	}
	b := w.Target.Read(w.Addr, 12)
	if b == nil {
		return brokenIn(w, model.Semaphore, w.Addr, "sem_wait", "sem_timedwait")
	}
	counted := func(waiters, flag uint32) bool {
		return waiters-1 < mutexstate.MaxTID && flag&^mutexstate.OpPrivate == 0
	}
	// Of a shared glibc's public functions, only these leave no name on the stack.
	if w.Addr%8 == 0 && (counted(b.U32(4), b.U32(8)) || counted(b.U32(8), b.U32(4))) || w.LibcCalls("sem_wait", "sem_timedwait") {
		return w.AwaitingSignal(w.Object(model.Semaphore, w.Addr, semaphoreSize))
	}
	return nil
}

// MuslSemaphore recognises a value of -1, or the top bit from 1.2.4; then the waiters, and a flag
// that is set for a private one. That flag tells it from an rwlock, whose flag is set for a shared one.
func MuslSemaphore(w *mutexstate.Waiter) *mutexstate.Wait {
	if w.Val != ^uint32(0) && w.Val != mutexstate.WaitersBit {
		return nil
	}
	if b := w.Target.Read(w.Addr, 12); b == nil || b.U32(4)-1 >= mutexstate.MaxTID || b.U32(8) != w.Op&mutexstate.OpPrivate {
		return brokenIn(w, model.Semaphore, w.Addr, "sem_timedwait")
	}
	return w.AwaitingSignal(w.Object(model.Semaphore, w.Addr, semaphoreSize))
}
