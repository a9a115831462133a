package disasm

import (
	"slices"

	"lockspy/internal/list"
)

// join returns what is known where two ways meet, at the address at. Either may be nil.
func (ts *terms) join(at uint64, first, second *state) *state {
	if first == nil {
		return second
	}
	if second == nil {
		return first
	}
	s := first.clone()
	ts.joinInto(at, s, first, second)
	s.facts = list.Filter(s.facts, func(v Value) bool { return slices.Contains(second.facts, v) })
	return s
}

// joinInto is join into a copy of the first state, for all but the facts.
func (ts *terms) joinInto(at uint64, s, first, second *state) {
	other := second
	if len(first.holds) > 0 || len(second.holds) > 0 { // they may be renamed
		other = &state{cells: second.cells, holds: slices.Clone(second.holds), facts: second.facts}
	}
	merge := func(mine *Value, theirs Value, place term) {
		if theirs == clobbered {
			*mine = clobbered
		} else if *mine != theirs && *mine != clobbered {
			place.origin, place.at = merged, at
			both := ts.value(place)
			renameHolds(s, other, *mine, theirs, both)
			renameHolds(other, s, theirs, *mine, both)
			*mine = both
		}
	}
	for i := range s.registers {
		if s.registers[i] != second.registers[i] {
			merge(&s.registers[i], second.registers[i], term{n: int64(i)})
		}
	}
	if !first.sharesCells(second) {
		kept, next := 0, 0
		for i, c := range first.cells {
			// The two lists are mostly in the same order.
			if next >= len(second.cells) || second.cells[next].address != c.address {
				next = slices.IndexFunc(second.cells, func(theirs cell) bool { return theirs.address == c.address })
			}
			if next++; next == 0 || second.cells[next-1].size != c.size {
				continue
			}
			if theirs := second.cells[next-1].value; theirs != c.value {
				merge(&c.value, theirs, term{n: none, left: c.address})
			}
			if kept != i || c.value != first.cells[i].value {
				s.ownCells()
				s.cells[kept] = c
			}
			kept++
		}
		s.cells = s.cells[:kept]
	}
	for _, h := range other.holds {
		if s.find(h.lock) == nil && len(s.holds) < mostHolds {
			s.holds = append(s.holds, hold{lock: h.lock})
		}
	}
	for i := range s.holds {
		h, theirs := &s.holds[i], other.find(s.holds[i].lock)
		if theirs == nil {
			theirs = new(hold)
		}
		try := h.attempt
		switch {
		// A guard skips the lock only if its pointer is null, and nobody waits for a lock at 0.
		case h.least == 1 && theirs.most == 0 && second.showsNull(h.lock):
			theirs.least = 1
		case h.most == 0 && theirs.least == 1 && first.showsNull(h.lock):
			h.least, try = 1, theirs.attempt
		case h.least == 1 && theirs.most == 0:
			try = attempt{failure: contrast(second, first)}
		case h.most == 0 && theirs.least == 1:
			try = attempt{failure: contrast(first, second)}
		case h.attempt != theirs.attempt:
			try = attempt{}
		}
		h.least, h.most, h.attempt = min(h.least, theirs.least), max(h.most, theirs.most), try
		h.dropped, h.mayDrop, h.unlocks = h.dropped && theirs.dropped, h.mayDrop || theirs.mayDrop, h.unlocks || theirs.unlocks
	}
}

// showsNull reports whether the latest branches have found a value to be zero.
func (s *state) showsNull(v Value) bool {
	return slices.ContainsFunc(s.facts, func(fact Value) bool {
		nonzero, known := implies(fact, true, v)
		return known && !nonzero
	})
}

// contrast returns a value that is nonzero on one way and zero on the other, or the zero Value. Where only
// one of the two has taken a lock, a later test of the same condition tells which it was.
func contrast(one, other *state) Value {
	for _, fact := range one.facts {
		for _, theirs := range other.facts {
			if nonzero, known := implies(theirs, true, fact); known && !nonzero {
				return fact
			}
		}
	}
	return Value{}
}

// renameHolds gives one name to the locks that two ways hold through one variable, which is mine on the first way
// and theirs on the second.
func renameHolds(s, other *state, mine, theirs, both Value) {
	for i := range s.holds {
		h := &s.holds[i]
		field := h.lock.offset - mine.offset
		if h.least == 0 || h.lock.term != mine.term || field < 0 || field >= smallestAddress {
			continue
		}
		same, match := other.find(h.lock), other.find(theirs.Plus(field))
		switch renamed := both.Plus(field); {
		case same != nil && same.least > 0 || s.find(renamed) != nil:
		case match != nil && match.least > 0:
			h.lock, match.lock = renamed, renamed
		case mine.isPrivate() && len(s.holds) < mostHolds: // the old name may be kept nowhere from here on
			s.holds = append(s.holds, hold{lock: renamed, most: 1})
		}
	}
}
