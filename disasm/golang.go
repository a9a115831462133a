package disasm

import (
	"iter"
	"slices"
	"strings"

	"lockspy/snapshot"
)

// This file reads code with Go's calling convention. There every function has a name, and a lock's own code is
// inlined, so the caller tells what an instruction does to locks. It learns here on what values, and in what order.

// NewGoAnalyzer returns an analyzer that follows values through one function of Go at a time.
func NewGoAnalyzer(arch *snapshot.Arch, program Program) *Analyzer {
	a := NewAnalyzer(arch, program)
	a.isGo, a.arguments, a.scratch = true, []int{rax, rbx, rcx, rdi, rsi, 8}, nil
	if arch == snapshot.ARM64 {
		a.arguments = []int{0, 1, 2, 3, 4, 5}
	}
	for register := range flags + 1 {
		if register != arch.SP && register != arch.FP {
			a.scratch = append(a.scratch, register)
		}
	}
	return a
}

// ClosureRegister is where a function of Go is given its closure.
func ClosureRegister(arch *snapshot.Arch) int {
	if arch == snapshot.ARM64 {
		return 26
	}
	return rdx
}

func (f *Function) callInGo(s *state, in *located) bool {
	if f.calls[in.pc] == nil {
		f.calls[in.pc] = &callee{entry: in.target}
	}
	name := f.program.Name(in.target)
	inRuntime := func(prefixes ...string) bool {
		return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(strings.TrimPrefix(name, "runtime."), prefix) })
	}
	switch {
	case inRuntime("morestack", "panic", "goPanic", "gopanic", "throw"): // the first starts the function anew
		return false
	case inRuntime("gcWriteBarrier", "duff"): // these keep the registers
		return true
	}
	for _, register := range f.arguments {
		if passed := s.get(register); f.onStack(s, passed) {
			s.forget(passed, 8)
		}
	}
	for _, register := range f.scratch {
		s.registers[register] = clobbered
	}
	// Each result gets its name now, so that all the ways on from here agree on it.
	for _, register := range f.arguments[:2] {
		f.read(s, register, in.pc)
	}
	return true
}

// Sites yields the addresses of the calls with their targets, which are 0 if indirect, and of the atomic instructions with 0.
func (f *Function) Sites() iter.Seq2[uint64, uint64] {
	return func(yield func(pc, target uint64) bool) {
		for _, b := range f.blocks {
			for i := range b.instructions {
				in := &b.instructions[i]
				if b.in != nil && (f.calls[in.pc] != nil || slices.ContainsFunc(in.effects, isAtomic)) && !yield(in.pc, in.target) {
					return
				}
			}
		}
	}
}

func isAtomic(e effect) bool { return e.action.isAtomic() }

// AtomicAt returns the address on which the instruction at pc works atomically, if it does.
func (f *Function) AtomicAt(pc uint64) (Value, bool) {
	for _, e := range f.events[pc] {
		if e.atomic.isAtomic() {
			return e.lock, true
		}
	}
	return Value{}, false
}

// Walk follows every way on from the instruction that covers pc, or back from it, until stop says so.
// It reports whether some way gets to the function's end, or to its start.
func (f *Function) Walk(pc uint64, back bool, stop func(pc uint64) bool) (escapes bool) {
	seen := map[*block]bool{}
	var walk func(b *block, instructions []located)
	enter := func(b *block) {
		if !seen[b] {
			seen[b] = true
			walk(b, b.instructions)
		}
	}
	walk = func(b *block, instructions []located) {
		for i := range instructions {
			if back {
				i = len(instructions) - 1 - i
			}
			if stop(instructions[i].pc) {
				return
			}
		}
		if back {
			escapes = escapes || b == f.blocks[0]
			for _, e := range b.previous {
				if e.from.out[e.n] != nil {
					enter(e.from)
				}
			}
			return
		}
		escapes = escapes || b.exit != nil
		for n, next := range b.next {
			if b.out[n] != nil {
				enter(next)
			}
		}
	}
	for _, b := range f.blocks {
		switch i := slices.IndexFunc(b.instructions, func(in located) bool { return pc-in.pc < in.size }); {
		case i < 0:
			continue
		case back:
			walk(b, b.instructions[:i])
		default:
			walk(b, b.instructions[i+1:])
		}
		return escapes
	}
	return true
}

// Variable returns what the function has stored at an address, if that is known at this point.
func (p *Point) Variable(address Value) (Value, bool) { return p.state.stored(address) }

// FromCallee translates a value of the function that is called at this point, which is at pc.
func (p *Point) FromCallee(v Value, pc uint64) Value {
	return p.function.inCaller(p.state.clone(), v, pc)
}

// CallSize is the size of a direct call.
func CallSize(arch *snapshot.Arch) uint64 {
	if arch == snapshot.ARM64 {
		return 4
	}
	return 5
}

// IsClosure reports whether a value is the closure that its function was given.
func (v Value) IsClosure(arch *snapshot.Arch) bool { return v.isEntry(ClosureRegister(arch)) }

// Farthest returns the greatest offset from a pointer at which the function at this point loads or stores.
func (p *Point) Farthest(pointer Value) (offset uint64) {
	f := p.function
	for _, b := range f.blocks {
		if b.in == nil {
			continue
		}
		s := b.in.clone()
		for i := range b.instructions {
			for _, e := range b.instructions[i].effects {
				if at := f.operand(s, e); (e.action == load || e.action == store) && at.term == pointer.term && at.offset > 0 {
					offset = max(offset, uint64(at.offset))
				}
			}
			f.step(s, &b.instructions[i])
		}
	}
	return offset
}
