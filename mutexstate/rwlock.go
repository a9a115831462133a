package mutexstate

import (
	"slices"

	"lockspy/internal/list"
	"lockspy/model"
)

// ReadHeld returns a wait for an rwlock that counts its readers and has no writer.
func (w *Waiter) ReadHeld(addr, size uint64, readers uint32) *Wait {
	if readers == 0 { // it is between two holders
		return w.EndedByAnyone(w.Object(model.RWLock, addr, size))
	}
	wait := w.Ownerless(model.RWLock, addr, size)
	wait.Detail = model.Count(int(readers), "reader")
	if wait.Ownerless {
		wait.HandOvers = uint64(readers)
	}
	return wait
}

// WriteHeld returns a wait for an rwlock that has a writer and does not say which.
func (w *Waiter) WriteHeld(addr, size uint64) *Wait {
	wait := w.Ownerless(model.RWLock, addr, size)
	wait.Detail = "write-locked"
	return wait
}

// As sets the mode of a wait for an rwlock. A reader waits for a lock that readers hold
// only because the lock prefers a writer that is waiting.
func (w *Wait) As(reading, readersHold bool) *Wait {
	w.Mode, w.HeldBack = ModeOf(!reading), reading && readersHold
	return w
}

// findWritersAhead names the writer that each held-back reader waits behind.
func (p *Pass) findWritersAhead(waits []*Wait) {
	writers := map[*Resource]int{}
	for i, wait := range waits {
		// Readers pass once the last writer gives up, so it is one without a timeout that counts.
		if wait.IsEndless() && wait.Kind == model.RWLock && wait.Mode == model.Writing && writers[wait.Resource] == 0 {
			writers[wait.Resource] = p.Threads[i].TID
		}
	}
	for _, wait := range waits {
		if wait != nil && wait.HeldBack {
			wait.Behind = writers[wait.Resource]
		}
	}
	doubtReadersBehindTimeouts(waits)
}

// doubtReadersBehindTimeouts lets a reader proceed if it may be held back only by writers that will give up.
func doubtReadersBehindTimeouts(waits []*Wait) {
	allGiveUp := map[*Resource]bool{}
	for _, reader := range waits {
		if reader == nil || !reader.MayBeHeldBack {
			continue
		}
		if _, known := allGiveUp[reader.Resource]; !known {
			writers := list.Filter(waits, reader.isBehind)
			allGiveUp[reader.Resource] = len(writers) > 0 && !slices.ContainsFunc(writers, (*Wait).IsEndless)
		}
		if allGiveUp[reader.Resource] {
			reader.HeldBack, reader.Doubt = true, model.Note{Kind: model.BehindTimedWriter}
		}
	}
}

// isBehind reports whether another wait is a writer's for this reader's lock. One whose function is
// inlined, or not in the table of libraries, shows only as a wait on the lock's next condition variable.
func (w *Wait) isBehind(other *Wait) bool {
	const nextCondvar = 128
	return other != nil && (other.Resource == w.Resource && other.Mode == model.Writing ||
		other.Kind == model.Condvar && w.WritersNear != 0 && other.At()-w.WritersNear < nextCondvar)
}
