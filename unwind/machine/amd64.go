package machine

import (
	"bytes"

	"golang.org/x/arch/x86/x86asm"
)

// DWARF's numbers for registers.
const (
	rbx = 3
	rbp = 6
	rsp = 7
	r12 = 12
)

func mayBeCall(code []byte) bool { return len(code) > 0 && (code[0] == 0xe8 || code[0] == 0xff) }

func decodeAMD64(code []byte, addr uint64) (in instruction) {
	if bytes.HasPrefix(code, []byte("\xf3\x0f\x1e\xfa")) { // endbr64
		return instruction{size: 4}
	}
	defer func() {
		if recover() != nil {
			in = instruction{flow: flowLost}
		}
	}()
	decoded, err := x86asm.Decode(code, 64)
	if err != nil || decoded.Op == 0 {
		return instruction{flow: flowLost}
	}
	in.size = uint64(decoded.Len)
	relative, direct := decoded.Args[0].(x86asm.Rel)
	if direct {
		in.target = addr + in.size + uint64(relative)
	}
	switch op := decoded.Op; {
	case op == x86asm.CALL:
		in.flow = flowCall
	case op == x86asm.JMP && direct:
		in.flow = flowJump
	case op == x86asm.JMP:
		in.flow = flowLost
	case direct:
		in.flow = flowBranch
	case op == x86asm.RET:
		in.flow = flowReturn
	case op == x86asm.HLT || op == x86asm.UD2 || op == x86asm.INT:
		in.flow = flowHalt
	default:
		in.effects = effectsAMD64(&decoded)
	}
	return in
}

func effectsAMD64(in *x86asm.Inst) []effect {
	target := numberAMD64(in.Args[0])
	switch in.Op {
	case x86asm.PUSH, x86asm.PUSHFQ:
		return []effect{{set, rsp, rsp, -8}, {store, target, rsp, 0}}
	case x86asm.POP, x86asm.POPFQ:
		return []effect{{load, target, rsp, 0}, {set, rsp, rsp, 8}}
	case x86asm.LEAVE:
		return []effect{{set, rsp, rbp, 8}, {load, rbp, rbp, 0}}
	case x86asm.CMP, x86asm.TEST:
		return nil
	default:
	}
	if target != rsp && target != rbp {
		return nil
	}
	switch operand := in.Args[1].(type) {
	case x86asm.Imm:
		if in.Op == x86asm.ADD {
			return []effect{{set, target, target, int64(operand)}}
		}
		if in.Op == x86asm.SUB {
			return []effect{{set, target, target, -int64(operand)}}
		}
	case x86asm.Reg:
		if in.Op == x86asm.MOV {
			return []effect{{set, target, numberAMD64(operand), 0}}
		}
	case x86asm.Mem:
		displacement := int64(int32(operand.Disp))
		if in.Op == x86asm.LEA && operand.Index == 0 {
			return []effect{{set, target, numberAMD64(operand.Base), displacement}}
		}
		if in.Op == x86asm.MOV && operand.Index == 0 {
			return []effect{{load, target, numberAMD64(operand.Base), displacement}}
		}
	}
	return []effect{{action: clobber, register: target}}
}

// numberAMD64 returns the DWARF number of a register that outlives a call, or -1.
func numberAMD64(operand x86asm.Arg) int {
	switch register, _ := operand.(x86asm.Reg); register {
	case x86asm.RSP:
		return rsp
	case x86asm.RBP, x86asm.EBP:
		return rbp
	case x86asm.RBX:
		return rbx
	case x86asm.R12, x86asm.R13, x86asm.R14, x86asm.R15:
		return r12 + int(register-x86asm.R12)
	default:
		return -1
	}
}
