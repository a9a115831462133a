package library

import (
	"cmp"
	"fmt"

	"lockspy/model"
	"lockspy/mutexstate"
)

// LibstdcxxGuard recognises libstdc++'s guard, whose bytes 1 and 2 say "in progress" and "awaited".
func LibstdcxxGuard(w *mutexstate.Waiter) *mutexstate.Wait {
	if w.Op != mutexstate.OpWait || w.Val != 0x10100 || w.Timed {
		return nil
	}
	return w.Ownerless(model.Once, w.Addr, 8)
}

// LibcxxGuard refines a decoder of condition variables. It recognises libc++abi's guard, for which threads
// wait on one global condition variable. Its byte 1 says "in progress and awaited",
// and the initialiser's TID follows at 4.
func LibcxxGuard(condvar mutexstate.Decoder) mutexstate.Decoder {
	return func(w *mutexstate.Waiter) *mutexstate.Wait {
		wait := condvar(w)
		if wait == nil {
			return nil
		}
		return cmp.Or(awaitedGuard(w), wait)
	}
}

func awaitedGuard(w *mutexstate.Waiter) *mutexstate.Wait {
	if w.Timed || !w.CalledThrough("__cxa_guard_acquire") {
		return nil
	}
	for _, addr := range w.NearbyWords() {
		if b := w.Target.Read(addr, 8); b != nil && b.U32(0) == 6<<8 && w.ByInnerTID(int(b.U32(4))) != nil {
			wait := w.Object(model.Once, addr, 8)
			holder := model.Holder{PID: w.Target.PID, TID: w.ByInnerTID(int(b.U32(4))).TID, Source: fmt.Sprintf("guard at %#x = %d", addr+4, b.U32(4))}
			wait.Guessed, wait.Needs = true, mutexstate.HeldBy(holder)
			return wait
		}
	}
	return nil
}
