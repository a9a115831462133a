package races

import (
	"slices"

	"lockspy/disasm/x86"
	"lockspy/snapshot"
)

// An optimiser may load what the source reads only under a condition: before a loop, or for a conditional move. The
// value is then thrown away if the condition is false. So a load counts only if its value has an effect on every path.

// The registers that have a part in a call.
const (
	arguments   x86.Registers = 0x3c6 | 0xff<<16 // rdi, rsi, rdx, rcx, r8, r9 and xmm0 to xmm7
	results     x86.Registers = 1 | 1<<16        // rax and xmm0
	calleeSaved x86.Registers = 0xf028           // rbx, rbp and r12 to r15
)

// taint is where a loaded value, and all that was computed from it, is at one point of a path.
type taint struct {
	held x86.Registers
	// fresh were written since the last choice, and merged combine it with their earlier value, as a sum does.
	// Only those count as an argument or a result: any other may be a leftover.
	fresh, merged x86.Registers
	// afterChoice is set once a condition that does not depend on the value has been passed.
	afterChoice bool
	isBoolean   bool
}

func (t taint) chosen() taint {
	t.fresh, t.afterChoice = t.merged, true
	return t
}

func (t taint) without(r x86.Registers) taint {
	t.held, t.fresh, t.merged = t.held&^r, t.fresh&^r, t.merged&^r
	return t
}

func (t taint) with(r x86.Registers) taint {
	t.held, t.fresh = t.held|r, t.fresh|r
	return t
}

// position is a point of a path.
type position struct {
	address uint64
	taint
}

// valueFlow follows the value of one load.
type valueFlow struct {
	code snapshot.Memory
	todo []position
	// isRead is set if some path reads the value, and isDropped if some path loses it after a choice.
	// A value that nothing reads comes from a volatile load, which the source does make.
	isRead, isDropped bool
}

// isSpeculative reports whether the instruction at an address may be a load that the source skips.
func isSpeculative(code snapshot.Memory, address uint64) bool {
	const mostPositions = 4000
	f, seen := valueFlow{code: code}, map[position]bool{}
	f.step(position{address: address}, true)
	for len(f.todo) > 0 && len(seen) < mostPositions && (!f.isRead || !f.isDropped) {
		p := f.todo[0]
		switch f.todo = f.todo[1:]; {
		case p.held == 0:
			f.isDropped = f.isDropped || p.afterChoice
		case !seen[p]:
			seen[p] = true
			f.step(p, false)
		}
	}
	return f.isRead && f.isDropped
}

func (f *valueFlow) goOn(address uint64, t taint) { f.todo = append(f.todo, position{address, t}) }

// step follows one instruction. A path ends where the value has an effect.
func (f *valueFlow) step(p position, isLoad bool) {
	var bytes [15]byte
	var in x86.Instruction
	if !in.Decode(bytes[:f.code.Read(bytes[:], p.address)]) {
		return
	}
	next := p.address + uint64(len(in.Bytes))
	// No compiler moves a load of shared memory up past a call.
	isPassed := !p.afterChoice || p.fresh&arguments != 0
	switch flow := in.Flow(); {
	case flow == x86.Next:
		for _, t := range f.compute(&in, p.taint, isLoad) {
			f.goOn(next, t)
		}
	case flow == x86.Jump:
		f.goOn(next+uint64(in.Distance()), p.taint)
	case flow == x86.Branch && p.held&x86.Flags != 0:
		f.isRead = true
	case flow == x86.Branch:
		f.goOn(next, p.chosen())
		f.goOn(next+uint64(in.Distance()), p.chosen())
	case flow == x86.Return && p.fresh&results == 0, flow == x86.IndirectJump && !isPassed:
		f.goOn(next, p.without(p.held))
	case (flow == x86.Call || flow == x86.IndirectCall) && !isPassed:
		f.goOn(next, p.without(^calleeSaved))
	}
}

// compute returns the taints that can follow an instruction that does not jump.
func (f *valueFlow) compute(in *x86.Instruction, t taint, isLoad bool) []taint {
	o, ok := in.Operands()
	if !ok {
		return slices.DeleteFunc([]taint{t}, func(taint) bool { return isLoad || t.held&x86.Vectors != 0 })
	}
	isTainted, isKept := isLoad || t.held&o.Sources != 0, t.held&o.Updated != 0
	f.isRead = f.isRead || t.held&(o.Sources|o.Updated|o.Address) != 0
	switch {
	case t.held&o.Address != 0, isTainted && o.HasEffect, o.Selects && t.held&x86.Flags != 0:
		return nil
	case o.Selects && isTainted:
		return []taint{t.chosen(), t.chosen().with(o.Written)}
	case o.Selects && isKept:
		return []taint{t.chosen().with(o.Written), t.chosen().without(o.Written)}
	case o.Joins && t.isBoolean && (o.Sources|o.Updated)&^t.held != 0 && (isTainted || isKept): // a && b, without a branch
		return []taint{t.chosen().without(t.held)}
	case !isTainted && !isKept:
		return []taint{t.without(o.Written)}
	}
	if t = t.with(o.Written); isTainted {
		t.merged |= o.Updated
	}
	t.isBoolean = t.isBoolean || o.Sources == x86.Flags
	return []taint{t}
}
