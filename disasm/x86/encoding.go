// Package x86 splits x86-64 instructions into their fields, for code that copies and rewrites them.
// The length of an instruction follows from its encoding alone, so one that x86asm lacks can still be copied.
package x86

import "encoding/binary"

// Register numbers a general register as the encoding does.
type Register int8

// The registers that have a part of their own.
const (
	None Register = -1
	RAX  Register = 0
	RCX  Register = 1
	RSP  Register = 4
	RBP  Register = 5
	RSI  Register = 6
	RDI  Register = 7
	RIP  Register = 16
)

// The prefixes of the two segments that have a base.
const (
	FS = 0x64
	GS = 0x65
)

// Address is a memory operand.
type Address struct {
	Base, Index  Register
	Scale        byte // as a shift
	Segment      byte // FS, GS or 0
	Narrow       bool // it is computed in 32 bits
	Displacement int32
}

// Instruction is one instruction. Opcode has the number of its table in the upper byte: 1 for 0F, 2 for 0F 38 and so on.
type Instruction struct {
	Bytes  []byte
	Opcode uint16
	// Reg is the ModRM byte's middle field, with its extension.
	Reg Register
	// Memory is set if HasMemory, and else RM is the ModRM byte's register.
	Memory    Address
	HasMemory bool
	RM        Register
	Locked    bool
	// VectorRegister is the further operand that a vector prefix names, or None.
	VectorRegister Register

	vector            byte // the first byte of a VEX, EVEX or XOP prefix
	vectorBytes       uint8
	masked, wide      bool
	short             bool // it has the prefix 66
	repeat            byte // F2 or F3
	rex               byte
	prefixAt, modRMAt uint8 // of the REX or vector prefix, and of ModRM
}

const longest, evex = 15, 0x62

// For each opcode of the first two tables: m has a ModRM byte, and M, Z and G one with an immediate of one byte, of the
// operand's size, or as its group says. b, w, z and v have only an immediate, and x is invalid.
const shapes = "" +
	"mmmmbzxxmmmmbzxx" + "mmmmbzxxmmmmbzxx" + "mmmmbzxxmmmmbzxx" + "mmmmbzxxmmmmbzxx" +
	"xxxxxxxxxxxxxxxx" + "................" + "xxxmxxxxzZbM...." + "bbbbbbbbbbbbbbbb" +
	"MZxMmmmmmmmmmmmm" + "..........x....." + "aaaa....bz......" + "bbbbbbbbvvvvvvvv" +
	"MMw.xxMZe.w..bx." + "mmmmxxx.mmmmmmmm" + "bbbbbbbbddxb...." + "x.xx..GG......mm" +
	"mmmmx.....x.xm.M" + "mmmmmmmmmmmmmmmm" + "mmmmxxxxmmmmmmmm" + "......x.xxxxxxxx" +
	"mmmmmmmmmmmmmmmm" + "mmmmmmmmmmmmmmmm" + "mmmmmmmmmmmmmmmm" + "MMMMmmm.mmxxmmmm" +
	"dddddddddddddddd" + "mmmmmmmmmmmmmmmm" + "...mMmmm...mMmmm" + "mmmmmmmmmmMmmmmm" +
	"mmMmMMMm........" + "mmmmmmmmmmmmmmmm" + "mmmmmmmmmmmmmmmm" + "mmmmmmmmmmmmmmmm"

// Decode reads the instruction at the start of code, and reports whether there is one.
func (in *Instruction) Decode(code []byte) bool {
	var padded [3 * longest]byte
	copy(padded[:longest], code)
	*in = Instruction{Reg: None, RM: None, VectorRegister: None}
	at := in.opcode(&padded, in.prefixes(&padded))
	shape := byte('m')
	switch table := in.Opcode >> 8; {
	case in.vector != 0 && in.Opcode&^1 == 0x178:
	case in.Opcode == 0x178 && (in.short || in.repeat != 0):
		return false // extrq and insertq, which have two immediates
	case table == 3 || table == 8:
		shape = 'M'
	case table == 10:
		shape = 'Z'
	case table == 1 && in.vector != 0 && shapes[in.Opcode] == 'x':
	case table < 2:
		shape = shapes[in.Opcode]
	}
	if shape == 'm' || shape == 'M' || shape == 'Z' || shape == 'G' {
		at = in.modRM(&padded, at)
	}
	if at += in.immediateSize(shape); shape == 'x' || at > min(len(code), longest) {
		return false
	}
	in.Bytes = code[:at]
	return true
}

func (in *Instruction) prefixes(code *[3 * longest]byte) (at int) {
	for ; at < longest; at++ {
		switch b := code[at]; b {
		case 0x66:
			in.short = true
		case 0x67:
			in.Memory.Narrow = true
		case 0xf0:
			in.Locked = true
		case 0xf2, 0xf3:
			in.repeat = b
		case FS, GS:
			in.Memory.Segment = b
		case 0x26, 0x2e, 0x36, 0x3e:
		default:
			if b&0xf0 != 0x40 {
				in.wide = in.rex&8 != 0
				return at
			}
			in.rex, in.prefixAt = b, uint8(at)
			continue
		}
		in.rex = 0 // it counts only as the last prefix
	}
	return at
}

