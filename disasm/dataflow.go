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
	// reads are the addresses from which a Tracer has lately read a small number that the function put into an argument's object.
	reads []Value
	// isConcluded is set once a Tracer is done with it. Its states then stay as they are.
	isConcluded bool
}

// event is a taking, a release, or an atomic action, which may be either.
type event struct {
	lock          Value
	takes, surely bool
	atomic        action // or 0
	written       Value
	// guard is set for a release under a condition, by a callee that finds the lock at the start of this variable.
	guard Value
	// sets is set if it takes a word that is free when it is zero, and unlocks is as in hold.
	sets, unlocks bool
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
// A loop starts afresh whenever something new enters it, so that nothing is kept from an earlier guess.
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

func (f *Function) note(pc uint64, e event) {
	if f.events != nil {
		f.events[pc] = append(f.events[pc], e)
	}
}

func (f *Function) release(s *state, pc uint64, lock Value, surely, unlocks bool) {
	s.release(lock, surely, unlocks)
	f.note(pc, event{lock: lock, surely: surely, unlocks: unlocks})
}
