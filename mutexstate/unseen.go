package mutexstate

import (
	"slices"

	"lockspy/model"
	"lockspy/snapshot"
)

// searchDoubt says why a search may have missed a process that could end a wait, if it may.
func searchDoubt[T any](search snapshot.Search[T]) model.Note {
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

// withUnknownHolder completes a wait whose other side could not be looked up.
func (w *Wait) withUnknownHolder(why string) *Wait {
	w.Needs = []model.Need{{Open: true}}
	w.Doubt = model.Note{Kind: model.UnknownHolder, Subject: w.Name, Cause: why}
	return w
}

// withWaysOut opens the needs of a blocking call that the kernel may end although no thread moves.
func (w *waiter) withWaysOut(wait *Wait) *Wait {
	if w.effort != Confirming || len(wait.Needs) == 0 {
		return wait
	}
	timed := w.kernel.HasTimer(w.PID, w.thread.TID)
	for i := range wait.Needs {
		need := &wait.Needs[i]
		if timed {
			need.Open, wait.Doubt = true, model.Note{Kind: model.HasTimer, Number: w.PID}
			continue
		}
		if wait.Kind == model.Child {
			continue // no request makes a child exit
		}
		// A request keeps its file open, so the waiter's own counts even without a descriptor for the other end.
		holders := append([]model.Holder{{PID: w.PID}}, need.Holders...)
		if j := slices.IndexFunc(holders, func(h model.Holder) bool { return w.kernel.HasPendingIO(h.PID) }); j >= 0 {
			need.Open, wait.Doubt = true, model.Note{Kind: model.HasPendingIO, Number: holders[j].PID}
		}
	}
	return wait
}
