package races

import (
	"slices"
	"strings"

	"golang.org/x/arch/x86/x86asm"

	"lockspy/disasm/x86"
	"lockspy/snapshot"
)

// An optimiser may load what the source reads only under a condition: before a loop, or for a conditional move. The
// value is then thrown away if the condition is false. So a load counts only if its value has an effect on every path.

// registers has a bit for each general register as the encoding numbers them, for each XMM register, and for the flags.
type registers uint64

const (
	rax, xmm0, flags registers = 1, 1 << 16, 1 << 32

	vectors     registers = 0xffff << 16
	arguments   registers = 0x3c6 | 0xff<<16 // rdi, rsi, rdx, rcx, r8, r9 and xmm0 to xmm7
	calleeSaved registers = 0xf028           // rbx, rbp and r12 to r15
)

// taint is where a loaded value, and all that was computed from it, is at one point of a path.
type taint struct {
	held registers
	// fresh were written since the last choice, and merged combine it with their earlier value, as a sum does.
	// Only those count as an argument or a result: any other may be a leftover.
	fresh, merged registers
	// afterChoice is set once a condition that does not depend on the value has been passed.
	afterChoice bool
	isBoolean   bool
}

func (t taint) chosen() taint {
	t.fresh, t.afterChoice = t.merged, true
	return t
}

func (t taint) without(r registers) taint {
	t.held, t.fresh, t.merged = t.held&^r, t.fresh&^r, t.merged&^r
	return t
}

func (t taint) with(r registers) taint {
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
	case flow == x86.Branch && p.held&flags != 0:
		f.isRead = true
	case flow == x86.Branch:
		f.goOn(next, p.chosen())
		f.goOn(next+uint64(in.Distance()), p.chosen())
	case flow == x86.Return && p.fresh&(rax|xmm0) == 0, flow == x86.IndirectJump && !isPassed:
		f.goOn(next, p.without(p.held))
	case (flow == x86.Call || flow == x86.IndirectCall) && !isPassed:
		f.goOn(next, p.without(^calleeSaved))
	}
}

// compute returns the taints that can follow an instruction that does not jump.
func (f *valueFlow) compute(in *x86.Instruction, t taint, isLoad bool) []taint {
	o, ok := operandsOf(in)
	if !ok {
		return slices.DeleteFunc([]taint{t}, func(taint) bool { return isLoad || t.held&vectors != 0 })
	}
	isTainted, isKept := isLoad || t.held&o.sources != 0, t.held&o.updated != 0
	f.isRead = f.isRead || t.held&(o.sources|o.updated|o.address) != 0
	switch {
	case t.held&o.address != 0, isTainted && o.hasEffect, o.selects && t.held&flags != 0:
		return nil
	case o.selects && isTainted:
		return []taint{t.chosen(), t.chosen().with(o.written)}
	case o.selects && isKept:
		return []taint{t.chosen().with(o.written), t.chosen().without(o.written)}
	case o.joins && t.isBoolean && (o.sources|o.updated)&^t.held != 0 && (isTainted || isKept): // a && b, without a branch
		return []taint{t.chosen().without(t.held)}
	case !isTainted && !isKept:
		return []taint{t.without(o.written)}
	}
	if t = t.with(o.written); isTainted {
		t.merged |= o.updated
	}
	t.isBoolean = t.isBoolean || o.sources == flags
	return []taint{t}
}

// operands is how an instruction moves data.
type operands struct {
	// It reads sources and updated, and the latter is among written. Address has those that find its memory.
	sources, updated, written, address registers
	// hasEffect is set if it stores or may trap, selects for a conditional move, and joins if it can combine two conditions.
	hasEffect, selects, joins bool
}

func operandsOf(in *x86.Instruction) (o operands, ok bool) {
	defer func() { ok = recover() == nil && ok }() // x86asm can index past the end of bytes that are no instruction
	x, err := x86asm.Decode(in.Bytes, 64)
	name := x.Op.String()
	isAny := func(prefixes ...string) bool {
		return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
	}
	if err != nil || x.Len != len(in.Bytes) || isAny("NOP", "PREFETCH", "V") {
		return o, false
	}
	for i, arg := range x.Args {
		switch arg := arg.(type) {
		case x86asm.Mem:
			o.address |= registerOf(arg.Base) | registerOf(arg.Index)
		case x86asm.Reg:
			if i == 0 {
				o.written = registerOf(arg)
			} else {
				o.sources |= registerOf(arg)
			}
		}
	}
	o.hasEffect, o.selects, o.joins = in.Access().Writes, isAny("CMOV"), x.Op == x86asm.AND || x.Op == x86asm.OR || x.Op == x86asm.TEST
	switch {
	case x.Op == x86asm.LEA:
		o.sources, o.updated, o.address = o.address&^o.written, o.address&o.written, 0
	case x.Op == x86asm.CMP || x.Op == x86asm.BT || isAny("TEST", "PTEST", "COMIS", "UCOMIS"):
		o.sources, o.written = o.sources|o.written, flags
	case x.Op == x86asm.PUSH:
		o.sources, o.written, o.hasEffect = o.written, 0, true
	case x.Op == x86asm.DIV || x.Op == x86asm.IDIV || x.Op == x86asm.MUL:
		o.sources, o.written, o.hasEffect = o.written|rax, 0, true
	case isAny("XOR", "PXOR", "SUB") && x.Args[0] == x.Args[1]:
		o.sources = 0
	case !isAny("MOV", "SET", "CVT", "POP", "PSHUF") && (x.Op != x86asm.IMUL || x.Args[2] == nil):
		o.updated = o.written
	}
	reads, replaces := in.Flags()
	if reads {
		o.sources |= flags
	}
	if replaces || isAny("INC", "DEC", "SHL", "SHR", "SAR") {
		o.written |= flags
	}
	return o, true
}

func registerOf(r x86asm.Reg) registers {
	switch {
	case r >= x86asm.AL && r <= x86asm.BL:
		return 1 << (r - x86asm.AL)
	case r >= x86asm.AH && r <= x86asm.R15B:
		return 1 << (r - x86asm.AH)
	case r >= x86asm.AX && r <= x86asm.R15:
		return 1 << ((r - x86asm.AX) % 16)
	case r >= x86asm.X0 && r <= x86asm.X15:
		return xmm0 << (r - x86asm.X0)
	default:
		return 0
	}
}
