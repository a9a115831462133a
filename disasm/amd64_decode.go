package disasm

import (
	"slices"

	"golang.org/x/arch/x86/x86asm"
)

// decoded is an instruction of x86-64 with its operands. Unlike an x86asm.Inst it needs no allocation.
type decoded struct {
	op       x86asm.Op
	size     uint8
	memBytes uint8
	isLocked bool
	args     [3]argument
}

// argument is an operand of an x86-64 instruction.
type argument struct {
	kind argumentKind
	// register is a general register or the base of an address, by DWARF number, or else none.
	register, index int8
	size, scale     uint8
	// These are for an address.
	isRelative, isThreadLocal bool
	// n is an immediate, a displacement, a distance, or x86asm's number of a register that is not general.
	n int64
}

type argumentKind uint8

const (
	noArgument argumentKind = iota
	inRegister
	inHighByte
	inOtherRegister
	inMemory
	immediate
	distance
)

// general returns the DWARF number of the general register that an argument is, or is a part of, or none.
func (a *argument) general() int {
	if a.kind != inRegister && a.kind != inHighByte {
		return none
	}
	return int(a.register)
}

// dwarfNumber translates the number by which instructions name a general register.
func dwarfNumber(encoded byte) int8 {
	return int8("\x00\x02\x01\x03\x07\x06\x04\x05\x08\x09\x0a\x0b\x0c\x0d\x0e\x0f"[encoded&15])
}

// decodeAny decodes what x86asm can, and reports whether the bytes are understood.
func (x *decoded) decodeAny(code []byte) (ok bool) {
	defer func() { ok = recover() == nil && ok }()
	in, err := decodeX86(code)
	*x = decoded{op: in.Op, size: uint8(in.Len), memBytes: uint8(in.MemBytes)}
	x.isLocked = slices.ContainsFunc(in.Prefix[:], func(p x86asm.Prefix) bool { return p&0xff == x86asm.PrefixLOCK })
	for i := range x.args {
		switch arg := in.Args[i].(type) {
		case x86asm.Reg:
			x.args[i] = registerArgument(arg)
		case x86asm.Imm:
			x.args[i] = argument{kind: immediate, n: int64(arg)}
		case x86asm.Rel:
			x.args[i] = argument{kind: distance, n: int64(arg)}
		case x86asm.Mem:
			x.args[i] = argument{
				kind: inMemory, register: registerArgument(arg.Base).register, index: registerArgument(arg.Index).register, scale: arg.Scale, n: int64(int32(arg.Disp)),
				isRelative: arg.Base == x86asm.RIP, isThreadLocal: arg.Segment == x86asm.FS || arg.Segment == x86asm.GS,
			}
		}
	}
	return err == nil && in.Op != 0
}

func registerArgument(r x86asm.Reg) argument {
	general := func(first x86asm.Reg, size uint8) argument {
		return argument{kind: inRegister, register: dwarfNumber(byte(r - first)), size: size}
	}
	switch {
	case r < x86asm.AL || r > x86asm.R15:
		return argument{kind: inOtherRegister, register: none, n: int64(r)}
	case r >= x86asm.RAX:
		return general(x86asm.RAX, 8)
	case r >= x86asm.EAX:
		return general(x86asm.EAX, 4)
	case r >= x86asm.AX:
		return general(x86asm.AX, 2)
	case r > x86asm.BH:
		return general(x86asm.AH, 1)
	case r >= x86asm.AH:
		return argument{kind: inHighByte, register: dwarfNumber(byte(r - x86asm.AH)), size: 1}
	default:
		return general(x86asm.AL, 1)
	}
}
