package libc

import (
	"lockspy/model"
	"lockspy/mutexstate"
	"lockspy/snapshot"
)

// GlibcOnce recognises the in-progress bit of a pthread_once_t. The bits above count forks.
func GlibcOnce(w *mutexstate.Waiter) *mutexstate.Wait {
	word, _ := snapshot.Uint32(w.Target.Memory, w.Addr)
	if w.Op != mutexstate.OpPrivate || w.Timed || w.Val&3 != 1 || word != w.Val || w.OnOwnStack() {
		return nil
	}
	return w.Ownerless(model.Once, w.Addr, 4)
}

// MuslOnce recognises the state "in progress, with waiters".
func MuslOnce(w *mutexstate.Waiter) *mutexstate.Wait {
	if w.Val != 3 || w.Timed {
		return nil
	}
	return w.Ownerless(model.Once, w.Addr, 4)
}
