package disasm

import (
	"slices"
)

// callee is what a call of a function does, in terms of the registers that it is entered with.
type callee struct {
	entry uint64 // 0 if its code is not known
	Primitive
	// opaque is set if it could not be read, so that it may release anything.
	opaque bool
	// delegates is set if it may make a callback or wake another thread, itself or further down.
	delegates bool
	// exit is the state in which it returns, or nil if it leaves its caller's locks and memory alone.
	exit *state
	// atomic is set for the helpers that arm64 compilers call in place of one atomic instruction.
	atomic []effect
	// unread is set until it has been summarised, and cutAt is the depth at which that was done if a shallower call could learn more.
	unread, inLibc bool
	cutAt          int
}

// resolve returns what an instruction calls, looking through PLT stubs and the GOT.
func (f *Function) resolve(s *state, in *located) *callee {
	target := in.target
	if target == 0 && in.size != 0 {
		if pointer, ok := s.get(in.via).Constant(); ok && in.slot == 0 {
			target = pointer
		}
	}
	if target == 0 {
		return f.imported(in.slot)
	}
	if f.callees[target] == nil {
		if slot, isStub := f.StubSlot(target); isStub {
			return f.imported(slot)
		}
	}
	return f.calleeAt(target)
}

func (f *Function) imported(slot uint64) *callee {
	target, name, ok := f.program.Link(slot)
	row := Lookup(name)
	switch {
	case !ok:
		return &callee{opaque: true, delegates: true}
	case !row.Role.needsReading() || target == 0: // what is not bound has not been called yet
		return &callee{entry: target, Primitive: row}
	default:
		return f.calleeAt(target)
	}
}

func (f *Function) calleeAt(entry uint64) *callee {
	c := f.callees[entry]
	if c == nil {
		name := f.program.Name(entry)
		c = &callee{entry: entry, Primitive: Lookup(name), atomic: f.outlinedAtomic(entry)}
		c.unread, c.inLibc, c.delegates = c.Role.needsReading() && c.atomic == nil, f.program.IsLibc(entry), wakesOthers(name)
		f.callees[entry] = c
	}
	switch {
	case c.inLibc && c.Names == "" && c.atomic == nil && (f.depth > 0 || !f.inLibc): // only libc's own frames need its insides
		return &callee{entry: entry, delegates: c.delegates}
	case !c.unread && c.cutAt <= f.depth:
		return c
	case f.allowance() == 0:
		return &callee{entry: entry, opaque: true, cutAt: f.depth + 1}
	default:
		c = &callee{entry: entry, inLibc: c.inLibc, delegates: c.delegates}
		f.callees[entry] = &callee{entry: entry, opaque: true} // for a call that comes back to it
		limit := f.allowance()
		f.depth++
		body := f.analyse(entry, limit)
		f.depth--
		if c.opaque = body == nil; body != nil {
			body.summarise(c)
		}
		if body == nil || body.cut {
			c.cutAt = f.depth
		}
		if f.steps > f.limit { // the next question may have more time for it
			f.cutShort = append(f.cutShort, c)
		}
	}
	f.callees[entry] = c
	return c
}

// allowance returns the size of the largest function that is worth summarising now. When time
// runs short, that is a lock's own function, called directly or by a wrapper.
func (a *Analyzer) allowance() int {
	switch {
	case a.depth == deepestCall || a.steps > a.limit+2*stepsPerQuestion:
		return 0
	case a.steps <= a.limit:
		return max(largestCallee>>a.depth, largestDeepCallee)
	case a.depth <= 1:
		return largestPrimitive
	case a.steps <= a.limit+stepsPerQuestion/2:
		return largestWrapper
	default:
		return 0
	}
}

// summarise records what the function does for its callers.
func (f *Function) summarise(c *callee) {
	for _, b := range f.blocks {
		c.exit = f.join(0, c.exit, b.exit)
	}
	if c.exit == nil {
		c.Role = Ends
		return
	}
	c.exit, c.Role = c.exit.clone(), f.role
	if !f.inLibc && f.role == NoRole {
		for _, inner := range f.calls {
			c.delegates = c.delegates || inner.delegates
		}
	}
	released := map[Value]bool{}
	for _, events := range f.events {
		for _, e := range events {
			released[e.lock] = released[e.lock] || !e.takes
		}
	}
	if f.role == Reenters {
		c.Role = NoRole
		c.exit.makeSure(func(lock Value) bool { return !released[lock] })
	}
	c.exit.cells = slices.DeleteFunc(c.exit.cells, func(cell cell) bool { return f.onStack(c.exit, cell.address) })
	c.exit.holds = slices.DeleteFunc(c.exit.holds, func(h hold) bool {
		isOwnWord := c.Role != NoRole && h.lock.term == entryValue(f.arguments[0]).term
		// What is taken and released under two tests of one condition only seems to be left held.
		return isOwnWord || h.least == 0 && !h.mayDrop && released[h.lock] || h.least == 0 && !h.unlocks && h.lock.isPrivate()
	})
}

