package x86

import "encoding/binary"

// Flow is where an instruction leads.
type Flow uint8

// The kinds of flow.
const (
	Next Flow = iota
	Jump
	Branch        // by the flags
	BranchByCount // loop and jrcxz, which reach only 128 bytes
	Call
	IndirectJump
	IndirectCall
	Return
	SystemCall
	Exotic // it depends on its own address, or changes a segment, in a way that compilers have no use for
)

// Flow returns where the instruction leads.
func (in *Instruction) Flow() Flow {
	if in.vector != 0 {
		return Next
	}
	switch op, group := in.Opcode, in.Reg&7; {
	case op&^0xf == 0x70 || op&^0xf == 0x180:
		return Branch
	case op == 0xe8:
		return Call
	case op == 0xe9 || op == 0xeb:
		return Jump
	case op == 0xc3:
		return Return
	case op == 0xff && group == 2:
		return IndirectCall
	case op == 0xff && group == 4:
		return IndirectJump
	case op >= 0xe0 && op <= 0xe3:
		return BranchByCount
	case op == 0x105:
		return SystemCall
	case op == 0xc2, op == 0xca, op == 0xcb, op == 0xcf, op == 0xff && (group == 3 || group == 5), op == 0x134, // other returns, far jumps and sysenter
		op == 0xc7 && group == 7,                                                          // xbegin
		op == 0x8e && group == 5, op == 0x1a9, op == 0x1ae && group == 3 && !in.HasMemory: // these set gs
		return Exotic
	}
	return Next
}

// Distance returns how far beyond its own end a direct jump, branch or call leads.
func (in *Instruction) Distance() int64 {
	if in.Opcode == 0xe8 || in.Opcode == 0xe9 || in.Opcode > 0xff {
		return int64(int32(binary.LittleEndian.Uint32(in.Bytes[len(in.Bytes)-4:])))
	}
	return int64(int8(in.Bytes[len(in.Bytes)-1]))
}

// Flags reports whether the instruction may read an arithmetic flag, and whether it certainly replaces them all.
func (in *Instruction) Flags() (reads, replaces bool) {
	op, group := in.Opcode, in.Reg&7
	switch {
	case op == 0x12e || op == 0x12f || op == 0x217: // comiss and ptest
		return false, true
	case in.vector != 0:
		return false, false
	case op < 0x40 || op >= 0x80 && op <= 0x83:
		if op < 0x40 {
			group = Register(op >> 3)
		}
		return group == 2 || group == 3, true // adc and sbb read
	case op == 0x84 || op == 0x85 || op == 0xa8 || op == 0xa9 || op&^1 == 0xf6 && group != 2 || op == 0x69 || op == 0x6b || op == 0x1af:
		return false, true
	case op&^1 == 0xc0 || op&^3 == 0xd0:
		return group == 2 || group == 3, false // rcl and rcr
	}
	row := op &^ 0xf
	return row == 0x70 || row == 0x140 || row == 0x180 || row == 0x190 || op == 0x9c || op == 0x9f || op == 0xf5 ||
		op&^1 == 0xe0 || op&^1 == 0xda || op == 0x2f6, false
}

// RevealsStack reports whether the instruction copies an address in the stack to where other code could get it.
func (in *Instruction) RevealsStack() bool {
	switch in.Opcode {
	case 0x8d:
		return in.HasMemory && in.Memory.Base == RSP && in.Reg != RSP
	case 0x01, 0x89:
		return in.Reg == RSP
	case 0x03, 0x8b:
		return in.RM == RSP
	}
	return in.Opcode == 0x54 && in.rex&1 == 0
}

// IsPause reports whether it is the hint that a loop spins.
func (in *Instruction) IsPause() bool { return in.Opcode == 0x90 && in.repeat == 0xf3 }
