package disasm

import (
	"encoding/binary"

	"golang.org/x/arch/x86/x86asm"
)

// These are the bits of a REX prefix.
const rexB, rexX, rexR, rexW = 1, 2, 4, 8

// x86Reader reads the parts of one instruction.
type x86Reader struct {
	*decoded
	code []byte
	at   uint8
	rex  byte
}

// decodeCommon decodes the instructions that make up nearly all compiled code, twenty times
// as fast as x86asm does. It reports false for any other, and near the end of the code.
func (x *decoded) decodeCommon(code []byte) bool {
	if len(code) < longestInstruction {
		return false
	}
	*x = decoded{}
	r := x86Reader{decoded: x, code: code}
	if code[0]&0xf0 == 0x40 {
		r.rex = r.byte()
	}
	size := uint8(4)
	if r.rex&rexW != 0 {
		size = 8
	}
	if opcode := r.byte(); opcode == 0x0f {
		r.twoBytes(r.byte(), size)
	} else {
		r.oneByte(opcode, size)
	}
	x.size = r.at
	return x.op != 0
}

// These are indexed by a part of the opcode, or by the middle of the operand byte.
var (
	arithmeticOps = [...]x86asm.Op{x86asm.ADD, x86asm.OR, x86asm.ADC, x86asm.SBB, x86asm.AND, x86asm.SUB, x86asm.XOR, x86asm.CMP}
	shiftOps      = [...]x86asm.Op{4: x86asm.SHL, 5: x86asm.SHR, 7: x86asm.SAR}
	branchOps     = [...]x86asm.Op{
		x86asm.JO, x86asm.JNO, x86asm.JB, x86asm.JAE, x86asm.JE, x86asm.JNE, x86asm.JBE, x86asm.JA,
		x86asm.JS, x86asm.JNS, x86asm.JP, x86asm.JNP, x86asm.JL, x86asm.JGE, x86asm.JLE, x86asm.JG,
	}
)

func (r *x86Reader) oneByte(opcode byte, size uint8) {
	first, second := &r.args[0], &r.args[1]
	sized := size // where the lowest bit of the opcode chooses
	if opcode&1 == 0 {
		sized = 1
	}
	switch {
	case opcode&^3 == 0x88:
		r.pair(x86asm.MOV, opcode, sized)
	case opcode < 0x40 && opcode&7 < 4:
		r.pair(arithmeticOps[opcode>>3], opcode, sized)
	case opcode == 0x8d:
		if r.pair(x86asm.LEA, 2, size); second.kind != inMemory {
			r.op = 0
		}
		r.memBytes = 0
	case opcode == 0xe8 || opcode == 0xe9:
		r.op, *first = [...]x86asm.Op{x86asm.CALL, x86asm.JMP}[opcode&1], r.number(distance, 4)
	case opcode == 0xeb:
		r.op, *first = x86asm.JMP, r.number(distance, 1)
	case opcode&0xf0 == 0x70:
		r.op, *first = branchOps[opcode&15], r.number(distance, 1)
	case opcode&0xf0 == 0x50:
		r.op, *first = [...]x86asm.Op{x86asm.PUSH, x86asm.POP}[opcode>>3&1], r.register(opcode, rexB, 8)
	case opcode == 0x81:
		r.op, *second = arithmeticOps[r.operand(first, size)], r.number(immediate, 4)
	case opcode == 0x83:
		r.op, *second = arithmeticOps[r.operand(first, size)], r.number(immediate, 1)
	case opcode == 0x80:
		r.op, *second = arithmeticOps[r.operand(first, 1)], r.unsignedByte()
	case opcode&^1 == 0x84:
		r.pair(x86asm.TEST, 0, sized)
	case opcode&^7 == 0xb8:
		r.op, *first, *second = x86asm.MOV, r.register(opcode, rexB, size), r.number(immediate, size)
	case opcode&^1 == 0xc6 || opcode&^1 == 0xf6:
		if r.operand(first, sized) != 0 {
			return
		}
		if r.op = x86asm.TEST; opcode < 0xf6 {
			r.op = x86asm.MOV
		}
		if sized == 1 {
			*second = r.unsignedByte()
		} else {
			*second = r.number(immediate, 4)
		}
	case opcode == 0xc1:
		r.op, *second = shiftOps[r.operand(first, size)], r.unsignedByte()
	case opcode == 0x63 && size == 8:
		r.op, *first = x86asm.MOVSXD, r.register(r.operand(second, 4), rexR, size)
	case opcode == 0xc3:
		r.op = x86asm.RET
	case opcode == 0xc9:
		r.op = x86asm.LEAVE
	case opcode == 0xff:
		r.op = [8]x86asm.Op{2: x86asm.CALL, 4: x86asm.JMP, 6: x86asm.PUSH}[r.operand(first, 8)]
	}
}

