package mutexstate

import (
	"lockspy/model"
	"lockspy/snapshot"
)

// rustWait recognises the futex waits of Rust's standard library, from 1.62. None records a
// holder. Their operation, a private bitset wait on the monotonic clock, is one that libc
// uses only with a timeout. The names are matched as both manglings spell them.
func rustWait(w *waiter) *Wait {
	if w.op != opWaitBitset|opPrivate || w.timed && w.originOf(w.thread.Regs.PC) != otherCode {
		return nil
	}
	switch caller := w.syscallCaller(); {
	case contains(caller, "read_contended"):
		return w.rustRWLock(w.addr, true)
	case contains(caller, "write_contended"):
		return w.rustRWLock(w.addr-4, false)
	case contains(caller, "lock_contended"), caller == "" && w.waitsForConstantTwo():
		return w.ownerless(model.Mutex, w.addr, 0)
	case contains(caller, "4Once4call", "4Once4wait"):
		return w.ownerless(model.Once, w.addr, 0)
	case contains(caller, "7Condvar", "7Barrier"):
		return w.awaitingSignal(w.object(model.Condvar, w.addr, 4))
	case w.val == ^uint32(0):
		wait := w.awaitingSignal(w.object(model.Futex, w.addr, 4))
		wait.Name = "a channel or thread::park"
		return wait
	default:
		return plainFutex(w)
	}
}

// rustRWLock reads the state: in the low 30 bits the readers, or all ones for a writer.
func (w *waiter) rustRWLock(addr uint64, reading bool) *Wait {
	const holdersMask = 1<<30 - 1
	state, _ := snapshot.Uint32(w.Memory, addr)
	if holders := state & holdersMask; holders != holdersMask {
		return w.rwlockWait(rwlockState{addr: addr, readers: holders, reading: reading}, 0)
	}
	return w.writeHeld(addr, 0).as(reading, false)
}

// syscallCaller returns the name of the function that called syscall(2), looking past Rust's wrapper.
func (w *waiter) syscallCaller() string {
	frames := w.frames()
	for _, frame := range frames[min(1, len(frames)):] {
		if name := w.Space.Function(frame.Address()); !contains(name, "futex_wait") {
			return name
		}
	}
	return ""
}

// waitsForConstantTwo tells a three-state lock from a counter that happens to be 2, in code
// without names: only for the lock is the 2 compiled into the call of syscall(2).
func (w *waiter) waitsForConstantTwo() bool {
	const expected = 3 // after the call's number, the word and the operation
	frames := w.frames()
	if w.val != 2 || w.timed || len(frames) < 2 {
		return false
	}
	value, isConstant := w.constantArgument(frames[1].Address(), expected)
	return isConstant && value == 2
}
