package mutexstate

import (
	"strings"

	"lockspy/model"
	"lockspy/snapshot"
)

// Futex is a futex call that waits.
type Futex struct {
	Addr    uint64
	Op, Val uint32
	Timed   bool
}

// Parts of a futex operation.
const (
	OpWait          = 0
	OpLockPI        = 6
	OpWaitBitset    = 9
	OpWaitRequeuePI = 11
	OpLockPI2       = 13
	OpPrivate       = 0x80
	OpRealtime      = 0x100
)

// Parts of a futex word that holds a TID.
const (
	TIDMask      = 0x3fffffff
	OwnerDiedBit = 0x40000000
	WaitersBit   = 0x80000000
	MaxTID       = snapshot.MaxTID
)

// Command returns the operation without its flags.
func (f Futex) Command() uint32 { return f.Op &^ (OpPrivate | OpRealtime) }

// Private reports whether only threads of this process can wake the waiter.
func (f Futex) Private() bool { return f.Op&OpPrivate != 0 }

// LocksPI reports whether the call takes a priority-inherit lock.
func (f Futex) LocksPI() bool { return f.Command() == OpLockPI || f.Command() == OpLockPI2 }

// readFutexCall reports whether the thread is in a futex wait, and notes its arguments.
func (w *Waiter) readFutexCall() bool {
	call := w.Thread.Call
	f := Futex{Addr: call.Args[0], Op: uint32(call.Args[1]), Val: uint32(call.Args[2]), Timed: call.Args[3] != 0}
	if f.LocksPI() {
		f.Val = 0 // not an argument of these
	} else if c := f.Command(); c != OpWait && c != OpWaitBitset && c != OpWaitRequeuePI {
		return false
	}
	if call.Name == "futex" || call.Name == "restart_syscall" && f.Timed && w.restartsFutex(f) {
		w.Futex = f
		return true
	}
	return false
}

// wasHandedLock reports whether the kernel has given the thread the priority-inherit lock that it
// asked for, so that it is on its way out. The kernel never lets a thread wait for its own.
func (w *Waiter) wasHandedLock() bool {
	if !w.LocksPI() {
		return false
	}
	word, _ := snapshot.Uint32(w.Target.Memory, w.Addr)
	return int(word&TIDMask) == w.Thread.InnerTID
}

// restartsFutex tells a timed futex wait from the sleeps and polls that, once they have
// been interrupted, go by the same call number.
func (w *Waiter) restartsFutex(f Futex) bool {
	if strings.Contains(w.Thread.Wchan, "futex") {
		return true
	}
	word, readable := snapshot.Uint32(w.Target.Memory, f.Addr)
	if !readable || f.Addr%4 != 0 || strings.Contains(w.Thread.Wchan, "poll") || w.LibcCalls("sleep", "poll") {
		return false
	}
	return f.Op != OpWait || word == f.Val // a sleep's arguments can look like a plain futex wait
}

// PlainFutex is any futex wait that nothing more is known of.
func PlainFutex(w *Waiter) *Wait {
	wait := w.Object(model.Futex, w.Addr, 4)
	switch {
	case w.LocksPI(): // the kernel's own protocol: the word is the holder's TID
		if word, ok := snapshot.Uint32(w.Target.Memory, w.Addr); ok && word&TIDMask != 0 {
			wait = w.Object(model.Mutex, w.Addr, 4)
			wait.Detail = "priority-inherit"
			return w.OwnedBy(wait, word&TIDMask, "lock word", w.Addr)
		}
		return wait
	case w.CalledThrough("_M_futex_wait_until"):
		wait.Detail = "a std::future"
		wait.Fault = model.BrokenPromise
	case w.CalledThrough("__atomic_wait", "__platform_wait"):
		wait.Detail = "an atomic wait"
	}
	// From Linux 6.7 an io_uring request can wake a futex, with no thread of the process running.
	if w.AwaitingSignal(wait); len(wait.Needs) > 0 && w.Effort == Confirming && w.Kernel.HasPendingIO(w.Target.PID) {
		wait.Needs[0].Open, wait.Doubt = true, model.Note{Kind: model.HasPendingIO, Number: w.Target.PID}
	}
	return wait
}
