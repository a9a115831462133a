package disasm

import "slices"

// mostTracedFacts bounds the conditions that a way remembers.
const mostTracedFacts = 14

// relation is what an ordered branch asks of the latest comparison.
type relation uint8

const (
	isOrdered relation = 1 << iota
	isUnsigned
	isSwapped // it asks whether right < left
	isNegated
)

const (
	ifLess, ifGreater   = isOrdered, isOrdered | isSwapped
	ifAtLeast, ifAtMost = ifLess | isNegated, ifGreater | isNegated
)

// ordered returns the condition on which an ordered branch is taken. A constant always ends up on the right.
func (ts *terms) ordered(r relation, left, right Value) Value {
	if r&isSwapped != 0 {
		left, right = right, left
	}
	if left.term == nil && right.term != nil {
		left, right, r = right, left.Plus(1), r^isNegated
	}
	condition := ts.combine(below, left, right, int64(r&isUnsigned))
	if r&isNegated != 0 {
		return ts.equal(condition, Value{})
	}
	return condition
}

// combine makes a term that is below, masked, united or toggled, or works it out if it can.
func (ts *terms) combine(o origin, left, right Value, n int64) Value {
	if left.term == nil && right.term == nil {
		return constant(compute(o, left.offset, right.offset, n))
	}
	if o == masked && (left == Value{} || right == Value{}) {
		return Value{}
	}
	return ts.value(term{origin: o, left: left, right: right, n: n})
}

func compute(o origin, left, right, n int64) int64 {
	switch {
	case o == summed:
		return left + right*n
	case o == masked:
		return left & right
	case o == united:
		return left | right
	case o == toggled:
		return left ^ right
	case o == equality && left == right, o == below && n == 0 && left < right, o == below && n != 0 && uint64(left) < uint64(right):
		return 1
	default:
		return 0
	}
}

// supposition gives one term a number.
type supposition struct {
	term *term
	n    int64
	// read, if it is set, gives the memory that cannot change.
	read func(address uint64, size int64) (int64, bool)
}

// supposing returns what follows if v is the number n.
func supposing(v Value, n int64) supposition { return supposition{term: v.term, n: n - v.offset} }

func (s *supposition) evaluate(v Value) (int64, bool) {
	t := v.term
	switch {
	case t == nil:
		return v.offset, true
	case t == s.term:
		return s.n + v.offset, true
	case t.origin < loaded || t.origin == loaded && s.read == nil || t.origin == started:
		return 0, false
	}
	left, ok := s.evaluate(t.left)
	if !ok {
		return 0, false
	}
	if t.origin == loaded {
		n, ok := s.read(uint64(left), t.n)
		return n + v.offset, ok
	}
	right, ok := s.evaluate(t.right)
	return compute(t.origin, left, right, t.n) + v.offset, ok
}

// positive strips a condition of its negations.
func positive(v Value) (core Value, negated bool) {
	for v.isNegation() {
		v, negated = v.term.left, !negated
	}
	return v, negated
}

// opposite returns a condition that holds where another does not.
func (ts *terms) opposite(condition Value) Value {
	if condition.isNegation() {
		return condition.term.left
	}
	return ts.equal(condition, Value{})
}

// pin returns the number that a condition without negations fixes, and the outcome on which it does.
func pin(core Value) (s supposition, outcome bool) {
	if core.isTruth() && core.term.right.term == nil {
		return supposing(core.term.left, core.term.right.offset), true
	}
	return supposing(core, 0), false
}

// decide tells whether a condition is nonzero, given some that are.
func decide(facts []Value, condition Value) (holds, known bool) {
	asked, negated := positive(condition)
	if asked.term == nil {
		return (asked.offset != 0) != negated, true
	}
	if asked.isElement() {
		return !negated, true
	}
	supposed, outcome := pin(asked)
	for _, fact := range facts {
		core, isFalse := positive(fact)
		if core == asked {
			return isFalse == negated, true
		}
		if fixed, when := pin(core); when != isFalse {
			if n, ok := fixed.evaluate(asked); ok {
				return (n != 0) != negated, true
			}
		}
		if n, ok := supposed.evaluate(fact); ok && n == 0 {
			return outcome == negated, true
		}
		if a, b := core.term, asked.term; core.is(below) && asked.is(below) && a.left == b.left && a.n == b.n && a.right.term == nil && b.right.term == nil &&
			(compute(below, a.right.offset, b.right.offset, a.n) != 0) != isFalse {
			return isFalse == negated, true
		}
	}
	return false, false
}

// learn adds a fact. Where there are too many, one that only this function could use makes room.
func (a *arena) learn(facts []Value, fact Value) []Value {
	// Ways keep the facts that they share, so one condition must have one form, whichever branch tested it.
	for fact.isNegation() && fact.term.left.isNegation() {
		fact = fact.term.left.term.left
	}
	facts = a.facts.copy(facts, 1)
	if len(facts) >= mostTracedFacts {
		i := slices.IndexFunc(facts[:mostTracedFacts/2], Value.isPrivate)
		if i < 0 {
			i = mostTracedFacts / 2
		}
		facts = slices.Delete(facts, i, i+1)
	}
	return append(facts, fact)
}

// unlearn drops the facts that rest on some terms.
func (a *arena) unlearn(facts []Value, stale func(*term) bool) []Value {
	return a.without(facts, func(fact Value) bool { return fact.has(stale) })
}

// without drops some values from a list. Ways share their lists, so it changes none in place.
func (a *arena) without(values []Value, drops func(Value) bool) []Value {
	if !slices.ContainsFunc(values, drops) {
		return values
	}
	return slices.DeleteFunc(a.facts.copy(values, 0), drops)
}

// has reports whether a value is made of a term that passes a test.
func (v Value) has(test func(*term) bool) bool {
	return v.term != nil && (test(v.term) || v.term.origin >= loaded && (v.term.left.has(test) || v.term.right.has(test)))
}
