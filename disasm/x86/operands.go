package x86

import (
	"slices"
	"strings"

	"golang.org/x/arch/x86/x86asm"
)

// Registers has a bit for each general register as the encoding numbers them, for each XMM register, and for the flags.
type Registers uint64

// The registers that are not general ones.
const (
	Vectors Registers = 0xffff << 16
	Flags   Registers = 1 << 32
)

const rax, xmm0 Registers = 1 << RAX, 1 << 16

// Operands is how an instruction moves data.
type Operands struct {
	// It reads Sources and Updated, and the latter is among Written. Address has those that find its memory.
	Sources, Updated, Written, Address Registers
	// HasEffect is set if it stores or may trap, Selects for a conditional move, and Joins if it can combine two conditions.
	HasEffect, Selects, Joins bool
}

// Operands returns how the instruction moves data. It is not ok for one that moves none, or is not understood.
func (in *Instruction) Operands() (o Operands, ok bool) {
	x, ok := decodeLegacy(in.Bytes)
	name := x.Op.String()
	isAny := func(prefixes ...string) bool {
		return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
	}
	if !ok || x.Len != len(in.Bytes) || isAny("NOP", "PREFETCH", "V") {
		return o, false
	}
	for i, arg := range x.Args {
		switch arg := arg.(type) {
		case x86asm.Mem:
			o.Address |= registerOf(arg.Base) | registerOf(arg.Index)
		case x86asm.Reg:
			if i == 0 {
				o.Written = registerOf(arg)
			} else {
				o.Sources |= registerOf(arg)
			}
		}
	}
	o.HasEffect, o.Selects, o.Joins = in.Access().Writes, isAny("CMOV"), x.Op == x86asm.AND || x.Op == x86asm.OR || x.Op == x86asm.TEST
	switch {
	case x.Op == x86asm.LEA:
		o.Sources, o.Updated, o.Address = o.Address&^o.Written, o.Address&o.Written, 0
	case x.Op == x86asm.CMP || x.Op == x86asm.BT || isAny("TEST", "PTEST", "COMIS", "UCOMIS"):
		o.Sources, o.Written = o.Sources|o.Written, Flags
	case x.Op == x86asm.PUSH:
		o.Sources, o.Written, o.HasEffect = o.Written, 0, true
	case x.Op == x86asm.DIV || x.Op == x86asm.IDIV || x.Op == x86asm.MUL:
		o.Sources, o.Written, o.HasEffect = o.Written|rax, 0, true
	case isAny("XOR", "PXOR", "SUB") && x.Args[0] == x.Args[1]:
		o.Sources = 0
	case !isAny("MOV", "SET", "CVT", "POP", "PSHUF") && (x.Op != x86asm.IMUL || x.Args[2] == nil):
		o.Updated = o.Written
	}
	reads, replaces := in.Flags()
	if reads {
		o.Sources |= Flags
	}
	if replaces || isAny("INC", "DEC", "SHL", "SHR", "SAR") {
		o.Written |= Flags
	}
	return o, true
}

func registerOf(r x86asm.Reg) Registers {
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