func (in *Instruction) opcode(code *[3 * longest]byte, at int) (next int) {
	first, second := code[at], code[at+1]
	switch {
	case first == 0xc5 || first == 0xc4 || first == evex || first == 0x8f && second&0x1f >= 8:
		return in.vectorOpcode(code, at)
	case first != 0x0f:
		in.Opcode = uint16(first)
		return at + 1
	case second == 0x38:
		in.Opcode = 0x200 | uint16(code[at+2])
		return at + 3
	case second == 0x3a:
		in.Opcode = 0x300 | uint16(code[at+2])
		return at + 3
	default:
		in.Opcode = 0x100 | uint16(second)
		return at + 2
	}
}

func (in *Instruction) vectorOpcode(code *[3 * longest]byte, at int) (next int) {
	in.vector, in.prefixAt = code[at], uint8(at)
	extensions, table, details := ^code[at+1]>>5, code[at+1]&0x1f, code[at+2]
	switch in.vector {
	case 0xc5:
		extensions, table, details, next = extensions&4, 1, code[at+1]&0x7f, at+2
		in.vectorBytes = 16 << (details >> 2 & 1)
	case evex:
		table, next = table&7, at+4
		in.vectorBytes, in.masked = 16<<(code[at+3]>>5&3), code[at+3]&0x17 != 0
	default:
		next, in.vectorBytes = at+3, 16<<(details>>2&1)
	}
	in.rex, in.wide, in.VectorRegister = extensions, details&0x80 != 0, Register(^details>>3&15)
	in.short, in.repeat = details&3 == 1, [4]byte{2: 0xf3, 3: 0xf2}[details&3]
	in.Opcode = uint16(table)<<8 | uint16(code[next])
	return next + 1
}

func (in *Instruction) modRM(code *[3 * longest]byte, at int) (next int) {
	extended := func(field, bit byte) Register { return Register(field&7 | in.rex>>bit&1<<3) }
	b, m := code[at], &in.Memory
	in.modRMAt, in.Reg, next = uint8(at), extended(b>>3, 2), at+1
	mod := b >> 6
	if mod == 3 {
		in.RM = extended(b, 0)
		return next
	}
	in.HasMemory, m.Base, m.Index = true, extended(b, 0), None
	if b&7 == 4 {
		sib := code[next]
		m.Base, m.Scale, next = extended(sib, 0), sib>>6, next+1
		if index := extended(sib>>3, 1); index != RSP {
			m.Index = index
		}
		if mod == 0 && sib&7 == 5 {
			m.Base, mod = None, 2
		}
	} else if mod == 0 && b&7 == 5 {
		m.Base, mod = RIP, 2
	}
	switch mod {
	case 1:
		if m.Displacement = int32(int8(code[next])); in.vector == evex {
			m.Displacement *= int32(in.vectorBytes) // which is right for a wholeMove
		}
		return next + 1
	case 2:
		m.Displacement = int32(binary.LittleEndian.Uint32(code[next:]))
		return next + 4
	}
	return next
}

func (in *Instruction) immediateSize(shape byte) int {
	switch shape {
	case 'b', 'M':
		return 1
	case 'w':
		return 2
	case 'e':
		return 3
	case 'd':
		return 4
	case 'z', 'Z':
		return min(in.operandSize(), 4)
	case 'v':
		return in.operandSize()
	case 'a':
		if in.Memory.Narrow {
			return 4
		}
		return 8
	case 'G':
		if in.Reg&7 < 2 { // test
			return min(in.sizeByOpcode(), 4)
		}
	}
	return 0
}

func (in *Instruction) operandSize() int {
	switch {
	case in.wide:
		return 8
	case in.short && in.vector == 0:
		return 2
	default:
		return 4
	}
}

// sizeByOpcode is for the many instructions whose even opcode works on a byte.
func (in *Instruction) sizeByOpcode() int {
	if in.Opcode&1 == 0 {
		return 1
	}
	return in.operandSize()
}

// Spare returns a register that an instruction with a memory operand does not otherwise use.
func (in *Instruction) Spare() Register {
	for _, r := range [...]Register{RSI, RDI} {
		if r != in.Reg && r != in.VectorRegister {
			return r
		}
	}
	return RBP
}

// AppendRebased appends an instruction whose operand is relative to RIP, with the operand displacement(base) in its place.
// The base is one of the first eight registers, and not RSP.
func (in *Instruction) AppendRebased(code []byte, base Register, displacement int32) []byte {
	code = append(code, in.Bytes...)
	copied := code[len(code)-len(in.Bytes):]
	copied[in.modRMAt] = 0x80 | copied[in.modRMAt]&0x38 | byte(base)
	binary.LittleEndian.PutUint32(copied[in.modRMAt+1:], uint32(displacement))
	switch {
	case in.rex&1 == 0:
	case in.vector != 0:
		copied[in.prefixAt+1] |= 0x20
	default:
		copied[in.prefixAt] &^= 1
	}
	return code
}
