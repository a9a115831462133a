package disasm

import "golang.org/x/arch/x86/x86asm"

// decodeX86 is x86asm.Decode, with what that gets wrong after a VEX or EVEX prefix put right.
func decodeX86(code []byte) (x86asm.Inst, error) {
	prefix := 0
	switch code[0] {
	case 0xc5:
		prefix = 2
	case 0xc4:
		prefix = 3
	case 0x62:
		prefix = 4
	default:
		return x86asm.Decode(code, 64)
	}
	table := byte(1)
	if prefix > 2 {
		table = code[1] & 7
	}
	opcode := code[prefix]
	if table == 1 && opcode == 0x77 { // vzeroupper and vzeroall, which alone have no operand byte
		return x86asm.Inst{Op: x86asm.NOP, Len: prefix + 1}, nil
	}
	if prefix == 3 && (table == 2 && opcode >= 0xf2 || table == 3 && opcode == 0xf0) {
		return decodeBMI(code, table, opcode), nil
	}
	in, err := x86asm.Decode(code, 64)
	for i, arg := range in.Args {
		if at, ok := arg.(x86asm.Mem); ok && code[prefix+1]&0xc7 == 5 {
			at.Base = x86asm.RIP
			in.Args[i] = at
		}
	}
	return in, err
}

// decodeBMI decodes the likes of shlx and mulx, which x86asm lacks, as far as their length and the registers that they write.
func decodeBMI(code []byte, table, opcode byte) x86asm.Inst {
	const blsr, mulx = 0xf3, 0xf6
	modRM := code[4]
	in := x86asm.Inst{Op: x86asm.BSF, Len: 5}
	mod, base := modRM>>6, modRM&7
	if mod != 3 && base == 4 {
		base, in.Len = code[5]&7, 6
	}
	if mod == 2 || mod == 0 && base == 5 {
		in.Len += 4
	} else if mod == 1 {
		in.Len++
	}
	first, second := x86asm.RAX+x86asm.Reg(modRM>>3&7|^code[1]>>7<<3), x86asm.RAX+x86asm.Reg(^code[2]>>3&15)
	switch in.Args[0] = first; {
	case table == 3:
		in.Len++
	case opcode == blsr:
		in.Args[0] = second
	case opcode == mulx:
		in.Op, in.Args[1] = x86asm.XADD, second // which also writes both
	}
	return in
}
