package mutexstate

import (
	"golang.org/x/sys/unix"

	"lockspy/model"
	"lockspy/snapshot"
)

// endedByAnyone completes a wait that points at no one thread.
func (w *waiter) endedByAnyone(wait *Wait) *Wait {
	need := model.Need{Anyone: true, Open: w.sharesMemory()}
	switch m := w.sharedMapping(); {
	case m == nil:
	case w.kernel == nil || !m.IsAnonymous():
		need.Open = true // memory with a name can be opened by a process that has yet to start
	case w.effort == Quick:
		wait.Partial = true
	default:
		mappers := w.kernel.Mappers(m)
		for _, pid := range mappers.Found {
			need.Holders = append(need.Holders, model.Holder{PID: pid, Vague: true})
		}
		need.Open, wait.Doubt = need.Open || mappers.Hidden == snapshot.ChildOrSibling, searchDoubt(mappers)
	}
	wait.Needs = []model.Need{need}
	return wait
}

// awaitingSignal completes a wait for a wake-up, which a signal handler can give too.
func (w *waiter) awaitingSignal(wait *Wait) *Wait {
	if w.CatchesSignals() {
		return wait
	}
	w.endedByAnyone(wait)
	switch {
	case !w.mayBeLauncher():
	case w.effort == Quick:
		wait.Partial = true
	default:
		for _, child := range w.kernel.Children(w.PID) {
			wait.Needs[0].Holders = append(wait.Needs[0].Holders, model.Holder{PID: child.PID, Vague: true})
		}
	}
	return wait
}

// mayBeLauncher reports whether this may be the wait in which a program sits out its children's
// work until Ctrl-C. That is its only thread's, or in Python the main thread's.
func (w *waiter) mayBeLauncher() bool {
	leader := w.Thread(w.PID)
	return w.kernel != nil && w.sharedMapping() == nil && leader != nil && w.waitsHere(leader) && (len(w.Threads) == 1 || w.Caught&signalBit(unix.SIGINT) != 0)
}

// wasWoken reports whether a suspended thread's futex word has changed, so that it will
// not sleep again. Where the lock records a holder, that decides instead.
func (w *waiter) wasWoken(wait *Wait) bool {
	if !w.suspended() || !wait.Ownerless && (len(wait.Needs) == 0 || !wait.Needs[0].Anyone) {
		return false
	}
	word, ok := snapshot.Uint32(w.Memory, w.addr)
	return !ok || word != w.val
}

func signalBit(signal unix.Signal) uint64 { return 1 << (signal - 1) }

// CatchesSignals reports whether the program has a handler that could bring it work.
// Handlers for crashes, and those that libc or a runtime installs for itself, could not.
func (t *Target) CatchesSignals() bool {
	const firstOfLibc = 32
	caught := t.Caught
	for _, own := range []unix.Signal{
		unix.SIGILL, unix.SIGTRAP, unix.SIGABRT, unix.SIGBUS, unix.SIGFPE, unix.SIGSEGV, unix.SIGSYS,
		unix.SIGPIPE, unix.SIGXFSZ, firstOfLibc, firstOfLibc + 1,
	} {
		caught &^= signalBit(own)
	}
	if t.libc().flavour == musl {
		caught &^= signalBit(firstOfLibc + 2)
	}
	return caught != 0 && (caught != signalBit(unix.SIGINT) || !t.isPython() || t.ownsSIGINT())
}

// catchesAlarm reports whether a blocking call may have been given a time limit with alarm(2).
// Go's runtime catches every signal, and restarts the call.
func (t *Target) catchesAlarm() bool { return t.Caught&signalBit(unix.SIGALRM) != 0 && !t.isGo() }
