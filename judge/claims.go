package judge

import (
	"slices"
	"time"

	"lockspy/internal/list"
	"lockspy/model"
)

// This file tells a live look what it must confirm before it may report a hang.

// Claim is what must be true at one instant for a hang to be real. Actors are
// read one after another, so a busy process can show a cycle that never existed.
type Claim struct {
	// Actors are those of the finding. Support are those that must not have moved.
	Actors, Support []model.ID
	// Complete are the processes in which a new thread could end a wait, and Listed those in
	// which a thread that the listing missed could be the holder that seems gone.
	Complete, Listed []model.ProcessID
	// Lasts is how long it must be seen to hold, where one instant shows too little.
	Lasts time.Duration
	// Samples is how often it must be seen, if once more is too few.
	Samples int
	// Fragile is set if any movement refutes it, even if the actor then waits as before.
	Fragile bool
}

// Claims returns the claim of each hang, also of one that a signal may end; the hangs that would need another
// reading to be more than suspects; and notes on the hangs of processes that were only followed.
func Claims(o *model.Observation) (claims []Claim, unconfirmed []model.Suspect, beside []model.Note) {
	w := newWaitGraph(connected(o), asSeen)
	hangs, beside := w.hangs()
	assumed, doubted := w.hangsButForSignals()
	unconfirmed = w.unconfirmedCycles()
	for _, h := range doubted { // only a closer reading asks whether an alarm is set
		if w.some(h.support, func(a actor) bool { return a.mayBeSignalled() && !a.Wait.Cancellable }) {
			unconfirmed = append(unconfirmed, model.Suspect{Actors: w.ids(w.actorsAmong(h.support))})
		}
	}
	return append(list.Map(hangs, w.claim), list.Map(doubted, assumed.claim)...), unconfirmed, beside
}

func (w *waitGraph) claim(h *hang) Claim {
	support := h.support
	// That no other thread could release the lock must hold at the same instant: two that take turns are each blocked half the time.
	if others := w.blockedProcesses(h); len(others) > 0 {
		support = w.Support(slices.Concat(support, others))
	}
	c := Claim{Actors: w.ids(slices.Concat(h.causes, h.blocked)), Support: w.ids(w.actorsAmong(support))}
	for _, node := range support {
		if n := w.needs[node]; n != nil && slices.ContainsFunc(n.Holders, isGone) {
			c.Listed = append(c.Listed, n.resource.Process())
		} else if p := w.anyActorOf[node]; p != nil {
			c.Complete = append(c.Complete, p.ID())
		}
	}
	for _, doubt := range w.doubts(h) {
		c.Lasts = max(c.Lasts, timeToConfirm(doubt.Kind))
	}
	if w.some(h.support, w.isConnected) { // its sockets were read only once
		c.Lasts = max(c.Lasts, moment)
	}
	if c.Fragile = c.Lasts > 0; !c.Fragile && w.some(h.support, func(a actor) bool { return a.resource.Restless }) {
		c.Lasts = moment
	}
	// Threads are sampled one after another, and those that take turns at a spinlock are each often caught spinning.
	if w.some(h.support, func(a actor) bool { return a.resource.Kind == model.Spinlock && a.awaitsAnyone() }) {
		c.Samples = 16
	}
	return c
}

const moment = 100 * time.Millisecond

// timeToConfirm is how long a hang with this doubt must last. Healthy programs often look the same for less.
func timeToConfirm(doubt model.NoteKind) time.Duration {
	switch doubt {
	case model.InferredLock, model.InferredHolder:
		return moment
	case model.AnyoneMayUnlock: // threads that take turns
		return 3 * moment
	case model.LocksMigrate: // a queue of goroutines
		return 10 * moment
	default:
		return 0
	}
}
