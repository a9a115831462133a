package translate

import (
	"encoding/binary"

	"lockspy/disasm/x86"
)

var le = binary.LittleEndian

// stub indexes the table at the start of stubs.S.
type stub int

const (
	returnStub stub = iota
	callStub
	jumpStub
	beforeSystemCallStub
	afterSystemCallStub
	stringOpStub
	accessStub
	quickStubs // by the size, then for writes, then those that keep the flags
)

// Fields of the thread's record, which gs points at. They are those of recorder/c/races/layout.h.
const (
	callers   = 32
	savedRCX  = 88
	savedOld  = 112
	savedBase = 120
)

const (
	call, jump, shortJump = 0xe8, 0xe9, 0xeb
	redZone               = 128
	pageSize              = 4096
)

// assembler appends instructions. None of them changes the flags.
type assembler struct {
	stubs   []byte
	flushed int64  // how much of the copy has been written out
	out     []byte // the rest
}

func (a *assembler) here() uint32     { return uint32(a.flushed) + uint32(len(a.out)) }
func (a *assembler) bytes(b ...byte)  { a.out = append(a.out, b...) }
func (a *assembler) word(word uint32) { a.out = le.AppendUint32(a.out, word) }

func based(base x86.Register, displacement int32) x86.Address {
	return x86.Address{Base: base, Index: x86.None, Displacement: displacement}
}

func field(segment byte, offset int32) x86.Address {
	return x86.Address{Base: x86.None, Index: x86.None, Segment: segment, Displacement: offset}
}

// wide appends an instruction on a register of 64 bits and on memory.
func (a *assembler) wide(opcode byte, r x86.Register, at x86.Address) {
	if at.Segment != 0 {
		a.bytes(at.Segment)
	}
	if at.Narrow {
		a.bytes(0x67)
	}
	index, base, mod := byte(at.Index), byte(at.Base), byte(2)
	if at.Index == x86.None {
		index = 4
	}
	isShort := at.Base != x86.None && at.Displacement == int32(int8(at.Displacement))
	if isShort {
		mod = 1
	} else if at.Base == x86.None {
		base, mod = 5, 0
	}
	a.bytes(0x48|byte(r)>>3<<2|index>>3<<1|base>>3, opcode)
	if modRM := mod<<6 | byte(r&7)<<3; at.Index == x86.None && at.Base != x86.None && base&7 != 4 {
		a.bytes(modRM | base&7)
	} else {
		a.bytes(modRM|4, at.Scale<<6|index&7<<3|base&7)
	}
	if isShort {
		a.bytes(byte(at.Displacement))
	} else {
		a.word(uint32(at.Displacement))
	}
}

func (a *assembler) load(r x86.Register, at x86.Address)  { a.wide(0x8b, r, at) }
func (a *assembler) store(r x86.Register, at x86.Address) { a.wide(0x89, r, at) }
func (a *assembler) save(r x86.Register, offset int32)    { a.store(r, field(x86.GS, offset)) }
func (a *assembler) restore(r x86.Register, offset int32) { a.load(r, field(x86.GS, offset)) }

func (a *assembler) lea(r x86.Register, at x86.Address) {
	at.Segment = 0
	a.wide(0x8d, r, at)
}

func (a *assembler) move(to, from x86.Register) {
	a.bytes(0x48|byte(to)>>3<<2|byte(from)>>3, 0x8b, 0xc0|byte(to&7)<<3|byte(from&7))
}

func (a *assembler) push(r x86.Register) { a.short(0x50, r) }
func (a *assembler) pop(r x86.Register)  { a.short(0x58, r) }

func (a *assembler) short(opcode byte, r x86.Register) {
	if r >= 8 {
		a.bytes(0x41)
	}
	a.bytes(opcode | byte(r&7))
}

// loadBias loads where the original lies. That is the first word of the page before the copy.
func (a *assembler) loadBias(r x86.Register) {
	a.bytes(0x48|byte(r)>>3<<2, 0x8b, byte(r&7)<<3|5)
	a.word(-(a.here() + 4 + pageSize))
}

func (a *assembler) loadOriginal(r x86.Register, address uint64) {
	a.loadBias(r)
	a.lea(r, based(r, int32(address)))
}

func (a *assembler) toStub(opcode byte, s stub) {
	a.bytes(opcode)
	a.word(le.Uint32(a.stubs[4*s:]) - (a.here() + 4))
}

// belowRedZone makes room for a call of a stub, which gives it back.
func (a *assembler) belowRedZone() { a.lea(x86.RSP, based(x86.RSP, -redZone)) }

// A call stays a call, so that the processor foresees its return. prepareCall puts the original
// return address in RAX, and the entrance of the function puts that in the place of the copy's.
func (a *assembler) prepareCall(returnAddress uint64) {
	a.store(x86.RAX, based(x86.RSP, -16))
	a.loadOriginal(x86.RAX, returnAddress)
}

func (a *assembler) entrance() {
	a.store(x86.RAX, based(x86.RSP, 0))
	a.load(x86.RAX, based(x86.RSP, -8))
	a.wide(0xc7, 0, field(x86.GS, callers))
	a.word(0)
}

// leaveFor jumps to an original address by looking it up.
func (a *assembler) leaveFor(address uint64) {
	a.save(x86.RCX, savedRCX)
	a.loadOriginal(x86.RCX, address)
	a.toStub(jump, jumpStub)
}
