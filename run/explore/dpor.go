package explore

import (
	"math/bits"
	"slices"
)

// Beyond these a program has too many schedules to try them all.
const mostThreads, mostSteps = 64, 2000

// set has a bit for each thread.
type set uint64

func (s set) has(t *Thread) bool { return s>>t.ID&1 != 0 }

func only(t *Thread) set { return 1 << t.ID }

// choice is a point on the path of the current run.
type choice struct {
	enabled set
	// todo must be tried here. Sleeping need not: they have been, here or before steps that commute with theirs.
	todo, sleeping set
	thread         int
	op             Op // of that thread, or 0 until it has been seen
}

// Exhaustive runs one schedule of each class that differ only in the order of steps that commute.
// It is dynamic partial-order reduction with source sets and sleep sets.
type Exhaustive struct {
	// Distinct counts the classes that have been run.
	Distinct int
	// Done is set when there are no more. Cut is set if fairness has put some out of reach.
	Done, Cut bool
	// Inexact is set if some run had threads affect each other unseen, so that Done proves nothing.
	Inexact bool
	// The search is abandoned if the program is TooLarge, or has Diverged: gone two ways under the same choices.
	TooLarge, Diverged bool

	path      []choice
	sleeping  set
	redundant bool // the rest of this run has been covered
}

// IsOver reports whether there is nothing more to run.
func (x *Exhaustive) IsOver() bool { return x.Done || x.TooLarge || x.Diverged }

// Choose implements Strategy.
func (x *Exhaustive) Choose(m *Machine, enabled []*Thread) *Thread {
	at := len(m.Steps)
	if x.TooLarge = x.TooLarge || len(m.Threads) > mostThreads || at > mostSteps; x.IsOver() || x.redundant {
		return Natural{}.Choose(m, enabled)
	}
	if at == len(x.path) {
		awake := slices.DeleteFunc(slices.Clone(enabled), x.sleeping.has)
		if x.redundant = len(awake) == 0; x.redundant {
			return Natural{}.Choose(m, enabled)
		}
		t := Natural{}.Choose(m, awake)
		c := choice{todo: only(t), sleeping: x.sleeping, thread: t.ID}
		for _, other := range enabled {
			c.enabled |= only(other)
		}
		x.path = append(x.path, c)
	}
	c := &x.path[at]
	if c.thread < len(m.Threads) {
		switch t := m.Threads[c.thread]; {
		case t.State == Away && !t.Overdue:
			return t
		case m.IsPossible(t) && (c.op == 0 || c.op == t.Next().Op):
			c.op, x.sleeping = t.Next().Op, stillSleeping(m, c.sleeping, t.Next())
			return t
		}
	}
	x.Diverged = true
	return Natural{}.Choose(m, enabled)
}

func stillSleeping(m *Machine, sleeping set, s *Step) (still set) {
	for _, t := range m.live {
		if sleeping.has(t) && t.State == Parked && (s.Object == nil || t.Next().Object != s.Object || s.commutes() && t.Next().commutes()) {
			still |= only(t)
		}
	}
	return still
}

// Learn takes in a run that has ended, and prepares the next.
func (x *Exhaustive) Learn(m *Machine) {
	x.Cut, x.Inexact = x.Cut || m.Cut, x.Inexact || m.Inexact
	x.TooLarge = x.TooLarge || len(m.Threads) > mostThreads || len(m.Steps) > mostSteps
	if x.Diverged = x.Diverged || len(m.Steps) < len(x.path); x.IsOver() {
		return
	}
	if !x.redundant {
		x.Distinct++
	}
	x.addRaces(m)
	x.redundant = false
	for len(x.path) > 0 {
		c := &x.path[len(x.path)-1]
		if c.sleeping |= 1 << c.thread; c.todo&^c.sleeping != 0 {
			c.thread, c.op = bits.TrailingZeros64(uint64(c.todo&^c.sleeping)), 0
			return
		}
		x.path = x.path[:len(x.path)-1]
	}
	x.Done = true
}

// clock has, for each thread, one more than the index of its last step that is known to have happened.
type clock []int

func (c clock) merge(other clock) {
	for i := range other {
		c[i] = max(c[i], other[i])
	}
}

// history is the happens-before order of a run.
type history struct {
	steps   []Step
	clocks  []clock
	threads []clock
	uses    map[*Object][]int
}

func (h *history) knows(c clock, step int) bool { return c[h.steps[step].Thread.ID] > step }

// addRaces finds each pair of steps that could have been taken in the other order, and sees to it that they will be.
func (x *Exhaustive) addRaces(m *Machine) {
	n := len(m.Threads)
	h := history{steps: m.Steps, threads: make([]clock, n), uses: map[*Object][]int{}}
	for i := range h.threads {
		h.threads[i] = make(clock, n)
	}
	for i := range m.Steps {
		s := &m.Steps[i]
		x.reverse(&h, s)
		c := slices.Clone(h.threads[s.Thread.ID])
		for _, earlier := range slices.Backward(h.uses[s.Object]) {
			if !s.shared || !m.Steps[earlier].shared {
				c.merge(h.clocks[earlier])
			}
			if !m.Steps[earlier].shared {
				break
			}
		}
		c[s.Thread.ID] = i + 1
		if h.threads[s.Thread.ID], h.clocks = c, append(h.clocks, c); s.Object != nil {
			h.uses[s.Object] = append(h.uses[s.Object], i)
		}
	}
	for _, s := range m.Pending() {
		x.reverse(&h, &s)
	}
}

// reverse looks for the last conflicting steps before which s could have gone. For a lock that is the last taking, and not the release.
func (x *Exhaustive) reverse(h *history, s *Step) {
	for _, i := range slices.Backward(h.uses[s.Object]) {
		earlier := &h.steps[i]
		if s.shared && earlier.shared {
			continue
		}
		isBefore := h.knows(h.threads[s.Thread.ID], i)
		races := !isBefore && s.couldGoAt(earlier.level)
		switch {
		case i >= len(x.path):
		case !isBefore && earlier.Op == ReadLock:
			// Which other readers must leave first, and whether they can, is not known. So every way is tried.
			x.path[i].todo |= x.path[i].enabled
		case races:
			x.path[i].add(h.initials(i, s))
		}
		if (isBefore || races) && !earlier.shared {
			return
		}
	}
}

// initials returns the threads that could go first at a step, on a way to s that leaves that step out. The way has
// only what s depends on: a lock that is never released can keep a run through any other thread from showing the race again.
func (h *history) initials(step int, s *Step) (initials set) {
	past := slices.Clone(h.threads[s.Thread.ID])
	for _, i := range h.uses[s.Object] {
		if i > step && (!s.shared || !h.steps[i].shared) && !h.knows(h.clocks[i], step) {
			past.merge(h.clocks[i])
		}
	}
	var firsts []int // of each thread on that way
	var seen set
	for i := step + 1; i < len(h.clocks); i++ {
		t := h.steps[i].Thread
		if seen.has(t) || !h.knows(past, i) {
			continue
		}
		if !slices.ContainsFunc(firsts, func(first int) bool { return h.knows(h.clocks[i], first) }) {
			initials |= only(t)
		}
		seen, firsts = seen|only(t), append(firsts, i)
	}
	if seen == 0 {
		return only(s.Thread)
	}
	return initials
}

// add makes sure that one of some threads is tried here. If none may go, fairness or a long timer is in the way.
func (c *choice) add(threads set) {
	if threads &= c.enabled; threads&(c.todo|c.sleeping) == 0 {
		c.todo |= threads & -threads
	}
}
