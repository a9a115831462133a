package library

import (
	"lockspy/model"
	"lockspy/mutexstate"
	"lockspy/snapshot"
)

// Rust recognises the futex waits of Rust's standard library, from 1.62. None records a
// holder. Their operation, a private bitset wait on the monotonic clock, is one that libc
// uses only with a timeout. The names are matched as both manglings spell them.
func Rust(w *mutexstate.Waiter) *mutexstate.Wait {
	if w.Op != mutexstate.OpWaitBitset|mutexstate.OpPrivate || w.Timed && w.Target.OriginOf(w.Thread.Regs.PC) != mutexstate.OtherCode {
		return nil
	}
	switch caller := syscallCaller(w); {
	case mutexstate.Contains(caller, "read_contended"):
		return rustRWLock(w, w.Addr, true)
	case mutexstate.Contains(caller, "write_contended"):
		return rustRWLock(w, w.Addr-4, false)
	case mutexstate.Contains(caller, "lock_contended"), caller == "" && waitsForConstantTwo(w):
		return w.Ownerless(model.Mutex, w.Addr, 0)
	case mutexstate.Contains(caller, "4Once4call", "4Once4wait"):
		return w.Ownerless(model.Once, w.Addr, 0)
	case mutexstate.Contains(caller, "7Condvar", "7Barrier"):
		return w.AwaitingSignal(w.Object(model.Condvar, w.Addr, 4))
	case w.Val == ^uint32(0):
		wait := w.AwaitingSignal(w.Object(model.Futex, w.Addr, 4))
		wait.Name = "a channel or thread::park"
		return wait
	default:
		return mutexstate.PlainFutex(w)
	}
}

// rustRWLock reads the state: in the low 30 bits the readers, or all ones for a writer.
func rustRWLock(w *mutexstate.Waiter, addr uint64, reading bool) *mutexstate.Wait {
	const holdersMask = 1<<30 - 1
	state, ok := snapshot.Uint32(w.Target.Memory, addr)
	if !ok {
		return w.Broken(model.RWLock, addr)
	}
	if holders := state & holdersMask; holders != holdersMask {
		return w.ReadHeld(addr, 0, holders).As(reading, true)
	}
	return w.WriteHeld(addr, 0).As(reading, false)
}
