package disasm

// Value is a number as the code knows it: something unknown plus a constant.
// Two values that compare equal are the same number.
type Value struct {
	term   *term // nil in a constant
	offset int64
}

// spoiled is what a call leaves in the registers that it need not preserve.
var spoiled = Value{term: &term{origin: computed}}

func constant(n int64) Value { return Value{offset: n} }

// Constant returns the value's number, if the code alone fixes it.
func (v Value) Constant() (uint64, bool) { return uint64(v.offset), v.term == nil }

func (v Value) plus(n int64) Value { return Value{v.term, v.offset + n} }

// mayAlias reports whether two values could be the same number.
func (v Value) mayAlias(other Value) bool { return v.term != other.term || v == other }

// term is an unknown number, named by where it comes from.
type term struct {
	origin      origin
	depth       uint8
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

// terms makes each term once, so that values can be compared.
type terms map[term]*term

func (ts terms) value(t term) Value {
	if t.origin >= loaded { // the others are names, which nothing looks into
		t.depth = 1 + max(t.left.depth(), t.right.depth())
	}
	known := ts[t]
	if known == nil {
		known = new(term)
		*known, ts[t] = t, known
	}
	return Value{term: known}
}

func (ts terms) entry(register int) Value { return ts.value(term{origin: onEntry, n: int64(register)}) }

func (ts terms) sum(base, index Value, scale int64) Value {
	base = base.plus(index.offset * scale)
	switch {
	case index.term == nil || scale == 0:
		return base
	case base.term == nil && scale == 1:
		return Value{index.term, base.offset}
	default:
		return ts.value(term{origin: summed, left: Value{term: base.term}, right: Value{term: index.term}, n: scale}).plus(base.offset)
	}
}

func (ts terms) equal(left, right Value) Value {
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
