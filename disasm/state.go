package disasm

import (
	"slices"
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
	// copiesOnWrite is set while another state may have the same cells. They are then copied to room before a change.
	copiesOnWrite bool
	room          *pool[cell]
}

// cell is memory whose value is known.
type cell struct {
	address, value Value
	size           uint8
}

// hold is what a function has done to one lock so far.
type hold struct {
	lock Value
	// least and most count how often it has been taken and not released, over all the ways here.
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

func (s *state) stored(address Value) (Value, bool) {
	if c := s.cell(address); c != nil {
		return c.value, true
	}
	return Value{}, false
}

func (s *state) sharesCells(other *state) bool {
	return len(s.cells) == len(other.cells) && (len(s.cells) == 0 || &s.cells[0] == &other.cells[0])
}

// ownCells comes before any change to the cells.
func (s *state) ownCells() {
	const spare = 4
	if s.copiesOnWrite || s.room != nil && len(s.cells) == cap(s.cells) {
		s.cells, s.copiesOnWrite = s.room.copy(s.cells, spare), false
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

// change lets do change what is known of a lock. Where there are too many, one that is neither surely held nor unlocked makes room.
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
		h.least, h.most, h.attempt = decrement(h.least), decrement(h.most), attempt{}
	})
}

func decrement(n uint8) uint8 { return max(n, 1) - 1 }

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
			h.least, h.most = decrement(h.least), decrement(h.most)
		case failed:
			h.most = decrement(h.most)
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
	case other.isNegation():
		inner, known := implies(v, nonzero, other.term.left)
		return !inner, known
	case v.isNegation():
		return implies(v.term.left, !nonzero, other)
	case v.isTruth() && v.term.right.term == nil && nonzero:
		return implies(v.term.left, true, other)
	default:
		return false, false
	}
}
