package disasm

import "slices"

// Function is a function's control-flow graph, with what is known at the start of each block.
type Function struct {
	*Analyzer
	entry  uint64
	inLibc bool
	role   Role
	blocks []*block
	// events has what each instruction does to locks and atomic words, and calls what each call goes to.
	events map[uint64][]event
	calls  map[uint64]*callee
	points map[uint64]*Point
	// cut is set if a function that it calls was left out for its depth, or for lack of time.
	cut bool
	// traces is set in a Tracer, which compares more conditions than a look needs to.
	traces bool
	// isConcluded is set once a Tracer is done with it. Its states then stay as they are.
	isConcluded bool
}

// event is a taking, a release, or an atomic action, which may be either.
type event struct {
	lock          Value
	takes, surely bool
	atomic        action // or 0
	written       Value
	// sets is set if it takes a word that is free when it is zero.
	sets bool
}

func (a *Analyzer) analyse(entry uint64, limit int) *Function {
	f := &Function{Analyzer: a, entry: entry, inLibc: a.program.IsLibc(entry), blocks: a.graph(entry, limit), events: map[uint64][]event{}, calls: map[uint64]*callee{}}
	if f.blocks == nil || !f.solve() {
		return nil
	}
	if f.role = Lookup(a.program.Name(entry)).Role; f.role == NoRole {
		f.role = f.shape()
	}
	return f
}

func (f *Function) size() (instructions int) {
	for _, b := range f.blocks {
		instructions += len(b.instructions)
	}
	return instructions
}

func (f *Function) entryState() *state {
	s := new(state)
	for register := range s.registers {
		s.registers[register] = entryValue(register)
	}
	return s
}

// solve follows the blocks until nothing changes, and reports whether that came about in time.
// A loop starts afresh whenever something new enters it, so that no earlier guess lingers there.
func (f *Function) solve() bool {
	allowed := min(stepsPerInstruction*f.size(), stepsPerFunction)
	first := f.blocks[0]
	first.entered, first.in, first.dirty = f.entryState(), f.entryState(), true
	for i := 0; i < len(f.blocks); i++ {
		b := f.blocks[i]
		if !b.dirty {
			continue
		}
		if b != first {
			f.enter(b)
		}
		b.dirty = false
		cost := len(b.instructions) + len(b.previous)
		if f.steps, allowed = f.steps+cost, allowed-cost; allowed < 0 {
			return false
		}
		before := slices.Clone(b.out)
		f.follow(b)
		for n, next := range b.next {
			switch {
			case next == nil:
			case next.order > b.order:
				next.dirty = next.dirty || !before[n].equals(b.out[n])
			case b.out[n] != nil:
				if in := f.join(next.start, next.in, b.out[n]); !in.equals(next.in) {
					next.in, next.dirty, i = in, true, min(i, next.order-1)
				}
			}
		}
	}
	return true
}

func (f *Function) enter(b *block) {
	var entered *state
	for _, e := range b.previous {
		if e.from.order < b.order {
			entered = f.join(b.start, entered, e.from.out[e.n])
		}
	}
	if !entered.equals(b.entered) {
		b.entered, b.in = entered, entered
		for _, e := range b.previous {
			e.from.dirty = e.from.dirty || e.from.order > b.order
		}
	}
}

// follow works out the states in which a block is left.
func (f *Function) follow(b *block) {
	clear(b.out)
	if b.exit = nil; b.in == nil {
		return
	}
	s := b.in.clone()
	for i := range b.instructions {
		if !f.step(s, &b.instructions[i]) {
			return
		}
	}
	last := b.last()
	if last.flow == flowReturn {
		b.exit = s
	}
	hasFrame := s.get(f.arch.SP) != entryValue(f.arch.SP)
	for n, next := range b.next {
		way := s
		if last.condition != untested {
			tested, nonzero := f.read(s, last.test, last.pc), (n == 0) == (last.condition == ifNonzero)
			if tested.term == nil && nonzero != (tested.offset != 0) {
				continue
			}
			if way = s.clone(); !nonzero {
				tested = f.equal(tested, Value{})
			}
			way.assume(tested)
		}
		switch isSwitch := last.flow == flowLost && len(b.next) > 1; {
		case isSwitch && hasFrame == (next == nil) && (hasFrame || f.makesFrame()):
			// With its frame up, a function jumps to a case. Once it has given it up, it makes a tail call.
		case next != nil:
			b.out[n] = way
		default:
			if way = way.clone(); f.call(way, last) {
				b.exit = way
			}
		}
	}
}

