package disasm

import (
	"golang.org/x/arch/x86/x86asm"

	"lockspy/disasm/x86"
)

// decodeX86 is x86asm.Decode, with what that gets wrong after a VEX or EVEX prefix put right.
func decodeX86(code []byte) (x86asm.Inst, error) {
	const vex2, vex3, evex, vzero = 0xc5, 0xc4, 0x62, 0x177
	var fields x86.Instruction
	if code[0] != vex2 && code[0] != vex3 && code[0] != evex || !fields.Decode(code) {
		return x86asm.Decode(code, 64)
	}
	switch op := fields.Opcode; {
	case op == vzero: // vzeroupper and vzeroall, which alone have no operand byte
		return x86asm.Inst{Op: x86asm.NOP, Len: len(fields.Bytes)}, nil
	case code[0] == vex3 && (0x2f2 <= op && op <= 0x2ff || op == 0x3f0):
		return decodeBMI(&fields), nil
	}
	in, err := x86asm.Decode(code, 64)
	for i, arg := range in.Args {
		if at, ok := arg.(x86asm.Mem); ok && fields.Memory.Base == x86.RIP {
			at.Base = x86asm.RIP
			in.Args[i] = at
		}
	}
	return in, err
}

// decodeBMI stands in for the likes of shlx and mulx, which x86asm lacks, with an instruction that writes the same registers.
func decodeBMI(fields *x86.Instruction) x86asm.Inst {
	const blsr, mulx = 0x2f3, 0x2f6
	first, second := x86asm.RAX+x86asm.Reg(fields.Reg), x86asm.RAX+x86asm.Reg(fields.VectorRegister)
	in := x86asm.Inst{Op: x86asm.BSF, Len: len(fields.Bytes), Args: x86asm.Args{first}}
	switch fields.Opcode {
	case blsr:
		in.Args[0] = second
	case mulx:
		in.Op, in.Args[1] = x86asm.XADD, second
	}
	return in
}
