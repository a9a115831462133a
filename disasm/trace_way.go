package disasm

import (
	"slices"
)

// These bound the tracing of one function.
const (
	largestTraced  = 30_000 // instructions
	mostWays       = 12     // into one block
	mostTraced     = 10     // locks on one way
	mostWrappers   = 8
	mostPassed     = 4
	visitsPerBlock = 16
	mostVisits     = 30_000
)

// way is all the paths to a point on which the same locks are held.
type way struct {
	state
	// These are shared with other ways, and so are never changed in place.
	locks  []Hold
	passed []Value
	// compared is the operands of the latest comparison, or clobbered.
	compared [2]Value
	// mentioned is the latest addresses that the code has named, the newest first.
	mentioned [8]uint64
	// lastBranch is the latest branch that could have gone either way.
	lastBranch uint64
	// retested is what that branch tests, if it may have decided to take a lock too.
	retested *term
	// flag is the first global flag that it has tested under a lock without knowing it.
	flag *term
}

// fork copies a way. The two share their cells until one changes them.
func (a *arena) fork(w *way) *way {
	other := &a.ways.take(1)[0]
	w.copiesOnWrite, w.room = true, &a.cells
	*other = *w
	return other
}

func (w *way) holdsSameLocks(other *way) bool {
	return slices.EqualFunc(w.locks, other.locks, func(a, b Hold) bool {
		return a.Lock == b.Lock && a.Action == b.Action && a.conditional == b.conditional && a.isInherited() == b.isInherited()
	})
}

func (w *way) markMayBeReleased(i int) {
	w.locks = slices.Clone(w.locks)
	w.locks[i].mayBeReleased = true
}

// decide tells whether a condition holds. Besides the facts, it knows that a pointer to an object with a held lock is not null.
func (w *way) decide(facts []Value, condition Value) (holds, known bool) {
	core, negated := positive(condition)
	if core.term != nil && slices.ContainsFunc(w.locks, func(h Hold) bool {
		return h.Lock.term == core.term && h.Lock.offset >= core.offset && h.Lock.offset < smallestAddress<<8
	}) {
		return !negated, true
	}
	return decide(facts, condition)
}

func sameWays(first, second []*way) bool {
	return slices.EqualFunc(first, second, func(a, b *way) bool {
		return a == b || a.holdsSameLocks(b) && a.equals(&b.state) && a.compared == b.compared && slices.Equal(a.passed, b.passed)
	})
}

// find returns the place of the latest hold on a lock, or of its release for the caller, or -1.
func (w *way) find(lock Value, dropped bool) int {
	for i, h := range slices.Backward(w.locks) {
		if h.Lock == lock && h.IsDropped() == dropped {
			return i
		}
	}
	return -1
}

func (w *way) remove(i int) { w.locks = slices.Delete(slices.Clone(w.locks), i, i+1) }

func (w *way) release(i int) {
	if h := w.locks[i]; h.isInherited() {
		h.Callee.HandsOver.Store(true)
	}
	w.remove(i)
}

func (w *way) mention(v Value) {
	if addr, ok := v.Constant(); ok && !v.isSmall() && addr != w.mentioned[0] {
		copy(w.mentioned[1:], w.mentioned[:])
		w.mentioned[0] = addr
	}
}
