package disasm

import (
	"bytes"

	"golang.org/x/arch/x86/x86asm"
)

// DWARF's numbers for registers.
const rax, rdx, rcx, rbx, rsi, rdi, rbp, rsp, r11 = 0, 1, 2, 3, 4, 5, 6, 7, 11

func mayBeCall(code []byte) bool { return len(code) > 0 && (code[0] == 0xe8 || code[0] == 0xff) }

// amd64 is an instruction that is being translated.
type amd64 struct {
	decoded
	next    uint64
	effects []effect
}

// decodeAMD64 decodes the instruction at the start of some code. Its effects go into room if they fit.
func decodeAMD64(code []byte, addr uint64, room []effect) instruction {
	x := amd64{effects: room[:0]}
	switch {
	case x.decodeCommon(code):
	case bytes.HasPrefix(code, []byte("\xf3\x0f\x1e\xfa")): // endbr64
		return instruction{size: 4}
	case !x.decodeAny(code):
		return instruction{flow: flowLost}
	}
	return x.instruction(addr)
}

func (x *amd64) instruction(addr uint64) (in instruction) {
	in.size = uint64(x.size)
	x.next = addr + in.size
	direct := x.args[0].kind == distance
	if direct {
		in.target = x.next + uint64(x.args[0].n)
	}
	switch op := x.op; {
	case op == x86asm.CALL && direct:
		in.flow = flowCall
	case op == x86asm.JMP && direct:
		in.flow = flowJump
	case op == x86asm.CALL || op == x86asm.JMP:
		in.flow, in.via = flowLost, x.read(0).base
		if op == x86asm.CALL {
			in.flow = flowCall
		}
		if at := &x.args[0]; at.isRelative {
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

func (x *amd64) emit(e effect) { x.effects = append(x.effects, e) }

func (x *amd64) clobber(registers ...int) {
	for _, register := range registers {
		x.emit(operand(none, 0).do(clobber, register))
	}
}

func (x *amd64) translate() {
	if x.translateMove() || x.translateAtomic() {
		return
	}
	toMemory := x.args[0].kind == inMemory
	n, isImmediate := x.args[1].n, x.args[1].kind == immediate
	switch op := x.op; {
	case op == x86asm.CMP:
		left, right := x.read(0), x.read(1)
		x.emit(right.do(isEqual, flags).from(left.base))
	case op == x86asm.TEST && isImmediate:
		x.emit(operand(x.read(0).base, n).do(mask, temporary))
		x.emit(negation(flags, temporary))
	case op == x86asm.TEST && x.args[0] == x.args[1]:
		x.emit(negation(flags, x.read(0).base))
	case op == x86asm.TEST || op == x86asm.BT:
		x.clobber(flags)
	case op == x86asm.SUB && isImmediate && !toMemory && x.args[0] != (argument{kind: inRegister, register: rsp, size: 8}): // clang compares so where it does not optimise
		x.emit(operand(none, n).do(isEqual, flags).from(x.read(0).base))
		x.translateArithmetic()
	case !toMemory && x.translateArithmetic():
		switch register := x.args[0].general(); {
		case (op == x86asm.AND || op == x86asm.OR) && register != rsp:
			x.emit(negation(flags, register))
		case op == x86asm.ADD && x.args[1].kind == inMemory: // by way of the temporary, for the carry makes it no comparison with zero
			x.emit(negation(temporary, register))
			x.emit(operand(temporary, 0).do(set, flags))
		default:
			x.clobber(flags)
		}
	default:
		x.clobber(x.implicit()...)
		x.clobber(temporary, flags)
		x.write(0, operand(temporary, 0))
	}
}

// translateMove covers the instructions that leave the flags alone.
func (x *amd64) translateMove() bool {
	switch x.op {
	case x86asm.NOP, x86asm.PAUSE:
	case x86asm.PUSH:
		pushed := x.read(0)
		if pushed.base == none {
			x.emit(pushed.do(set, temporary))
			pushed.base = temporary
		}
		x.emit(operand(rsp, -8).do(store, pushed.base))
		x.emit(operand(rsp, -8).do(set, rsp))
	case x86asm.POP:
		register := x.args[0].general()
		x.emit(operand(rsp, 0).do(load, register))
		x.emit(operand(rsp, 8).do(set, rsp))
	case x86asm.PUSHFQ:
		x.emit(operand(rsp, -8).do(set, rsp))
	case x86asm.POPFQ:
		x.emit(operand(rsp, 8).do(set, rsp))
	case x86asm.LEAVE:
		x.emit(operand(rbp, 8).do(set, rsp))
		x.emit(operand(rbp, 0).do(load, rbp))
	case x86asm.CDQE:
	case x86asm.MOV, x86asm.MOVZX, x86asm.MOVSX, x86asm.MOVSXD:
		register := x.args[0].general()
		if at := &x.args[1]; at.kind == inMemory && register != none {
			x.emit(x.address(at).do(load, register))
		} else {
			x.write(0, x.read(1))
		}
	case x86asm.LEA:
		x.write(0, x.address(&x.args[1]))
	case x86asm.SETE:
		x.write(0, operand(flags, 0))
	case x86asm.SETNE:
		x.emit(negation(temporary, flags))
		x.write(0, operand(temporary, 0))
	case x86asm.MOVUPS, x86asm.MOVAPS, x86asm.MOVDQA, x86asm.MOVDQU, x86asm.MOVQ, x86asm.MOVD, x86asm.CMOVE, x86asm.CMOVNE:
		x.clobber(temporary)
		x.write(0, operand(temporary, 0))
	default:
		return false
	}
	return true
}

func (x *amd64) translateAtomic() bool {
	if x.args[0].kind != inMemory || !x.isLocked && x.op != x86asm.XCHG && x.op != x86asm.CMPXCHG {
		return false
	}
	at := x.address(&x.args[0])
	register := x.args[1].general()
	switch x.op {
	case x86asm.XCHG:
		x.emit(at.do(swap, register).from(register))
	case x86asm.CMPXCHG:
		x.emit(at.do(compareAndSwap, rax).from(register))
	case x86asm.XADD:
		x.emit(at.do(fetchAdd, register).from(register))
		x.clobber(flags)
	default:
		x.emit(at.do(fetchAdd, none).from(none))
		x.clobber(flags)
	}
	return true
}

// translateArithmetic covers what computes an address or a truth value in a register.
func (x *amd64) translateArithmetic() bool {
	register := x.args[0].general()
	n, isImmediate := x.args[1].n, x.args[1].kind == immediate
	factor, hasFactor := x.args[2].n, x.args[2].kind == immediate
	switch op := x.op; {
	case register == none:
		return false
	case op == x86asm.XOR && x.args[0] == x.args[1]:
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
		x.write(0, operand(none, 0).indexed(x.read(1).base, factor))
	default:
		return false
	}
	return true
}

// implicit returns the registers that an instruction changes besides its first operand.
func (x *amd64) implicit() []int {
	switch x.op {
	case x86asm.SYSCALL:
		return []int{rax, rcx, r11}
	case x86asm.CQO, x86asm.CDQ:
		return []int{rdx}
	case x86asm.CPUID:
		return []int{rax, rbx, rcx, rdx}
	case x86asm.IMUL:
		if x.args[1].kind != noArgument {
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
		if other := x.args[1].general(); x.args[0] != x.args[1] {
			return []int{other}
		}
	default:
	}
	return nil
}

// read returns an operand's value as a register or a constant. Memory comes by way of the temporary.
func (x *amd64) read(i int) effect {
	switch arg := &x.args[i]; arg.kind {
	case immediate:
		return operand(none, arg.n)
	case inRegister:
		return operand(arg.general(), 0)
	case inMemory:
		x.emit(x.address(arg).do(load, temporary))
	default:
		x.clobber(temporary)
	}
	return operand(temporary, 0)
}

func (x *amd64) write(i int, value effect) {
	switch arg := &x.args[i]; {
	case arg.kind == inMemory:
		if value.base == none {
			x.emit(value.sized(int(x.memBytes)).do(set, temporary))
			value.base = temporary
		}
		x.emit(x.address(arg).do(store, value.base))
	case arg.kind == inHighByte:
		x.clobber(arg.general())
	case arg.kind == inRegister && (x.op != x86asm.XCHG || x.args[0] != x.args[1]):
		x.emit(value.sized(int(arg.size)).do(set, arg.general()))
	}
}

func (x *amd64) address(at *argument) effect {
	base, index, offset := int(at.register), int(at.index), at.n
	if at.isRelative {
		offset += int64(x.next)
	}
	if at.isThreadLocal { // it is not followed
		x.clobber(segment)
		base, index = segment, none
	}
	return operand(base, offset).indexed(index, int64(at.scale)).sized(int(x.memBytes))
}
