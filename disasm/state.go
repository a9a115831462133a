package disasm

import (
	"slices"

	"lockspy/internal/list"
)

// These bound a state.
const (
	mostCells = 96
	mostHolds = 24
	mostTakes = 3
	mostFacts = 6
)

// smallestAddress tells the constants that may be pointers from those that are counts and flags.
const smallestAddress = 4096

// state is what is known at one point of a function, on every way there.
type state struct {
	registers [registers]Value
	cells     []cell
	holds     []hold
	// facts are values that the latest branches have shown to be nonzero.
	facts []Value
	// sharesWithOthers is set while another state may have the same cells, and room is then where a copy can go.
	sharesWithOthers bool
	room             *pool[cell]
}

// cell is memory whose value is known.
type cell struct {
	address, value Value
	size           uint8
}

// hold is what a function has done to one lock so far.
type hold struct {
	lock Value
	// least and most count how often it has been taken and not released, on the poorest way and the richest.
	least, most uint8
	// dropped says whether it has been released without having been taken here, on every way or on some.
	// unlocks is set if that looked like an unlock. Most atomic instructions may as well be a counter's.
	dropped, mayDrop, unlocks bool
	attempt
}

// attempt is the latest taking of a lock, until the code has looked at its result.
type attempt struct {
	failure Value // nonzero if it failed; the zero Value if there is no attempt
	// counted is set if it is taken to have succeeded meanwhile, as a call that blocks does.
	counted bool
}

func (s *state) clone() *state {
	return &state{registers: s.registers, cells: slices.Clone(s.cells), holds: slices.Clone(s.holds), facts: s.facts}
}

func (s *state) equals(other *state) bool {
	if s == nil || other == nil {
		return s == other
	}
	return s.registers == other.registers && (s.sharesCells(other) || slices.Equal(s.cells, other.cells)) && slices.Equal(s.holds, other.holds) &&
		slices.Equal(s.facts, other.facts)
}

func (s *state) get(register int) Value {
	if register == none {
		return Value{}
	}
	return s.registers[register]
}

func (s *state) set(register int, v Value) {
	if register != none {
		s.registers[register] = v
	}
}

func (s *state) cell(address Value) *cell {
	for i := range s.cells {
		if c := &s.cells[i]; c.address == address {
			return c
		}
	}
	return nil
}

func (s *state) sharesCells(other *state) bool {
	return len(s.cells) == len(other.cells) && (len(s.cells) == 0 || &s.cells[0] == &other.cells[0])
}

// ownCells comes before any change to the cells.
func (s *state) ownCells() {
	const spare = 4
	if s.sharesWithOthers || s.room != nil && len(s.cells) == cap(s.cells) {
		s.cells, s.sharesWithOthers = s.room.copy(s.cells, spare), false
	}
}

func (s *state) forgetAll(isStale func(*cell) bool) {
	for i := len(s.cells) - 1; i >= 0; i-- {
		if isStale(&s.cells[i]) {
			s.ownCells()
			s.cells = append(s.cells[:i], s.cells[i+1:]...)
		}
	}
}

func (s *state) forget(address Value, size uint8) {
	s.forgetAll(func(c *cell) bool {
		return c.address.term == address.term && c.address.offset < address.offset+int64(size) && address.offset < c.address.offset+int64(c.size)
	})
}

func (s *state) remember(c cell) {
	s.ownCells()
	if len(s.cells) == mostCells {
		s.cells = slices.Delete(s.cells, mostCells/2, mostCells/2+1) // the first are the arguments, and the last are in use
	}
	s.cells = append(s.cells, c)
}

func (s *state) find(lock Value) *hold {
	if i := slices.IndexFunc(s.holds, func(h hold) bool { return h.lock == lock }); i >= 0 {
		return &s.holds[i]
	}
	return nil
}

