package mutexstate

import (
	"golang.org/x/sys/unix"

	"lockspy/model"
	"lockspy/snapshot"
)

// EndedByAnyone completes a wait that any thread could end.
func (w *Waiter) EndedByAnyone(wait *Wait) *Wait {
	need := model.Need{Anyone: true, Open: w.pass.sharesMemory()}
	switch m := w.SharedMapping(); {
	case m == nil:
	case w.Kernel == nil || !m.IsAnonymous():
		need.Open = true // memory with a name can be opened by a process that has yet to start
	case w.Effort == Quick:
		wait.Partial = true
	default:
		mappers := w.Kernel.Mappers(m)
		for _, pid := range mappers.Found {
			need.Holders = append(need.Holders, model.Holder{PID: pid, Vague: true})
		}
		need.Open, wait.Doubt = need.Open || mappers.Hidden == snapshot.ChildOrSibling, SearchDoubt(mappers)
	}
	wait.Needs = []model.Need{need}
	return wait
}

// AwaitingSignal completes a wait for a wake-up, which a signal handler can give too.
func (w *Waiter) AwaitingSignal(wait *Wait) *Wait {
	catches := w.Target.CatchesSignals()
	if catches && !w.Target.Forked { // a forked child's handlers may only be inherited
		return wait
	}
	w.EndedByAnyone(wait).Needs[0].Signal = catches
	switch {
	case !w.mayBeLauncher():
	case w.Effort == Quick:
		wait.Partial = true
	default:
		for _, child := range w.Kernel.Children(w.Target.PID) {
			wait.Needs[0].Holders = append(wait.Needs[0].Holders, model.Holder{PID: child.PID, Vague: true})
		}
	}
	return wait
}

// mayBeLauncher reports whether the process may only be waiting for Ctrl-C while its children do the
// work. Then this is the wait of its only thread, or in Python of its main thread.
func (w *Waiter) mayBeLauncher() bool {
	leader := w.Target.Thread(w.Target.PID)
	return w.Kernel != nil && w.SharedMapping() == nil && leader != nil && w.waitsHere(leader) && (len(w.Target.Threads) == 1 || w.Target.Caught&signalBit(unix.SIGINT) != 0)
}

// wasWoken reports whether a suspended thread's futex word has changed, so that it will
// not sleep again. Where the lock records a holder, that decides instead.
func (w *Waiter) wasWoken(wait *Wait) bool {
	if !w.suspended() || !wait.Ownerless && (len(wait.Needs) == 0 || !wait.Needs[0].Anyone) {
		return false
	}
	word, ok := snapshot.Uint32(w.Target.Memory, w.Addr)
	return !ok || word != w.Val
}

// SearchDoubt says why a search may have missed a process that could end a wait. It is the zero Note if the search was complete.
func SearchDoubt[T any](search snapshot.Search[T]) model.Note {
	if search.Obstacle == snapshot.Unreadable && search.Hidden < snapshot.Parent {
		return model.Note{}
	}
	return model.Note{Kind: [...]model.NoteKind{
		snapshot.Unreadable: model.UnreadablePeer, snapshot.Churn: model.PeersChurn,
		snapshot.InFlight: model.EndInFlight, snapshot.MaybeInFlight: model.EndMaybeInFlight,
		snapshot.RegisteredFiles: model.RegisteredFiles, snapshot.PrivateTables: model.PrivateDescriptors,
		snapshot.OtherNamespace: model.OtherNamespace,
	}[search.Obstacle]}
}
