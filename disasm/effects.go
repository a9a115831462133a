package disasm

// This file applies instructions to a state.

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

// read returns a register's value, which gets a name of its own if a call has clobbered it.
func (f *Function) read(s *state, register int, pc uint64) Value {
	if register != none && s.registers[register] == clobbered {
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
		return s.get(e.base).Plus(e.offset)
	}
	return f.sum(s.get(e.base).Plus(e.offset), s.get(e.index), e.scale)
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
	case toggle: // unoptimised code flips a bool's whole byte, and then tests one bit
		if result, known = constant(base.offset^e.offset), base.term == nil; base.isTruth() && (e.offset == 1 || int8(e.offset) == -1) {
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
		if size < c.size && c.value.term == nil && c.value.offset>>(8*size) != 0 { // one store has set several fields
			return constant(c.value.offset << (64 - 8*size) >> (64 - 8*size))
		}
		if f.traces && !f.isConcluded && c.value.isSmall() && address.is(onEntry) && !f.onStack(s, address) {
			f.reads = append(f.reads, address)
		}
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
