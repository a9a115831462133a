package cfi

import (
	"bytes"
	"encoding/binary"
	"sync"

	"github.com/go-delve/delve/pkg/dwarf/frame"
	"github.com/go-delve/delve/pkg/dwarf/leb128"
	"github.com/go-delve/delve/pkg/dwarf/op"

	"lockspy/objfile/internal/wire"
)

const (
	lastRegister     = 32   // the general registers, and arm64's column for the pc
	negateRAState    = 0x2d // arm64: the return address is signed from here on, or no longer
	negateRAStatePC  = 0x2c
	primaryOpcode    = 0xc0 // three opcodes carry their operand in the other six bits
	maxProgram       = 1 << 20
	maxRemembered    = 64
	maxExpressionLen = 256
)

// blankEntry has its byte order set, which only Delve's parser can do.
var blankEntry = sync.OnceValue(func() frame.FrameDescriptionEntry {
	section := make([]byte, 16+24)
	copy(section, "\x0c\x00\x00\x00\xff\xff\xff\xff\x03\x00\x01\x01\x00\x00\x00\x00\x14")
	entries, _ := frame.Parse(section, binary.LittleEndian, 0, 8, 0)
	return *entries[0]
})

// row has Delve run the entry's program up to addr.
func (e *entry) row(addr uint64) *Row {
	if len(e.program)+len(e.cie.InitialInstructions) > maxProgram {
		return nil
	}
	var t translator
	cie, fde := e.cie, blankEntry()
	cie.InitialInstructions = t.translate(cie.InitialInstructions, true)
	fde.CIE, fde.Instructions = &cie, t.translate(e.program, false)
	context, err := fde.EstablishFrame(addr - e.start)
	if err != nil || context == nil {
		return nil
	}

	returnColumn := int(cie.ReturnAddressRegister)
	row := &Row{
		Start: e.start, End: e.start + e.size, Signal: e.signal,
		CFA:    Rule{Kind: IsRegister, Register: int(context.CFA.Reg), Offset: context.CFA.Offset},
		Return: Rule{Kind: IsRegister, Register: returnColumn},
		Saved:  make([]Saved, 0, len(context.Regs)),
	}
	if context.CFA.Rule == frame.RuleExpression {
		row.CFA = expressionRule(context.CFA.Expression, false)
	}
	for register := range lastRegister + 1 {
		switch rule, ok := context.Regs[uint64(register)]; {
		case !ok || rule.Rule == frame.RuleSameVal:
		case register == returnColumn:
			row.Return = registerRule(rule)
		default:
			row.Saved = append(row.Saved, Saved{register, registerRule(rule)})
		}
	}
	return row
}

func registerRule(rule frame.DWRule) Rule {
	switch rule.Rule {
	case frame.RuleOffset:
		return Rule{Kind: AtCFA, Offset: rule.Offset}
	case frame.RuleValOffset:
		return Rule{Kind: IsCFA, Offset: rule.Offset}
	case frame.RuleRegister:
		return Rule{Kind: IsRegister, Register: int(rule.Reg)}
	case frame.RuleExpression, frame.RuleValExpression:
		return expressionRule(rule.Expression, rule.Rule == frame.RuleExpression)
	default:
		return Rule{Kind: Undefined}
	}
}

// expressionRule reduces the usual expression, a register plus an offset, to a plain rule.
func expressionRule(expression []byte, inMemory bool) Rule {
	if len(expression) == 0 || len(expression) > maxExpressionLen {
		return Rule{Kind: Undefined}
	}
	r := wire.Reader{Data: expression}
	if opcode := op.Opcode(r.U8()); op.DW_OP_breg0 <= opcode && opcode <= op.DW_OP_breg31 {
		rule := Rule{Kind: IsRegister, Register: int(opcode - op.DW_OP_breg0), Offset: r.SLEB()}
		loads := bytes.Equal(r.Rest(), []byte{byte(op.DW_OP_deref)})
		if loads || inMemory {
			rule.Kind = AtRegister
		}
		if !r.More() || loads && !inMemory {
			return rule
		}
	}
	if inMemory {
		return Rule{Kind: AtExpression, Expression: expression}
	}
	return Rule{Kind: IsExpression, Expression: expression}
}

