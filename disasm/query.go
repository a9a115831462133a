package disasm

// This file answers what other packages ask about a Value.

// Split returns the unknown part of a value, which is the zero Value in a constant, and the number that is added to it.
func (v Value) Split() (base Value, offset int64) { return Value{term: v.term}, v.offset }

// Source returns the address that the unknown part of a value was loaded from, if it is a whole pointer.
func (v Value) Source() (address Value, ok bool) {
	if !v.is(loaded) || v.term.n != 8 {
		return Value{}, false
	}
	return v.term.left, true
}

// Array returns the pointer to which the unknown part of a value adds an index. It is zero if the offset has the array's address.
func (v Value) Array() (start, index Value, ok bool) {
	if !v.is(summed) {
		return Value{}, Value{}, false
	}
	return v.term.left, v.term.right, true
}

// ComputedAt returns the instruction, here or in a callee, whose result the unknown part of a value is, or 0.
func (v Value) ComputedAt() (pc uint64) {
	for v.is(inCallee) {
		v = v.term.left
	}
	if !v.is(computed) {
		return 0
	}
	return v.term.at
}

// Runs returns, for the ID of a thread, the function that it starts in and one that this may be meant to call. Either may be 0.
func (v Value) Runs() (entry, given uint64, ok bool) {
	if !v.is(started) {
		return 0, 0, false
	}
	if v.term.left.term == nil {
		entry = uint64(v.term.left.offset)
	}
	return entry, uint64(v.term.right.offset), true
}

// Contradicts reports whether two conditions on global variables cannot both hold. They may be of different functions.
func Contradicts(first, second Value) bool {
	f := &Function{Analyzer: new(Analyzer)}
	holds, known := decide([]Value{f.adopt(first)}, f.adopt(second))
	return known && !holds
}

// adopt makes another function's terms its own, as they stand.
func (f *Function) adopt(v Value) Value {
	if v.term == nil || v == clobbered || v.is(onEntry) {
		return v
	}
	t := *v.term
	t.left, t.right = f.adopt(t.left), f.adopt(t.right)
	return f.value(t).Plus(v.offset)
}

// ReadsMemory reports whether a value rests on what was loaded from memory.
func (v Value) ReadsMemory() bool { return v.has(func(t *term) bool { return t.origin == loaded }) }

// IsOrdering reports whether a condition asks which of two unknown values is the lower.
func (v Value) IsOrdering() bool {
	core, _ := positive(v)
	return core.is(below) && core.term.right.term != nil
}

// IsAboutOwnership reports whether a condition may be how code asks if it holds a lock already: it tests a flag,
// finds an argument or a pointer to be zero, or compares memory with something that is no constant.
func (v Value) IsAboutOwnership() bool {
	core, negated := positive(v)
	for core.is(masked) || core.is(toggled) {
		core, negated = core.term.left, true
	}
	switch t := core.term; {
	case t == nil:
		return false
	case t.origin == loaded:
		return t.n < 8 || negated
	case t.origin == onEntry:
		return negated
	case t.origin == equality && t.right.term != nil:
		return t.left.is(loaded) || t.right.is(loaded)
	case t.origin == equality || t.origin == below:
		return t.right.term == nil && 0 < t.right.offset && t.right.offset <= 2 && (t.left.is(loaded) || t.left.is(onEntry))
	default:
		return false
	}
}

// Unindexed returns the object in which an address with indices lies, or else the base of Split.
func (v Value) Unindexed() Value {
	for v.is(summed) {
		v = v.term.left
	}
	return Value{term: v.term}
}

// LoadedFrom is Source for a value to which nothing has been added.
func (v Value) LoadedFrom() (address Value, ok bool) {
	address, ok = v.Source()
	return address, ok && v.offset == 0
}

// ZeroGlobals returns the addresses of the global variables that are zero where a condition holds.
func (v Value) ZeroGlobals() []uint64 {
	if core, negated := positive(v); negated {
		return core.unitedGlobals()
	}
	return nil
}

func (v Value) unitedGlobals() []uint64 {
	switch {
	case v.offset != 0:
	case v.is(united):
		return append(v.term.left.unitedGlobals(), v.term.right.unitedGlobals()...)
	case v.is(loaded) && v.term.left.term == nil:
		return []uint64{uint64(v.term.left.offset)}
	}
	return nil
}
