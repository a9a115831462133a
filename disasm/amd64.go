package disasm

import (
	"bytes"
	"slices"

	"golang.org/x/arch/x86/x86asm"
)

// DWARF's numbers for registers.
const rax, rdx, rcx, rbx, rsi, rdi, rbp, rsp, r11 = 0, 1, 2, 3, 4, 5, 6, 7, 11

func mayBeCall(code []byte) bool { return len(code) > 0 && (code[0] == 0xe8 || code[0] == 0xff) }

// amd64 is an instruction that is being translated.
type amd64 struct {
	x86asm.Inst
	next    uint64
	effects []effect
}

func decodeAMD64(code []byte, addr uint64) (in instruction) {
	if bytes.HasPrefix(code, []byte("\xf3\x0f\x1e\xfa")) { // endbr64
		return instruction{size: 4}
	}
	defer func() {
		if recover() != nil {
			in = instruction{flow: flowLost}
		}
	}()
	decoded, err := decodeX86(code)
	if err != nil || decoded.Op == 0 {
		return instruction{flow: flowLost}
	}
	in.size = uint64(decoded.Len)
	x := amd64{Inst: decoded, next: addr + in.size}
	relative, direct := x.Args[0].(x86asm.Rel)
	if direct {
		in.target = x.next + uint64(relative)
	}
	switch op := x.Op; {
	case op == x86asm.CALL && direct:
		in.flow = flowCall
	case op == x86asm.JMP && direct:
		in.flow = flowJump
	case op == x86asm.CALL || op == x86asm.JMP:
		in.flow, in.via = flowLost, x.read(0).base
		if op == x86asm.CALL {
			in.flow = flowCall
		}
		if at, ok := x.Args[0].(x86asm.Mem); ok && at.Base == x86asm.RIP {
			in.slot = uint64(x.address(at).offset)
		}
	case op == x86asm.JE:
		in.flow, in.test, in.condition = flowBranch, flags, ifNonzero
	case op == x86asm.JNE:
		in.flow, in.test, in.condition = flowBranch, flags, ifZero
	case direct:
		in.flow, in.relation = flowBranch, relationAMD64(op)
	case op == x86asm.RET:
		in.flow = flowReturn
	case op == x86asm.HLT || op == x86asm.UD2 || op == x86asm.UD1 || op == x86asm.INT:
		in.flow = flowHalt
	default:
		in.syscall = op == x86asm.SYSCALL
		x.translate()
	}
	in.effects = x.effects
	return in
}

// relationAMD64 takes the sign for a comparison too, as it is after a test of one register.
func relationAMD64(op x86asm.Op) relation {
	switch op {
	case x86asm.JL, x86asm.JS:
		return ifLess
	case x86asm.JGE, x86asm.JNS:
		return ifAtLeast
	case x86asm.JG:
		return ifGreater
	case x86asm.JLE:
		return ifAtMost
	case x86asm.JB:
		return ifLess | isUnsigned
	case x86asm.JAE:
		return ifAtLeast | isUnsigned
	case x86asm.JA:
		return ifGreater | isUnsigned
	case x86asm.JBE:
		return ifAtMost | isUnsigned
	default:
		return 0
	}
}

func (x *amd64) emit(effects ...effect) { x.effects = append(x.effects, effects...) }

func (x *amd64) translate() {
	if x.translateMove() || x.translateAtomic() {
		return
	}
	_, toMemory := x.Args[0].(x86asm.Mem)
	immediate, isImmediate := x.Args[1].(x86asm.Imm)
	switch op := x.Op; {
	case op == x86asm.CMP:
		left, right := x.read(0), x.read(1)
		x.emit(right.do(isEqual, flags).from(left.base))
	case op == x86asm.TEST && isImmediate:
		x.emit(operand(x.read(0).base, int64(immediate)).do(mask, temporary), negation(flags, temporary))
	case op == x86asm.TEST && x.Args[0] == x.Args[1]:
		x.emit(negation(flags, x.read(0).base))
	case op == x86asm.TEST || op == x86asm.BT:
		x.emit(clobbers(flags)...)
	case op == x86asm.SUB && isImmediate && !toMemory && x.Args[0] != x86asm.RSP: // clang compares so where it does not optimise
		x.emit(operand(none, int64(immediate)).do(isEqual, flags).from(x.read(0).base))
		x.translateArithmetic()
	case !toMemory && x.translateArithmetic():
		if register, _ := registerAMD64(x.Args[0]); (op == x86asm.AND || op == x86asm.OR) && register != rsp {
			x.emit(negation(flags, register))
		} else {
			x.emit(clobbers(flags)...)
		}
	default:
		x.emit(clobbers(implicitAMD64(&x.Inst)...)...)
		x.emit(clobbers(temporary, flags)...)
		x.write(0, operand(temporary, 0))
	}
}