func (f *Function) makesFrame() bool {
	return slices.ContainsFunc(f.blocks[0].instructions, func(in located) bool {
		return slices.ContainsFunc(in.effects, func(e effect) bool { return e.register == f.arch.SP })
	})
}

// step applies an instruction, and reports whether the code goes on after it.
func (f *Function) step(s *state, in *located) bool {
	delete(f.events, in.pc)
	f.applyAll(s, in)
	return in.flow != flowCall || f.call(s, in)
}

func (f *Function) applyAll(s *state, in *located) {
	for i, e := range in.effects {
		f.apply(s, e, in.pc, i)
	}
	if in.flow == flowNext {
		s.registers[temporary], s.registers[segment] = Value{}, Value{}
	}
}

func (f *Function) unknown(pc uint64, n int) Value {
	return f.value(term{origin: computed, at: pc, n: int64(n)})
}

// read returns a register's value, which gets a name of its own if a call has spoiled it.
func (f *Function) read(s *state, register int, pc uint64) Value {
	if register != none && s.registers[register] == spoiled {
		return f.name(s, register, pc)
	}
	return s.get(register)
}

func (f *Function) name(s *state, register int, pc uint64) Value {
	v := f.unknown(pc, registers+1+register)
	if !f.isConcluded {
		s.set(register, v)
	}
	return v
}

func (f *Function) operand(s *state, e effect) Value {
	if e.scale == 0 {
		return s.get(e.base).plus(e.offset)
	}
	return f.sum(s.get(e.base).plus(e.offset), s.get(e.index), e.scale)
}

// apply carries out the nth effect of the instruction at pc. A value keeps its name when it is widened or narrowed.
func (f *Function) apply(s *state, e effect, pc uint64, n int) {
	f.read(s, e.base, pc)
	f.read(s, e.index, pc)
	f.read(s, e.source, pc)
	if e.action == store {
		f.read(s, e.register, pc)
	}
	var result Value
	known := true
	switch base := s.get(e.base); e.action {
	case set:
		if result = f.operand(s, e); e.size == 4 && result.term == nil {
			result.offset = int64(int32(result.offset))
		}
	case load:
		result = f.load(s, f.operand(s, e), e.size, pc, n)
	case store:
		address, value := f.operand(s, e), s.get(e.register)
		if h := s.find(address); h != nil && h.most > 0 && value == (Value{}) {
			f.release(s, pc, address, true, false)
		}
		f.store(s, cell{address, value, e.size})
		return
	case isEqual:
		result = f.equal(s.get(e.source), f.operand(s, e))
	case mask:
		result, known = base, e.offset == 0xff || base.isTruth() && e.offset&1 == 1
		if base.term == nil {
			result, known = constant(base.offset&e.offset), true
		} else if !known && f.traces {
			result, known = f.combine(masked, base, constant(e.offset), 0), true
		}
	case toggle:
		if result, known = constant(base.offset^e.offset), base.term == nil; base.isTruth() && e.offset == 1 {
			result, known = f.equal(base, Value{}), true
		} else if f.traces {
			result, known = f.combine(toggled, base, constant(e.offset), 0), true
		}
	case maskBy:
		if known = f.traces; known {
			result = f.combine(masked, base, s.get(e.source), 0)
		}
	case unite:
		if known = f.traces; known {
			result = f.combine(united, base, s.get(e.source), 0)
		}
	case clobber:
		known = false
	default:
		result = f.atomic(s, e, pc)
	}
	if !known || result.depth() > deepest {
		result = f.unknown(pc, n)
	}
	s.set(e.register, result)
}