// translator rewrites an unwind program into the part of the language that Delve
// runs correctly. Delve refuses negate_ra_state, takes restore for undefined, and
// does not scale val_offset.
type translator struct {
	initial    [lastRegister + 1][]byte // the instruction that gave each register its first rule
	remembered int
}

// operands describes those of an opcode: r is a register, n a LEB128 number, b a block, a digit so many bytes.
func operands(opcode byte) string {
	switch opcode {
	case frame.DW_CFA_advance_loc1:
		return "1"
	case frame.DW_CFA_advance_loc2:
		return "2"
	case frame.DW_CFA_advance_loc4:
		return "4"
	case frame.DW_CFA_restore_extended, frame.DW_CFA_undefined, frame.DW_CFA_same_value:
		return "r"
	case frame.DW_CFA_offset_extended, frame.DW_CFA_offset_extended_sf, frame.DW_CFA_register,
		frame.DW_CFA_val_offset, frame.DW_CFA_val_offset_sf:
		return "rn"
	case frame.DW_CFA_expression, frame.DW_CFA_val_expression:
		return "rb"
	case frame.DW_CFA_offset, frame.DW_CFA_def_cfa_register, frame.DW_CFA_def_cfa_offset,
		frame.DW_CFA_def_cfa_offset_sf, frame.DW_CFA_GNU_args_size:
		return "n"
	case frame.DW_CFA_def_cfa, frame.DW_CFA_def_cfa_sf:
		return "nn"
	case frame.DW_CFA_def_cfa_expression:
		return "b"
	case frame.DW_CFA_nop, frame.DW_CFA_advance_loc, frame.DW_CFA_restore, frame.DW_CFA_remember_state,
		frame.DW_CFA_restore_state, negateRAState, negateRAStatePC:
		return ""
	default:
		panic("unknown unwind instruction")
	}
}

// readInstruction returns the next opcode, the register whose rule it sets or 0, and its last number.
func readInstruction(r *wire.Reader) (opcode byte, register, number uint64, setsRegister bool) {
	if opcode = r.U8(); opcode&primaryOpcode != 0 {
		opcode, register = opcode&primaryOpcode, uint64(opcode&^primaryOpcode)
		setsRegister = opcode != frame.DW_CFA_advance_loc
	}
	for _, operand := range operands(opcode) {
		switch operand {
		case 'r':
			register, setsRegister = r.ULEB(), true
		case 'n':
			number = r.ULEB()
		case 'b':
			r.Bytes(r.ULEB())
		default:
			r.Bytes(uint64(operand - '0'))
		}
	}
	return opcode, register, number, setsRegister
}

func (t *translator) translate(program []byte, initial bool) []byte {
	out := bytes.NewBuffer(make([]byte, 0, 2*len(program)))
	for r := (wire.Reader{Data: program}); r.More(); {
		start, written := r.Pos, out.Len()
		opcode, register, number, setsRegister := readInstruction(&r)
		switch {
		case opcode == negateRAState || opcode == negateRAStatePC || setsRegister && register > lastRegister:
			continue
		case opcode == frame.DW_CFA_restore || opcode == frame.DW_CFA_restore_extended:
			out.Write([]byte{frame.DW_CFA_same_value, byte(register)})
			out.Write(t.initial[register])
			continue
		case opcode == frame.DW_CFA_val_offset:
			out.Write([]byte{frame.DW_CFA_val_offset_sf, byte(register)})
			leb128.EncodeSigned(out, int64(number))
		case opcode == frame.DW_CFA_remember_state && t.remembered == maxRemembered:
			panic("too many remembered states")
		default:
			out.Write(program[start:r.Pos])
		}
		switch {
		case opcode == frame.DW_CFA_remember_state:
			t.remembered++
		case opcode == frame.DW_CFA_restore_state:
			t.remembered--
		case initial && setsRegister && out.Len()-written <= maxExpressionLen:
			t.initial[register] = bytes.Clone(out.Bytes()[written:])
		}
	}
	return out.Bytes()
}