// translateMove covers the instructions that leave the flags alone.
func (x *amd64) translateMove() bool {
	switch x.Op {
	case x86asm.NOP, x86asm.PAUSE:
	case x86asm.PUSH:
		pushed := x.read(0)
		if pushed.base == none {
			x.emit(pushed.do(set, temporary))
			pushed.base = temporary
		}
		x.emit(operand(rsp, -8).do(store, pushed.base), operand(rsp, -8).do(set, rsp))
	case x86asm.POP:
		register, _ := registerAMD64(x.Args[0])
		x.emit(operand(rsp, 0).do(load, register), operand(rsp, 8).do(set, rsp))
	case x86asm.PUSHFQ:
		x.emit(operand(rsp, -8).do(set, rsp))
	case x86asm.POPFQ:
		x.emit(operand(rsp, 8).do(set, rsp))
	case x86asm.LEAVE:
		x.emit(operand(rbp, 8).do(set, rsp), operand(rbp, 0).do(load, rbp))
	case x86asm.CDQE:
	case x86asm.MOV, x86asm.MOVZX, x86asm.MOVSX, x86asm.MOVSXD:
		register, _ := registerAMD64(x.Args[0])
		if at, ok := x.Args[1].(x86asm.Mem); ok && register != none {
			x.emit(x.address(at).do(load, register))
		} else {
			x.write(0, x.read(1))
		}
	case x86asm.LEA:
		x.write(0, x.address(x.Args[1].(x86asm.Mem)))
	case x86asm.SETE:
		x.write(0, operand(flags, 0))
	case x86asm.SETNE:
		x.emit(negation(temporary, flags))
		x.write(0, operand(temporary, 0))
	case x86asm.MOVUPS, x86asm.MOVAPS, x86asm.MOVDQA, x86asm.MOVDQU, x86asm.MOVQ, x86asm.MOVD, x86asm.CMOVE, x86asm.CMOVNE:
		x.emit(clobbers(temporary)...)
		x.write(0, operand(temporary, 0))
	default:
		return false
	}
	return true
}

func (x *amd64) translateAtomic() bool {
	memory, ok := x.Args[0].(x86asm.Mem)
	locked := slices.ContainsFunc(x.Prefix[:], func(p x86asm.Prefix) bool { return p&0xff == x86asm.PrefixLOCK })
	if !ok || !locked && x.Op != x86asm.XCHG && x.Op != x86asm.CMPXCHG {
		return false
	}
	at := x.address(memory)
	register, _ := registerAMD64(x.Args[1])
	switch x.Op {
	case x86asm.XCHG:
		x.emit(at.do(swap, register).from(register))
	case x86asm.CMPXCHG:
		x.emit(at.do(compareAndSwap, rax).from(register))
	case x86asm.XADD:
		x.emit(at.do(fetchAdd, register).from(register))
		x.emit(clobbers(flags)...)
	default:
		x.emit(at.do(fetchAdd, none).from(none))
		x.emit(clobbers(flags)...)
	}
	return true
}

// translateArithmetic covers what computes an address or a truth value in a register.
func (x *amd64) translateArithmetic() bool {
	register, _ := registerAMD64(x.Args[0])
	immediate, isImmediate := x.Args[1].(x86asm.Imm)
	factor, hasFactor := x.Args[2].(x86asm.Imm)
	switch op, n := x.Op, int64(immediate); {
	case register == none:
		return false
	case op == x86asm.XOR && x.Args[0] == x.Args[1]:
		x.write(0, operand(none, 0))
	case op == x86asm.XOR && isImmediate:
		x.emit(operand(register, n).do(toggle, register))
	case op == x86asm.AND && isImmediate:
		x.emit(operand(register, n).do(mask, register))
	case op == x86asm.AND:
		x.emit(operand(register, 0).do(maskBy, register).from(x.read(1).base))
	case op == x86asm.OR && !isImmediate:
		x.emit(operand(register, 0).do(unite, register).from(x.read(1).base))
	case op == x86asm.ADD || op == x86asm.SUB:
		sign := int64(1)
		if op == x86asm.SUB {
			sign = -1
		}
		other := x.read(1)
		x.write(0, operand(register, sign*other.offset).indexed(other.base, sign))
	case op == x86asm.INC:
		x.write(0, operand(register, 1))
	case op == x86asm.DEC:
		x.write(0, operand(register, -1))
	case op == x86asm.SHL && isImmediate && n < 32:
		x.write(0, operand(none, 0).indexed(register, 1<<n))
	case op == x86asm.IMUL && hasFactor:
		x.write(0, operand(none, 0).indexed(x.read(1).base, int64(factor)))
	default:
		return false
	}
	return true
}