func (f *Function) onStack(s *state, address Value) bool {
	return address.term != nil && (address.term == s.get(f.arch.SP).term || address.is(onEntry) && address.term.n == int64(f.arch.SP))
}

func (f *Function) load(s *state, address Value, size uint8, pc uint64, n int) Value {
	if c := s.cell(address); c != nil && size <= c.size {
		return c.value
	}
	if addr, ok := address.Constant(); ok && size == 8 {
		if pointer, _, ok := f.program.Link(addr); ok && pointer != 0 {
			return constant(int64(pointer))
		}
	}
	// Flags and counts change under other threads' hands, while pointers to locks are taken to stay.
	if size < 4 && !f.traces || size > 8 || f.onStack(s, address) {
		value := f.unknown(pc, n)
		if f.onStack(s, address) && !f.isConcluded {
			f.store(s, cell{address, value, size})
		}
		return value
	}
	return f.value(term{origin: loaded, left: address, n: int64(size)})
}

// store remembers the function's own variables, and the pointers that it puts in its arguments' objects.
func (f *Function) store(s *state, c cell) {
	s.forget(c.address, c.size)
	if c.size <= 8 && f.onStack(s, c.address) || c.size == 8 && c.address.is(onEntry) && !c.value.isSmall() {
		s.remember(c)
	}
}

func (v Value) isSmall() bool { return v.term == nil && v.offset < smallestAddress }

// isLockedState reports whether a constant could mark a lock as held. The top two bits are for marking waiters.
func (v Value) isLockedState() bool { return v.term == nil && 0 < v.offset && v.offset < 1<<30 }

// atomic reads an atomic action as one on a lock word. If it compares and then writes a constant, or adds one
// reader, it takes the lock. Any other may release it. It returns what the action leaves in its register.
func (f *Function) atomic(s *state, e effect, pc uint64) Value {
	address, written, result := f.operand(s, e), s.get(e.source), f.unknown(pc, none)
	s.forget(address, e.size)
	takes, surely, failure := false, e.action != compareAndSwap, result
	sets := written.isLockedState() && (e.action == swap || e.action == compareAndSwap && s.get(e.register) == Value{})
	switch e.action {
	case compareAndSwap:
		expected := s.get(e.register)
		takes = written == expected.plus(1) || written.isLockedState()
		surely = written == Value{} && expected.isLockedState() // if it fails, a call finishes the release
		succeeded := f.equal(result, expected)
		s.set(flags, succeeded)
		failure = f.equal(succeeded, Value{})
	case swap:
		takes = e.size == 1 && written == constant(1) // a test-and-set
	case storeExclusive:
		takes = written.isLockedState() || written.is(loaded) && written.term.left == address && written.offset == 1
	default:
	}
	if takes {
		s.take(address, false, attempt{failure: failure})
	} else {
		// Rust unlocks so. A 64-bit word is a reference count, and a global's address always tells what it was.
		lowers := e.action == fetchAdd && e.source != none && (written.term != nil || written.offset < 0)
		s.release(address, surely, e.size == 4 && address.term != nil && (lowers || e.action == swap && written == Value{}))
	}
	f.note(pc, event{lock: address, takes: takes, surely: surely, atomic: e.action, written: written, sets: takes && sets})
	return result
}

func (f *Function) note(pc uint64, e event) {
	if f.events != nil {
		f.events[pc] = append(f.events[pc], e)
	}
}

func (f *Function) release(s *state, pc uint64, lock Value, surely, unlocks bool) {
	s.release(lock, surely, unlocks)
	f.note(pc, event{lock: lock, surely: surely})
}
