package mutexstate

import (
	"fmt"
	"slices"

	"lockspy/report"
	"lockspy/snapshot"
)

// searchDoubt says why a search may have missed a process that could end a wait, or returns "".
func searchDoubt[T any](search snapshot.Search[T]) string {
	switch search.Obstacle {
	case snapshot.Churn:
		return "Processes start and exit too fast to be read, and one of them might end the wait."
	case snapshot.InFlight:
		return "A descriptor is in flight through a unix socket, and whoever receives it might end the wait."
	case snapshot.MaybeInFlight:
		return "A descriptor may be in flight through a unix socket, which cannot be seen before Linux 5.6."
	case snapshot.RegisteredFiles:
		return "An io_uring has registered files that this kernel does not name, and one of them might end the wait."
	case snapshot.PrivateTables:
		return "A thread may have descriptors of its own. To tell that takes kcmp, which is refused."
	case snapshot.OtherNamespace:
		return "A process in another PID namespace might end the wait, and cannot be made out from here."
	default:
		return hiddenDoubt(search.Hidden)
	}
}

// withUnknownHolder completes a wait whose other side could not be looked up.
func (w *Wait) withUnknownHolder(why string) *Wait {
	w.Needs, w.Detail = []Need{{Open: true}}, joinDetails(w.Detail, "holder not found: "+why)
	w.Doubt = fmt.Sprintf("Who could end the wait for %s is unknown: %s.", w.Name, why)
	return w
}

// withWaysOut opens the needs of a blocking call that the kernel may end although no thread moves.
func (w *waiter) withWaysOut(wait *Wait) *Wait {
	if w.effort != Confirming || len(wait.Needs) == 0 {
		return wait
	}
	// Go's runtime catches every signal, and restarts the call.
	timed := w.kernel.HasTimer(w.PID, w.thread.TID) && !w.isGo()
	for i := range wait.Needs {
		need := &wait.Needs[i]
		if timed {
			need.Open, wait.Doubt = true, fmt.Sprintf("Process %d has a POSIX timer, whose signal may end its wait.", w.PID)
			continue
		}
		if wait.Kind == report.Child {
			continue // no request makes a child exit
		}
		// A request keeps its file open, so the waiter's own counts even without a descriptor for the other end.
		holders := append([]Holder{{PID: w.PID}}, need.Holders...)
		if j := slices.IndexFunc(holders, func(h Holder) bool { return w.kernel.HasPendingIO(h.PID) }); j >= 0 {
			need.Open, wait.Doubt = true, fmt.Sprintf("Process %d may have a pending io_uring request, which could end the wait.", holders[j].PID)
		}
	}
	return wait
}
