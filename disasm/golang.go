package disasm

import (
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
