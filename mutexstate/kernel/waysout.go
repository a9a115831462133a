package kernel

import (
	"slices"

	"lockspy/model"
	"lockspy/mutexstate"
)

// withUnknownHolder completes a wait whose other side could not be looked up.
func withUnknownHolder(w *mutexstate.Wait, why string) *mutexstate.Wait {
	w.Needs = []model.Need{{Open: true}}
	w.Doubt = model.Note{Kind: model.UnknownHolder, Subject: w.Name, Cause: why}
	return w
}

// withWaysOut opens the needs of a blocking call that the kernel may end although no thread moves.
func withWaysOut(w *mutexstate.Waiter, wait *mutexstate.Wait) *mutexstate.Wait {
	if w.Effort != mutexstate.Confirming || len(wait.Needs) == 0 {
		return wait
	}
	timed := w.Kernel.HasTimer(w.Target.PID, w.Thread.TID)
	for i := range wait.Needs {
		need := &wait.Needs[i]
		if timed {
			need.Open, wait.Doubt = true, model.Note{Kind: model.HasTimer, Number: w.Target.PID}
			continue
		}
		if wait.Kind == model.Child {
			continue // no request makes a child exit
		}
		// A request keeps its file open, so the waiter's own counts even without a descriptor for the other end.
		holders := append([]model.Holder{{PID: w.Target.PID}}, need.Holders...)
		if j := slices.IndexFunc(holders, func(h model.Holder) bool { return w.Kernel.HasPendingIO(h.PID) }); j >= 0 {
			need.Open, wait.Doubt = true, model.Note{Kind: model.HasPendingIO, Number: holders[j].PID}
		}
	}
	return wait
}