// implicitAMD64 returns the registers that an instruction changes besides its first operand.
func implicitAMD64(in *x86asm.Inst) []int {
	switch in.Op {
	case x86asm.SYSCALL:
		return []int{rax, rcx, r11}
	case x86asm.CQO, x86asm.CDQ:
		return []int{rdx}
	case x86asm.CPUID:
		return []int{rax, rbx, rcx, rdx}
	case x86asm.IMUL:
		if in.Args[1] != nil {
			return nil
		}
		return []int{rax, rdx}
	case x86asm.MUL, x86asm.DIV, x86asm.IDIV, x86asm.RDTSC, x86asm.XGETBV, x86asm.CMPXCHG16B:
		return []int{rax, rdx}
	case x86asm.RDTSCP:
		return []int{rax, rcx, rdx}
	case x86asm.STOSB, x86asm.STOSD, x86asm.STOSQ, x86asm.SCASB:
		return []int{rcx, rdi}
	case x86asm.MOVSB, x86asm.MOVSD, x86asm.MOVSQ, x86asm.CMPSB:
		return []int{rcx, rsi, rdi}
	case x86asm.XCHG, x86asm.XADD:
		if other, _ := registerAMD64(in.Args[1]); in.Args[0] != in.Args[1] {
			return []int{other}
		}
	default:
	}
	return nil
}

// read returns an operand's value as a register or a constant. Memory comes by way of the temporary.
func (x *amd64) read(i int) effect {
	switch arg := x.Args[i].(type) {
	case x86asm.Imm:
		return operand(none, int64(arg))
	case x86asm.Mem:
		x.emit(x.address(arg).do(load, temporary))
	default:
		if register, _ := registerAMD64(arg); register != none && !isHighByte(arg) {
			return operand(register, 0)
		}
		x.emit(clobbers(temporary)...)
	}
	return operand(temporary, 0)
}

func (x *amd64) write(i int, value effect) {
	if at, ok := x.Args[i].(x86asm.Mem); ok {
		if value.base == none {
			x.emit(value.sized(x.MemBytes).do(set, temporary))
			value.base = temporary
		}
		x.emit(x.address(at).do(store, value.base))
	} else if register, size := registerAMD64(x.Args[i]); isHighByte(x.Args[i]) {
		x.emit(clobbers(register)...)
	} else if register != none && (x.Op != x86asm.XCHG || x.Args[0] != x.Args[1]) {
		x.emit(value.sized(size).do(set, register))
	}
}

func (x *amd64) address(at x86asm.Mem) effect {
	base, _ := registerAMD64(at.Base)
	index, _ := registerAMD64(at.Index)
	offset := int64(int32(at.Disp))
	if at.Base == x86asm.RIP {
		offset += int64(x.next)
	}
	if at.Segment == x86asm.FS || at.Segment == x86asm.GS { // thread-local storage is not followed
		x.emit(clobbers(segment)...)
		base, index = segment, none
	}
	return operand(base, offset).indexed(index, int64(at.Scale)).sized(x.MemBytes)
}

func isHighByte(arg x86asm.Arg) bool {
	register, _ := arg.(x86asm.Reg)
	return x86asm.AH <= register && register <= x86asm.BH
}

// registerAMD64 returns the DWARF number and the size of a general register, or none.
func registerAMD64(arg x86asm.Arg) (number, size int) {
	numbers := [...]int{rax, rcx, rdx, rbx, rsp, rbp, rsi, rdi, 8, 9, 10, 11, 12, 13, 14, 15}
	switch r, _ := arg.(x86asm.Reg); {
	case r < x86asm.AL || r > x86asm.R15:
		return none, 0
	case r >= x86asm.RAX:
		return numbers[r-x86asm.RAX], 8
	case r >= x86asm.EAX:
		return numbers[r-x86asm.EAX], 4
	case r >= x86asm.AX:
		return numbers[r-x86asm.AX], 2
	case r >= x86asm.AH:
		return numbers[r-x86asm.AH], 1
	default:
		return numbers[r-x86asm.AL], 1
	}
}