func (r *x86Reader) twoBytes(opcode byte, size uint8) {
	first, second := &r.args[0], &r.args[1]
	switch {
	case opcode&0xf0 == 0x80:
		r.op, *first = branchOps[opcode&15], r.number(distance, 4)
	case opcode&^9 == 0xb6:
		r.op, *first = [...]x86asm.Op{x86asm.MOVZX, x86asm.MOVSX}[opcode>>3&1], r.register(r.operand(second, 1+opcode&1), rexR, size)
	case opcode == 0x1f && size == 4:
		r.op = [8]x86asm.Op{x86asm.NOP}[r.operand(first, size)]
	case opcode&^1 == 0x94:
		r.operand(first, 1)
		r.op = [...]x86asm.Op{x86asm.SETE, x86asm.SETNE}[opcode&1]
	case opcode&^1 == 0x44:
		r.pair([...]x86asm.Op{x86asm.CMOVE, x86asm.CMOVNE}[opcode&1], 2, size)
	}
}

func (r *x86Reader) byte() byte {
	r.at++
	return r.code[r.at-1]
}

func (r *x86Reader) number(kind argumentKind, size uint8) argument {
	var n int64
	switch rest := r.code[r.at:]; size {
	case 1:
		n = int64(int8(rest[0]))
	case 4:
		n = int64(int32(binary.LittleEndian.Uint32(rest)))
	default:
		n = int64(binary.LittleEndian.Uint64(rest))
	}
	r.at += size
	return argument{kind: kind, n: n}
}

func (r *x86Reader) unsignedByte() argument { return argument{kind: immediate, n: int64(r.byte())} }

// register returns the one that the lowest three of some bits name, with one bit of the prefix.
func (r *x86Reader) register(bits, extension byte, size uint8) argument {
	if bits &= 7; r.rex&extension != 0 {
		bits |= 8
	} else if size == 1 && r.rex == 0 && bits >= 4 {
		return argument{kind: inHighByte, register: dwarfNumber(bits - 4), size: 1}
	}
	return argument{kind: inRegister, register: dwarfNumber(bits), size: size}
}

// pair reads a register and another operand, in the order that the second bit of the opcode gives.
func (r *x86Reader) pair(op x86asm.Op, opcode byte, size uint8) {
	other := opcode >> 1 & 1
	r.op, r.args[1-other] = op, r.register(r.operand(&r.args[other], size), rexR, size)
}

// operand reads the operand byte and the address after it, and returns the byte's middle bits.
func (r *x86Reader) operand(to *argument, size uint8) byte {
	modRM := r.byte()
	mod, base := modRM>>6, modRM&7
	if mod == 3 {
		*to = r.register(base, rexB, size)
		return modRM >> 3 & 7
	}
	*to, r.memBytes = argument{kind: inMemory, index: none, isRelative: mod == 0 && base == 5}, size
	if base == 4 {
		sib := r.byte()
		if index := r.register(sib>>3, rexX, 8).register; index != rsp {
			to.index, to.scale = index, 1<<(sib>>6)
		}
		base = sib & 7
	}
	switch to.register = r.register(base, rexB, 8).register; {
	case mod == 0 && base == 5:
		to.register, to.n = none, r.number(immediate, 4).n
	case mod == 1:
		to.n = r.number(immediate, 1).n
	case mod == 2:
		to.n = r.number(immediate, 4).n
	}
	return modRM >> 3 & 7
}
