package explore

import (
	"slices"
	"time"
)

// State is where a thread is.
type State uint8

// The states.
const (
	Parked  State = iota
	Running       // it has been let go, and is expected back
	Away          // it blocks or spins where the scheduler cannot see, and the others go on without it
	Free          // it is steered no longer
	Ended
)

// Thread is a thread of the program.
type Thread struct {
	// ID counts the threads in the order of their creation.
	ID, Process int
	// Kind counts the routines that threads start in, in the order of their first use.
	Kind  int
	State State
	// Held are the locks that it holds, in the order of their taking.
	Held []*Object
	// Shared has those objects of its request that are in other processes too.
	Shared []Shared
	// Overdue is set while it is Away and has been waited for in vain.
	Overdue bool

	self      *Object
	steps     []Step // what is left of its request
	buffer    [5]Step
	answer    Answer
	cancelled bool
	deadline  time.Duration
	tookAt    uint64 // where it last took from a semaphore
	visiting  bool   // waitsFor has it on its path
	taken     int    // steps
	fairness
}

// Next is the step that a parked thread takes next.
func (t *Thread) Next() *Step { return &t.steps[0] }

// waitsFor follows the holders of locks and the threads that are joined. A thread that waits
// only for itself is left out, since it may use its mutex as a semaphore.
func (t *Thread) waitsFor(goal *Thread, depth int) bool {
	const longest = 64
	if t.State != Parked || depth > longest || t.visiting || !t.IsBlocked() {
		return false
	}
	t.visiting = true
	defer func() { t.visiting = false }()
	leads := func(next *Thread) bool {
		return next != nil && next != t && (next == goal || next.waitsFor(goal, depth+1))
	}
	o := t.Next().Object
	return leads(o.Thread) || slices.ContainsFunc(o.Holds, func(h Hold) bool { return leads(h.Thread) })
}

// IsReady reports whether a parked thread can go on without time passing.
func (t *Thread) IsReady() bool {
	s := t.Next()
	return s.Flags.Has(Try|Interrupted) || s.Op != Nap && (s.need == 0 || s.fits(s.Object.level()))
}

func (t *Thread) isAsleep() bool { return t.State == Parked && t.Next().Op == Nap }

// IsBlocked reports whether a parked thread waits for something that only another can bring about.
func (t *Thread) IsBlocked() bool { return !t.Next().Flags.Has(Timed) && !t.IsReady() }

// AwaitsSignal reports whether a parked thread is in a wait on a condition variable that nothing has ended yet.
func (t *Thread) AwaitsSignal() bool {
	s, first := t.Next(), &t.buffer[0]
	return first.Op == Wait && first.Object.Sort == Condition && s.Op != Lock && (s.Op != Wake || !s.fits(s.Object.level()))
}

// HasTimeout reports whether what is left of a parked thread's request can time out.
func (t *Thread) HasTimeout() bool {
	return slices.ContainsFunc(t.steps, func(s Step) bool { return s.Flags.Has(Timed) })
}
