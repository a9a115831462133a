package x86

import (
	"strings"

	"golang.org/x/arch/x86/x86asm"
)

// Manner tells how far an access could be an atomic one.
type Manner uint8

// The manners.
const (
	Plain      Manner = iota // no compiler makes an atomic operation of it
	Arithmetic               // on a word; LLVM can fold an atomic load and store into it
	Move                     // of a word, which is what atomic loads and stores become
	Locked
	Exchange // a locked instruction of which locks are made
)

// Access is what an instruction does to its memory operand.
type Access struct {
	// Size is 0 if it is not certain that any byte is touched. It may be too small, but never too large.
	Size   int
	Writes bool
	Manner Manner
	// Loads is the general register that a load of a word changes, or None.
	Loads Register
}

// Access returns what the instruction does to its memory operand.
func (in *Instruction) Access() Access {
	if !in.HasMemory {
		return Access{}
	}
	a := in.integerAccess()
	if a.Size == 0 {
		a = in.otherAccess()
	}
	if in.Locked && a.Manner < Locked {
		a.Manner, a.Writes = Locked, true
	}
	if in.Locked && (in.Opcode&^1 == 0x1b0 || in.Opcode == 0x1ab || in.Opcode == 0x1b3 || in.Opcode == 0x1ba || in.Opcode == 0x1c7) {
		a.Manner = Exchange
	}
	return a
}

func (in *Instruction) integerAccess() Access {
	op, group, size := in.Opcode, in.Reg&7, in.sizeByOpcode()
	target := in.Reg
	if op < 0x100 && size == 1 && in.rex == 0 {
		target &= 3 // ah to bh
	}
	switch {
	case in.vector != 0:
	case op == 0x88 || op == 0x89 || op == 0xc6 || op == 0xc7:
		return Access{size, true, Move, None}
	case op == 0x8a || op == 0x8b:
		return Access{size, false, Move, target}
	case op == 0x63:
		return Access{min(in.operandSize(), 4), false, Move, target}
	case op&^9 == 0x1b6: // movzx and movsx
		return Access{1 + int(op&1), false, Move, target}
	case op&^3 == 0x38 || op&^3 == 0x80 && group == 7 || op&^1 == 0x84 || op&^1 == 0xf6 && group < 2: // cmp and test
		return Access{size, false, Move, None}
	case op < 0x40 && op&2 != 0:
		return Access{size, false, Arithmetic, target}
	case op&^1 == 0x86:
		return Access{size, true, Exchange, None}
	case op < 0x40, op&^3 == 0x80, op&^1 == 0xf6 && group < 4, op&^1 == 0xfe && group < 2, op&^1 == 0x1b0, op&^1 == 0x1c0:
		return Access{size, true, Arithmetic, None}
	case op&^1 == 0xc0 || op&^3 == 0xd0: // shifts
		return Access{size, true, Plain, None}
	case op&^1 == 0xf6:
		return Access{size, false, Plain, None}
	case op == 0xff && (group == 2 || group == 4 || group == 6) && !in.short:
		return Access{8, false, Plain, None}
	case op == 0x1ba, in.Locked && (op == 0x1ab || op == 0x1b3 || op == 0x1bb): // bit tests
		return Access{in.operandSize(), op != 0x1ba || group != 4, Plain, None}
	case op == 0x1c7 && group == 1:
		return Access{2 * in.operandSize(), true, Plain, None}
	}
	return Access{}
}