// change lets do change what is known of a lock. Where there are too many, the least telling makes room.
func (s *state) change(lock Value, do func(*hold)) {
	if s.find(lock) == nil {
		if len(s.holds) == mostHolds {
			i := max(0, slices.IndexFunc(s.holds, func(h hold) bool { return h.least == 0 && !h.unlocks }))
			s.holds = slices.Delete(s.holds, i, i+1)
		}
		s.holds = append(s.holds, hold{lock: lock})
	}
	do(s.find(lock))
	s.tidy()
}

func (s *state) tidy() {
	s.holds = slices.DeleteFunc(s.holds, func(h hold) bool { return h.most == 0 && !h.mayDrop })
}

func (s *state) take(lock Value, surely bool, try attempt) {
	s.change(lock, func(h *hold) {
		if h.most, h.attempt = min(h.most+1, mostTakes), try; surely {
			h.least = min(h.least+1, mostTakes)
		}
	})
}

func (s *state) release(lock Value, surely, unlocks bool) {
	if h := s.find(lock); unlocks && (h == nil || h.most == 0) {
		s.doubt(lock.mayAlias) // it may be one of the others, by another name
	}
	s.change(lock, func(h *hold) {
		if h.most == 0 {
			h.dropped, h.mayDrop, h.unlocks = h.dropped || surely, true, h.unlocks || unlocks
		}
		h.least, h.most, h.attempt = less(h.least), less(h.most), attempt{}
	})
}

func less(n uint8) uint8 { return max(n, 1) - 1 }

// makeSure notes that some of the locks that may be held surely are.
func (s *state) makeSure(affected func(lock Value) bool) {
	for i := range s.holds {
		if h := &s.holds[i]; h.most > 0 && affected(h.lock) {
			h.least, h.attempt = max(h.least, 1), attempt{}
		}
	}
}

// doubt notes that some locks may have been released unseen.
func (s *state) doubt(affected func(lock Value) bool) {
	for i := range s.holds {
		if h := &s.holds[i]; affected(h.lock) {
			h.least, h.attempt = 0, attempt{}
		}
	}
}

// assume draws the conclusions from a branch that has found a value to be nonzero.
func (s *state) assume(v Value) {
	if v.term != nil && !slices.Contains(s.facts, v) {
		s.facts = slices.Concat(s.facts[max(len(s.facts)+1-mostFacts, 0):], []Value{v})
	}
	for i := range s.holds {
		h := &s.holds[i]
		if h.failure.term == nil {
			continue
		}
		switch failed, known := implies(v, true, h.failure); {
		case !known:
			continue
		case failed && h.counted:
			h.least, h.most = less(h.least), less(h.most)
		case failed:
			h.most = less(h.most)
		case !h.counted:
			h.least++
		}
		h.least, h.attempt = min(h.least, h.most), attempt{}
	}
	s.tidy()
}

// implies tells whether other is nonzero, given whether v is.
func implies(v Value, nonzero bool, other Value) (otherNonzero, known bool) {
	switch {
	case v == other:
		return nonzero, true
	case other.isTruth() && other.term.right == Value{}:
		inner, known := implies(v, nonzero, other.term.left)
		return !inner, known
	case v.isTruth() && v.term.right == Value{}:
		return implies(v.term.left, !nonzero, other)
	case v.isTruth() && v.term.right.term == nil && nonzero:
		return implies(v.term.left, true, other)
	default:
		return false, false
	}
}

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
		if theirs == spoiled {
			*mine = spoiled
		} else if *mine != theirs && *mine != spoiled {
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
		// A guard skips a null pointer, and nobody asks who holds that.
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
		same, match := other.find(h.lock), other.find(theirs.plus(field))
		switch renamed := both.plus(field); {
		case same != nil && same.least > 0 || s.find(renamed) != nil:
		case match != nil && match.least > 0:
			h.lock, match.lock = renamed, renamed
		case mine.isPrivate() && len(s.holds) < mostHolds: // the old name may be kept nowhere from here on
			s.holds = append(s.holds, hold{lock: renamed, most: 1})
		}
	}
}
