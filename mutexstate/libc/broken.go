package libc

import (
	"lockspy/model"
	"lockspy/mutexstate"
)

// brokenIn is the answer when the bytes at addr are no object of a kind. If the thread is
// in one of that kind's functions the object is broken, and otherwise it is something else.
func brokenIn(w *mutexstate.Waiter, kind model.Kind, addr uint64, functions ...string) *mutexstate.Wait {
	if !w.LibcCalls(functions...) {
		return nil
	}
	return w.Broken(kind, addr)
}
