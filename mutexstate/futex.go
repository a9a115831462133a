package mutexstate

import (
	"strings"

	"golang.org/x/sys/unix"

	"lockspy/model"
	"lockspy/snapshot"
)

// futex is a futex call that waits.
type futex struct {
	addr    uint64
	op, val uint32
	timed   bool
}

// Parts of a futex operation.
const (
	opWait          = 0
	opLockPI        = 6
	opWaitBitset    = 9
	opWaitRequeuePI = 11
	opLockPI2       = 13
	opPrivate       = 0x80
	opRealtime      = 0x100
)

// Parts of a futex word that holds a TID.
const (
	tidMask      = 0x3fffffff
	ownerDiedBit = 0x40000000
	waitersBit   = 0x80000000
	maxTID       = snapshot.MaxTID
)

func (f futex) command() uint32 { return f.op &^ (opPrivate | opRealtime) }
func (f futex) private() bool   { return f.op&opPrivate != 0 }
func (f futex) locksPI() bool   { return f.command() == opLockPI || f.command() == opLockPI2 }

// readFutexCall reports whether the thread is in a futex wait, and notes its arguments.
func (w *waiter) readFutexCall() bool {
	call := w.thread.Call
	f := futex{addr: call.Args[0], op: uint32(call.Args[1]), val: uint32(call.Args[2]), timed: call.Args[3] != 0}
	if f.locksPI() {
		f.val = 0 // not an argument of these
	} else if c := f.command(); c != opWait && c != opWaitBitset && c != opWaitRequeuePI {
		return false
	}
	if call.Name == "futex" || call.Name == "restart_syscall" && f.timed && w.restartsFutex(f) {
		w.futex = f
		return true
	}
	return false
}

// wasHandedLock reports whether the kernel has given the thread the priority-inherit lock that it
// asked for, so that it is on its way out. The kernel never lets a thread wait for its own.
func (w *waiter) wasHandedLock() bool {
	if !w.locksPI() {
		return false
	}
	word, _ := snapshot.Uint32(w.Memory, w.addr)
	return int(word&tidMask) == w.thread.InnerTID
}

// restartsFutex tells a timed futex wait from the sleeps and polls that, once they have
// been interrupted, go by the same call number.
func (w *waiter) restartsFutex(f futex) bool {
	if strings.Contains(w.thread.Wchan, "futex") {
		return true
	}
	word, readable := snapshot.Uint32(w.Memory, f.addr)
	if !readable || f.addr%4 != 0 || strings.Contains(w.thread.Wchan, "poll") || w.libcCalls("sleep", "poll") {
		return false
	}
	return f.op != opWait || word == f.val // a null second argument proves little
}

// waitBeneathSignal returns the wait that a dumped thread was in when the fatal signal
// came: a watchdog's SIGABRT often runs a handler, in which the thread is then caught.
func (d *Decoder) waitBeneathSignal(t *snapshot.Thread) *Wait {
	if t.Signal == 0 {
		return nil
	}
	for i, frame := range d.Stack(t).Frames {
		if !frame.Signal {
			continue
		}
		before := snapshot.Thread{TID: t.TID, InnerTID: t.InnerTID, State: snapshot.Sleeping, Regs: d.unwinder.RegistersAt(t, i+1)}
		for _, call := range d.interruptedCalls(&before.Regs) {
			attempt := before
			attempt.Call = call
			if wait := d.Wait(&attempt); wait != nil {
				return wait
			}
		}
	}
	return nil
}

// interruptedCalls returns the calls that registers saved for a signal handler may have been in.
func (d *Decoder) interruptedCalls(regs *snapshot.Registers) []*snapshot.Call {
	module := d.Space.Module(regs.PC)
	if module == nil {
		return nil
	}
	if call := d.Arch.CallAt(regs, module); call != nil {
		return []*snapshot.Call{call}
	}
	// The call was made to fail. Its result has replaced the number on x86-64, and the first argument on arm64.
	rewound := *regs
	rewound.PC -= uint64(len(d.Arch.CallOpcode))
	call := d.Arch.CallAt(&rewound, module)
	if result, _ := regs.Get(0); call == nil || -int64(result) != int64(unix.EINTR) {
		return nil
	}
	addresses := call.Args[:1]
	if d.Arch == snapshot.ARM64 {
		addresses = knownRegisters(*regs, append([]int{4, 5, 6, 7}, d.Arch.CalleeSaved...))
	}
	var calls []*snapshot.Call
	for _, addr := range addresses {
		if word, ok := snapshot.Uint32(d.Memory, addr); ok && addr%4 == 0 && word == uint32(call.Args[2]) && (call.Name == "futex" || d.Arch == snapshot.AMD64) {
			asFutex := snapshot.Call{Name: "futex", Args: call.Args}
			asFutex.Args[0] = addr
			calls = append(calls, &asFutex)
		}
	}
	return calls
}

// plainFutex is any futex wait that nothing more is known of.
func plainFutex(w *waiter) *Wait {
	wait := w.object(model.Futex, w.addr, 4)
	switch {
	case w.locksPI(): // the kernel's own protocol: the word is the holder's TID
		if word, ok := snapshot.Uint32(w.Memory, w.addr); ok && word&tidMask != 0 {
			wait = w.object(model.Mutex, w.addr, 4)
			wait.Detail = "priority-inherit"
			return w.ownedBy(wait, word&tidMask, "lock word", w.addr)
		}
		return wait
	case w.calledThrough("_M_futex_wait_until"):
		wait.Detail = "a std::future"
		wait.Fault = model.BrokenPromise
	case w.calledThrough("__atomic_wait", "__platform_wait"):
		wait.Detail = "an atomic wait"
	}
	return w.awaitingSignal(wait)
}