// needsReading reports whether only its code tells what a function with this role does.
func (r Role) needsReading() bool { return r == NoRole || r == Reenters }

// call applies a call, and reports whether it returns.
func (f *Function) call(s *state, in *located) bool {
	if f.isGo {
		return f.callInGo(s, in)
	}
	c := f.resolve(s, in)
	f.calls[in.pc], f.cut = c, f.cut || c.cutAt > deepestCall/2
	if c.Role == Ends {
		return false
	}
	if c.atomic != nil {
		f.apply(s, c.atomic[0], in.pc, 0)
		return true
	}
	before, result := s, f.unknown(in.pc, registers)
	if c.exit != nil {
		before = s.clone()
	}
	if c.Role == Exchanges {
		result = f.exchange(s, in.pc)
	}
	f.forgetPassed(s)
	if c.opaque {
		s.doubt(func(Value) bool { return true })
	}
	if c.exit != nil {
		returned := f.applySummary(s, before, c.exit, in.pc)
		if c.Role == NoRole {
			result = returned
		}
	}
	switch lock := f.read(before, f.arguments[c.Argument], in.pc); c.Role {
	case Takes, Tries, TriesForTrue:
		failure := result
		if c.Role == TriesForTrue {
			failure = f.equal(result, Value{})
		}
		s.take(lock, c.Role == Takes, attempt{failure, c.Role == Takes})
		f.note(in.pc, event{lock: lock, takes: true})
	case Releases:
		f.release(s, in.pc, lock, true, true)
	default:
	}
	for _, register := range f.scratch {
		// gcc keeps values in the registers that it knows a callee to leave alone.
		if c.exit == nil || !c.exit.registers[register].isEntry(register) {
			s.registers[register] = clobbered
		}
	}
	s.registers[0], s.registers[temporary], s.registers[segment] = result, Value{}, Value{}
	if c.exit != nil { // Rust returns a guard in two registers
		s.registers[1] = f.inCaller(before, c.exit.registers[1], in.pc)
	}
	return true
}

// forgetPassed forgets the variables that a callee may write through the addresses that it is given.
// One that points to a held lock is a guard's, and stays.
func (f *Function) forgetPassed(s *state) {
	for _, register := range f.arguments {
		if passed := s.get(register); f.onStack(s, passed) {
			s.cells = slices.DeleteFunc(s.cells, func(c cell) bool {
				guards := slices.ContainsFunc(s.holds, func(h hold) bool { return h.lock == c.value })
				return c.value.isSmall() || c.address == passed && !guards
			})
		}
	}
}

// applySummary does to s what a callee did to get to its exit, and returns the callee's result.
func (f *Function) applySummary(s, before, exit *state, pc uint64) Value {
	for _, h := range exit.holds {
		lock := f.inCaller(before, h.lock, pc)
		if h.mayDrop {
			f.release(s, pc, lock, h.dropped, h.unlocks)
			if source, isLoaded := h.lock.LoadedFrom(); isLoaded && !h.dropped && h.unlocks && f.events != nil {
				if guard := f.inCaller(before, source, pc); f.onStack(before, guard) {
					f.events[pc][len(f.events[pc])-1].guard = guard
				}
			}
		}
		for n := range max(h.least, min(h.most, 1)) {
			s.take(lock, n < h.least, attempt{f.inCaller(before, h.failure, pc), h.counted})
			f.note(pc, event{lock: lock, takes: true})
		}
	}
	for _, c := range exit.cells {
		f.store(s, cell{f.inCaller(before, c.address, pc), f.inCaller(before, c.value, pc), c.size})
	}
	return f.inCaller(before, exit.registers[0], pc)
}

// inCaller translates a value of the function that is called at pc, in the state s.
func (f *Function) inCaller(s *state, v Value, pc uint64) Value {
	t := v.term
	if t == nil || v == clobbered {
		return v
	}
	var result Value
	switch t.origin {
	case onEntry:
		result = f.read(s, int(t.n), pc)
	case loaded:
		result = f.load(s, f.inCaller(s, t.left, pc), uint8(t.n), pc, 3*registers+int(t.left.offset&0xffff))
	case summed:
		result = f.sum(f.inCaller(s, t.left, pc), f.inCaller(s, t.right, pc), t.n)
	case equality:
		result = f.equal(f.inCaller(s, t.left, pc), f.inCaller(s, t.right, pc))
	case below, masked, united, toggled:
		result = f.combine(t.origin, f.inCaller(s, t.left, pc), f.inCaller(s, t.right, pc), t.n)
	case started:
		result = f.value(term{origin: started, at: pc, left: f.inCaller(s, t.left, pc), right: t.right})
	default:
		result = f.value(term{origin: inCallee, at: pc, left: Value{term: t}})
	}
	if result.depth() > deepest {
		result = f.value(term{origin: inCallee, at: pc, left: Value{term: t}})
	}
	return result.Plus(v.offset)
}
