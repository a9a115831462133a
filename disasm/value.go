package disasm

import (
	"math/bits"
	"sync"
)

// Value is a number as the code knows it: something unknown plus a constant.
// Two values that compare equal are the same number.
type Value struct {
	term   *term // nil in a constant
	offset int64
}

// clobbered is what a call leaves in the registers that it need not preserve.
var clobbered = Value{term: &term{origin: computed, isPrivate: true}}

func constant(n int64) Value { return Value{offset: n} }

// Constant returns the value's number, if the code alone fixes it.
func (v Value) Constant() (uint64, bool) { return uint64(v.offset), v.term == nil }

// Plus adds a number.
func (v Value) Plus(n int64) Value { return Value{v.term, v.offset + n} }

// mayAlias reports whether two values could be the same number.
func (v Value) mayAlias(other Value) bool { return v.term != other.term || v == other }

// term is an unknown number, named by where it comes from. It fills one cache line.
type term struct {
	origin      origin
	depth       uint8
	isPrivate   bool // as Value.isPrivate tells
	hash        uint32
	entries     uint64 // a bit for each register whose value on entry it is made of
	at          uint64
	n           int64
	left, right Value
}

type origin uint8

const (
	onEntry  origin = iota // what register n was when the function was entered
	computed               // the nth result of the instruction at
	merged                 // what the paths that meet at bring in register n, or in the memory at left
	inCallee               // left, in the function that is called at
	loaded                 // the n bytes at left
	summed                 // left + right*n
	equality               // 1 if left equals right, else 0

	// Only a Tracer makes these.
	below   // 1 if left < right, else 0; n is not 0 if they are unsigned
	masked  // left & right
	united  // left | right
	toggled // left ^ right
	started // the ID of the thread that was started at, to run left, which may be meant to call right
)

// deepest bounds the nesting of terms.
const deepest = 8

func (v Value) depth() uint8 {
	if v.term == nil {
		return 0
	}
	return v.term.depth
}

func (v Value) is(o origin) bool { return v.term != nil && v.term.origin == o }

func (v Value) isEntry(register int) bool {
	return v.is(onEntry) && v.term.n == int64(register) && v.offset == 0
}

func (v Value) isTruth() bool { return v.is(equality) && v.offset == 0 }

func (v Value) isNegation() bool { return v.isTruth() && v.term.right == Value{} }

// isElement reports whether a value is a pointer from memory plus a scaled index. Macros check even that for null, which it never is.
func (v Value) isElement() bool {
	isPointer := func(v Value) bool { return v.is(loaded) && v.term.n == 8 }
	if !v.is(summed) || v.offset < 0 {
		return false
	}
	left, right, scale := v.term.left, v.term.right, v.term.n
	return isPointer(left) && (scale > 1 || scale == 1 && right.isScaled()) || isPointer(right) && scale == 1 && left.isScaled()
}

func (v Value) isScaled() bool { return v.is(summed) && v.term.left.term == nil && v.term.n > 1 }

// terms makes each term once, so that values can be compared.
// It is an open hash table, for a map of whole terms takes several times as long.
type terms struct {
	slots []*term
	count int
	room  *pool[*term] // for the slots, if they are needed only for a while
}

func (v Value) entries() uint64 {
	if v.term == nil {
		return 0
	}
	return v.term.entries
}

func (v Value) hash() uint64 {
	if v.term == nil {
		return uint64(v.offset)
	}
	return uint64(v.term.hash)<<20 + uint64(v.offset)
}

// complete works out what follows from a term's origin and parts.
func (t *term) complete() {
	const mixer = 0x9e3779b97f4a7c15
	if t.origin >= loaded { // the others are names, which nothing looks into
		t.depth = 1 + max(t.left.depth(), t.right.depth())
		t.isPrivate, t.entries = t.left.isPrivate() || t.right.isPrivate(), t.left.entries()|t.right.entries()
	} else if t.isPrivate = t.origin != onEntry; !t.isPrivate {
		t.entries = 1 << (t.n & 63)
	}
	mix := func(hash, part uint64) uint64 { return bits.RotateLeft64((hash+part)*mixer, 29) }
	t.hash = uint32(mix(mix(mix(mix(uint64(t.origin), t.at), uint64(t.n)), t.left.hash()), t.right.hash()) * mixer >> 32)
}

// slot returns where a complete term is or would be.
func (ts *terms) slot(t *term) **term {
	if 2*ts.count >= len(ts.slots) {
		old := ts.slots
		if ts.room != nil {
			ts.slots = ts.room.zeros(max(4*len(old), 64))
		} else {
			ts.slots = make([]*term, max(2*len(old), 16))
		}
		for _, known := range old {
			if known != nil {
				*ts.slot(known) = known
			}
		}
	}
	for i := int(t.hash); ; i++ {
		slot := &ts.slots[i&(len(ts.slots)-1)]
		if known := *slot; known == nil || known.hash == t.hash && known.origin == t.origin && known.at == t.at && known.n == t.n && known.left == t.left && known.right == t.right {
			return slot
		}
	}
}

// existing returns a term if it has been made.
func (ts *terms) existing(t term) *term {
	t.complete()
	return *ts.slot(&t)
}

func (ts *terms) put(slot **term, t *term) { *slot, ts.count = t, ts.count+1 }

func (ts *terms) value(t term) Value {
	t.complete()
	slot := ts.slot(&t)
	if *slot == nil {
		ts.put(slot, new(t))
	}
	return Value{term: *slot}
}

// entryTerms are the same in every function.
var entryTerms struct {
	sync.Once
	byRegister [registers]term
}

// entryValue returns what a register was when the function was entered.
func entryValue(register int) Value {
	entryTerms.Do(func() {
		for i := range entryTerms.byRegister {
			entryTerms.byRegister[i] = term{origin: onEntry, n: int64(i)}
			entryTerms.byRegister[i].complete()
		}
	})
	return Value{term: &entryTerms.byRegister[register]}
}

func (ts *terms) sum(base, index Value, scale int64) Value {
	base = base.Plus(index.offset * scale)
	switch {
	case index.term == nil || scale == 0:
		return base
	case base.term == nil && scale == 1:
		return Value{index.term, base.offset}
	default:
		return ts.value(term{origin: summed, left: Value{term: base.term}, right: Value{term: index.term}, n: scale}).Plus(base.offset)
	}
}

func (ts *terms) equal(left, right Value) Value {
	if left.term == nil {
		left, right = right, left
	}
	switch {
	case left == right:
		return constant(1)
	case left.term == right.term:
		return constant(0)
	case left.isTruth() && right == constant(1):
		return left
	default:
		return ts.value(term{origin: equality, left: left, right: right})
	}
}

// isPrivate reports whether a value rests on something that only its own function knows.
func (v Value) isPrivate() bool { return v.term != nil && v.term.isPrivate }

func (v Value) isSmall() bool { return v.term == nil && v.offset < smallestAddress }
