package disasm

import (
	"cmp"
	"slices"
)

// This file turns a finished walk into a Trace.

// balance is what the takings and releases of a whole function show.
type balance struct {
	// undone has the calls whose work another reverses.
	undone map[uint64]bool
	// released has the locks that it releases after taking them, and erratic those of them whose count is not understood.
	released, erratic map[Value]bool
}

// isLeaked reports whether a callee has left a lock held on some paths, and nothing here releases it.
func (b balance) isLeaked(h Hold) bool { return h.isInherited() && !b.undone[h.PC] }

// conclude makes the trace out of what has passed through the blocks.
func (w *walk) conclude() {
	t := w.trace
	var changes []change
	w.markCertain()
	for i := range w.flows {
		flow := &w.flows[i]
		t.Sites, t.unsure, changes = append(t.Sites, flow.sites...), append(t.unsure, flow.unsure...), append(changes, flow.changes...)
		t.Partial = t.Partial || flow.lost
	}
	b := t.balanceOf(changes)
	b.erratic = w.findErratic(changes, b.released)
	t.finishSites(b)
	for _, on := range w.mergeExits(b) {
		w.addExit(on, b)
	}
	t.unsure = slices.DeleteFunc(t.unsure, t.IsPrivate)
	w.keepUsedTerms()
	w.isConcluded = true
}

// balanceOf also notes the locks that are lent, and those whose ways contradict each other.
func (t *Trace) balanceOf(changes []change) balance {
	b, kinds := balance{undone: map[uint64]bool{}, released: map[Value]bool{}}, map[change]bool{}
	for _, c := range changes {
		b.undone[c.undoes] = true
		b.released[c.lock] = b.released[c.lock] || c.releases && c.undoes != 0
		kinds[change{c.pc, c.lock, min(c.undoes, 1), c.releases}] = true
	}
	for _, c := range changes {
		// No correct call both undoes an earlier one and, on another way, does not. One of those ways cannot be taken.
		if c.undoes == 0 && kinds[change{c.pc, c.lock, 1, c.releases}] && !slices.Contains(t.unsure, c.lock) {
			t.unsure = append(t.unsure, c.lock)
		}
		if c.releases && c.undoes == 0 && !t.IsPrivate(c.lock) && !slices.Contains(t.Lent, c.lock) {
			t.Lent = append(t.Lent, c.lock)
		}
	}
	return b
}

// findErratic returns the locks that the function takes in many places, and returns now with and now without. It notes them as unsure.
func (w *walk) findErratic(changes []change, released map[Value]bool) map[Value]bool {
	const manyPlaces = 3
	takers, erratic := map[Value][]uint64{}, map[Value]bool{}
	for _, c := range changes {
		if !c.releases && !slices.Contains(takers[c.lock], c.pc) {
			takers[c.lock] = append(takers[c.lock], c.pc)
		}
	}
	for i := range w.flows {
		for _, on := range w.flows[i].exits {
			for _, h := range on.locks {
				if released[h.Lock] && len(takers[h.Lock]) >= manyPlaces && !erratic[h.Lock] {
					erratic[h.Lock], w.trace.unsure = true, append(w.trace.unsure, h.Lock)
				}
			}
		}
	}
	return erratic
}

// finishSites moves the sites' lists out of the arena, indexes the sites, and marks their doubtful holds.
func (t *Trace) finishSites(b balance) {
	keepStates(t.Sites)
	t.byCallee = slices.Clone(t.Sites)
	slices.SortStableFunc(t.byCallee, func(a, b *Site) int { return cmp.Compare(a.Callee, b.Callee) })
	for _, s := range t.Sites {
		s.Holds, s.Passed = slices.Clone(s.Holds), slices.Clone(s.Passed)
		for i := range s.Holds {
			h := &s.Holds[i]
			h.Doubtful = b.isLeaked(*h) || h.mayBeReleased || b.erratic[h.Lock] || h.conditional && !b.undone[h.PC] ||
				slices.Contains(t.unsure, h.Lock) && !t.alwaysHolds(s.PC, h.Lock)
		}
	}
}

