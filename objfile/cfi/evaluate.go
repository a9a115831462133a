package cfi

import (
	"encoding/binary"

	"github.com/go-delve/delve/pkg/dwarf/op"

	"lockspy/objfile/internal/wire"
	"lockspy/snapshot"
)

// Evaluate runs a rule's expression, with stack as its first operands. It reports
// false if the expression is bad, or needs a register or memory that is not known.
func Evaluate(expression []byte, regs *snapshot.Registers, arch *snapshot.Arch, memory snapshot.Memory, stack ...uint64) (value uint64, ok bool) {
	defer func() { ok = recover() == nil && ok }()
	if !isArithmetic(expression) {
		return 0, false
	}
	known := make([]*op.DwarfRegister, lastRegister+1)
	for number := range known {
		if value, ok := regs.Get(number); ok {
			known[number] = op.DwarfRegisterFromUint64(value)
		}
	}
	if arch == snapshot.AMD64 {
		const rip = 16 // a PLT's rule depends on it
		known[rip] = op.DwarfRegisterFromUint64(regs.PC)
	}
	var program []byte
	for _, operand := range stack {
		program = binary.LittleEndian.AppendUint64(append(program, byte(op.DW_OP_const8u)), operand)
	}
	ok = true
	read := func(p []byte, addr uint64) (int, error) {
		ok = ok && memory.Read(p, addr) == len(p)
		return len(p), nil
	}
	registers := op.NewDwarfRegisters(0, known, binary.LittleEndian, 0, 0, 0, 0)
	registers.SetLoadMoreCallback(func() { ok = false })
	result, pieces, err := op.ExecuteStackProgram(*registers, append(program, expression...), 8, read)
	return uint64(result), ok && err == nil && pieces == nil
}

// isArithmetic reports whether an expression only computes, in a straight line, as those of
// unwind tables do. For some other operations Delve allocates whatever their operand says.
func isArithmetic(expression []byte) bool {
	for r := (wire.Reader{Data: expression}); r.More(); {
		switch opcode := op.Opcode(r.U8()); {
		case opcode == op.DW_OP_constu || opcode == op.DW_OP_consts || opcode == op.DW_OP_plus_uconst,
			op.DW_OP_breg0 <= opcode && opcode <= op.DW_OP_breg31:
			r.ULEB()
		case op.DW_OP_const1u <= opcode && opcode <= op.DW_OP_const8s:
			r.Bytes(1 << ((opcode - op.DW_OP_const1u) / 2))
		case opcode == op.DW_OP_pick || opcode == op.DW_OP_deref_size:
			r.U8()
		case opcode == op.DW_OP_bra || opcode == op.DW_OP_skip:
			return false
		case opcode == op.DW_OP_deref, op.DW_OP_dup <= opcode && opcode <= op.DW_OP_lit31:
		default:
			return false
		}
	}
	return true
}