// otherAccess leaves out what does not touch its operand, or only may: gcc makes a cmov of a load that the source skips.
func (in *Instruction) otherAccess() Access {
	op, a := in.Opcode, Access{Loads: None}
	switch {
	case in.vector == evex:
		a.Size, a.Writes = in.wholeMove()
		return a
	case in.vector == 0 && (op == 0x8d || op == 0x8f || op&^0xf == 0x140 || op >= 0x100 && op <= 0x10d || op >= 0x118 && op <= 0x11f || op&^0x18 == 0x1a3):
		return a
	case op == 0x1ae || op == 0x1c7:
		return a
	case in.vector != 0:
		if a.Size, a.Writes = in.vectorAccess(); a.Size == 0 && op < 0x400 && (op > 0x1ff || op&^0xf != 0x190) {
			a.Size, a.Writes = legacyAccess(in.asLegacy())
			if isShiftCount := op > 0x1d0 && op < 0x1f4 && op&0xc == 0 && op&3 != 0; a.Size == 16 && !isShiftCount {
				a.Size = int(in.vectorBytes)
			}
		}
	default:
		a.Size, a.Writes = legacyAccess(in.Bytes)
	}
	// Atomic floating-point numbers go through movss, movsd, movd and movq.
	if a.Size <= 8 && (op&^1 == 0x110 || op == 0x16e || op == 0x17e || op == 0x1d6) {
		a.Manner = Move
	}
	return a
}

// wholeMove knows the moves of a whole vector. No other instruction with an EVEX prefix is understood,
// since each has its own rule for what a displacement of one byte counts.
func (in *Instruction) wholeMove() (size int, writes bool) {
	op := in.Opcode
	if !in.masked && (op&^1 == 0x110 && in.repeat == 0 || op&^1 == 0x128 || op&^0x10 == 0x16f) {
		return int(in.vectorBytes), op == 0x111 || op == 0x129 || op == 0x17f
	}
	return 0, false
}

// vectorAccess knows the usual instructions that exist only with a VEX prefix.
func (in *Instruction) vectorAccess() (size int, writes bool) {
	switch op := in.Opcode; {
	case op == 0x218 || op == 0x258:
		return 4, false
	case op == 0x219 || op == 0x259:
		return 8, false
	case op == 0x278 || op == 0x279:
		return 1 + int(op&1), false
	case op == 0x21a || op == 0x25a || op&^0x21 == 0x318:
		return 16, op&0x101 == 0x101
	case op >= 0x2f2 && op <= 0x2f7 || op == 0x3f0:
		return in.operandSize(), false
	case op >= 0x296 && op <= 0x2bf && op&0xf >= 6: // fused multiplications
		if op&9 == 9 {
			return in.operandSize(), false
		}
		return int(in.vectorBytes), false
	}
	return 0, false
}

// asLegacy returns the SSE instruction of which this is the VEX form.
func (in *Instruction) asLegacy() []byte {
	code := make([]byte, 0, longest)
	if in.short {
		code = append(code, 0x66)
	} else if in.repeat != 0 {
		code = append(code, in.repeat)
	}
	if in.wide {
		code = append(code, 0x48)
	}
	code = append(code, [...]string{"", "\x0f", "\x0f\x38", "\x0f\x3a"}[in.Opcode>>8]...)
	return append(code, byte(in.Opcode), byte(in.Reg&7)<<3, 0)
}

// decodeLegacy reads an instruction with x86asm, which knows the operands of those without a vector prefix.
func decodeLegacy(code []byte) (in x86asm.Inst, ok bool) {
	defer func() { _ = recover() }() // x86asm can index past the end of bytes that are no instruction
	in, err := x86asm.Decode(code, 64)
	return in, err == nil
}

func legacyAccess(code []byte) (size int, writes bool) {
	in, ok := decodeLegacy(code)
	if !ok || in.MemBytes > 16 {
		return 0, false
	}
	_, writes = in.Args[0].(x86asm.Mem)
	if name := in.Op.String(); name[0] == 'F' {
		writes = strings.Contains(name, "ST")
	}
	return in.MemBytes, writes
}

// StringOp is a string instruction. It works through the memory at RSI, RDI or both.
type StringOp struct {
	Size            int
	Reads, Repeated bool
}

// StringOp returns what a movs or a stos does. Its Size is 0 for any other instruction.
func (in *Instruction) StringOp() StringOp {
	if op := in.Opcode &^ 1; (op == 0xa4 || op == 0xaa) && in.vector == 0 && !in.Memory.Narrow && in.Memory.Segment == 0 {
		return StringOp{in.sizeByOpcode(), op == 0xa4, in.repeat != 0}
	}
	return StringOp{}
}
