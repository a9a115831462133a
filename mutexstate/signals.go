package mutexstate

import (
	"math/bits"

	"golang.org/x/sys/unix"

	"lockspy/snapshot"
)

func signalBit(signal unix.Signal) uint64 { return 1 << (signal - 1) }

// InHandler reports whether a thread is inside a signal handler.
func (t *Target) InHandler(thread *snapshot.Thread) bool {
	return t.Stack(thread).InHandler
}

// CatchesSignals reports whether the program has a handler that could bring it work.
// Handlers for crashes, and those that libc or a runtime installs for itself, could not.
func (t *Target) CatchesSignals() bool { return t.catchesAny(t.Caught) }

// CatchesRoutineSignals is CatchesSignals without the signals that ask a program to end.
func (t *Target) CatchesRoutineSignals() bool {
	return t.catchesAny(t.Caught &^ (signalBit(unix.SIGTERM) | signalBit(unix.SIGINT) | signalBit(unix.SIGQUIT)))
}

func (t *Target) catchesAny(caught uint64) bool {
	const firstOfLibc = 32
	for _, own := range []unix.Signal{
		unix.SIGILL, unix.SIGTRAP, unix.SIGABRT, unix.SIGBUS, unix.SIGFPE, unix.SIGSEGV, unix.SIGSYS,
		unix.SIGPIPE, unix.SIGXFSZ, firstOfLibc, firstOfLibc + 1,
	} {
		caught &^= signalBit(own)
	}
	if t.Libc().Flavour == Musl {
		caught &^= signalBit(firstOfLibc + 2)
	}
	// High signals go first, because to tell whose SIGINT is takes a search of Python's memory.
	for caught != 0 {
		signal := unix.Signal(bits.Len64(caught))
		if t.catches(signal) {
			return true
		}
		caught &^= signalBit(signal)
	}
	return false
}

// AllowForAlarm marks a blocking call as timed if it may have been given a limit with alarm(2).
// Whether one is set is asked only about a thread that seems hung.
func (w *Waiter) AllowForAlarm(wait *Wait) {
	wait.Alarm = w.Target.catches(unix.SIGALRM) && (w.Effort != Confirming || w.Kernel.MayGetAlarm(w.Target.PID, w.Thread.TID))
	wait.Timed = wait.Alarm
}

func (t *Target) catches(signal unix.Signal) bool {
	return t.Caught&signalBit(signal) != 0 && (t.RuntimeOwns == nil || !t.RuntimeOwns(signal))
}