// mergeExits returns one way out for each set of locks, without the holds that a caller could not rely on.
func (w *walk) mergeExits(b balance) (exits []*way) {
	t := w.trace
	for i := range w.flows {
		for _, on := range w.flows[i].exits {
			on.lastBranch = cmp.Or(on.lastBranch, w.blocks[i].last().pc)
			for _, h := range on.locks {
				if h.Doubtful = slices.Contains(t.unsure, h.Lock); h.IsDropped() && !slices.Contains(t.Dropped, h) {
					t.Dropped = append(t.Dropped, h)
				}
			}
			// A condition that was tested twice may both take and release a lock, which then only seems to be left held.
			hasRetested := on.retested != nil || on.flag != nil && w.tested[on.flag]
			on.locks = slices.DeleteFunc(slices.Clone(on.locks), func(h Hold) bool {
				if site := t.SiteAt(h.PC); hasRetested && b.released[h.Lock] && site != nil && !site.IsCertain {
					return true
				}
				isLocal := (h.Lock.is(onEntry) || h.IsDropped()) && t.IsPrivate(h.Lock)
				return b.isLeaked(h) || h.mayBeReleased || slices.Contains(t.unsure, h.Lock) || h.wrappers >= mostWrappers || isLocal
			})
			exits = w.merge(0, exits, w.lists.append(nil, on), false)
		}
	}
	return exits
}

func (w *walk) addExit(on *way, b balance) {
	for i := range on.locks {
		h := &on.locks[i]
		// If a large callee returns with a lock that nothing here ever releases, that callee has most likely been misread.
		h.Kept, h.LastBranch = !h.IsDropped() && b.released[h.Lock] && (b.undone[h.PC] || h.Callee == nil || h.Callee.isSmall), on.lastBranch
	}
	exit := &Exit{Holds: on.locks, state: on.clone()}
	exit.state.facts = slices.Clone(on.facts)
	exit.state.cells = slices.DeleteFunc(exit.state.cells, func(c cell) bool { return w.onStack(&on.state, c.address) })
	t := w.trace
	t.Exits = append(t.Exits, exit)
	t.GivesThread = t.GivesThread || on.registers[0].is(started) || slices.ContainsFunc(exit.state.cells, func(c cell) bool { return c.value.is(started) && c.address.is(onEntry) })
}

// keepStates moves the states of some sites out of the arena.
func keepStates(sites []*Site) {
	kept := make([]state, len(sites))
	var previous *state
	for i, s := range sites {
		if kept[i].registers, kept[i].facts = s.state.registers, slices.Clone(s.state.facts); i > 0 && s.state.sharesCells(previous) {
			kept[i].cells = kept[i-1].cells
		} else {
			kept[i].cells = slices.Clone(s.state.cells)
		}
		previous, s.state = s.state, &kept[i]
	}
}

// markCertain marks the sites in the blocks that every way to a return passes.
func (w *walk) markCertain() {
	const unreached = -1
	dominators, last := make([]int, len(w.blocks)), unreached
	meet := func(a, b int) int {
		for a != unreached && a != b {
			a, b = min(a, b), dominators[max(a, b)]
		}
		return b
	}
	for i, b := range w.blocks {
		dominator := unreached
		for _, e := range b.previous {
			if out := w.flows[e.from.order].out; e.from.order < i && out != nil && len(out[e.n]) > 0 {
				dominator = meet(dominator, e.from.order)
			}
		}
		if dominators[i] = max(dominator, 0); len(w.flows[i].exits) > 0 {
			last = meet(last, i)
		}
	}
	for i := max(last, 0); ; i = dominators[i] {
		for _, s := range w.flows[i].sites {
			s.IsCertain = true
		}
		if i == 0 {
			return
		}
	}
}

func (t *Trace) alwaysHolds(pc uint64, lock Value) bool {
	return !slices.ContainsFunc(t.Sites, func(s *Site) bool {
		return s.PC == pc && !slices.ContainsFunc(s.Holds, func(h Hold) bool { return h.Lock == lock && !h.IsDropped() })
	})
}

// keepUsedTerms lets go of the terms that no value that is lifted later could be compared with.
func (w *walk) keepUsedTerms() {
	kept := terms{}
	var keep func(v Value)
	keep = func(v Value) {
		if t := v.term; t != nil && t.origin != onEntry && t.origin != computed && t.origin != merged {
			if slot := kept.slot(t); *slot == nil {
				kept.put(slot, t)
				keep(t.left)
				keep(t.right)
			}
		}
	}
	for _, s := range w.trace.Sites {
		keep(s.Object)
		for _, h := range s.Holds {
			keep(h.Lock)
		}
		for _, fact := range s.state.facts {
			keep(fact)
		}
		for _, register := range w.arguments {
			keep(s.state.get(register))
		}
	}
	w.terms = kept
}
