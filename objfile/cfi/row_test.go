package cfi

import (
	"reflect"
	"testing"

	"github.com/go-delve/delve/pkg/dwarf/frame"
	"github.com/go-delve/delve/pkg/dwarf/op"

	"lockspy/snapshot"
)

// TestWhatDelveGetsWrong runs programs on x86-64's CIE, which saves the return address at CFA-8.
func TestWhatDelveGetsWrong(t *testing.T) {
	atTop := Rule{Kind: AtCFA, Offset: -8}
	for name, c := range map[string]struct {
		program []byte
		returns Rule
		saved   []Saved
	}{
		"restore to unsaved":  {[]byte{frame.DW_CFA_offset | 3, 2, frame.DW_CFA_restore | 3}, atTop, nil},
		"restore to the CIE":  {[]byte{frame.DW_CFA_undefined, 16, frame.DW_CFA_restore_extended, 16}, atTop, nil},
		"undefined":           {[]byte{frame.DW_CFA_undefined, 16}, Rule{}, nil},
		"val_offset":          {[]byte{frame.DW_CFA_val_offset, 6, 0x7f}, atTop, []Saved{{6, Rule{Kind: IsCFA, Offset: -8 * 0x7f}}}},
		"negate_ra_state":     {[]byte{negateRAState, frame.DW_CFA_offset | 3, negateRAState}, atTop, []Saved{{3, Rule{Kind: AtCFA, Offset: -8 * negateRAState}}}},
		"two-byte advance":    {[]byte{frame.DW_CFA_advance_loc2, 0, 1, frame.DW_CFA_undefined, 16}, atTop, nil},
		"a vector's register": {[]byte{frame.DW_CFA_offset_extended, 72, 2}, atTop, nil},
	} {
		e := entry{start: 0x1000, size: 0x200, program: c.program}
		e.cie = frame.CommonInformationEntry{
			CodeAlignmentFactor: 1, DataAlignmentFactor: -8, ReturnAddressRegister: 16,
			InitialInstructions: []byte{frame.DW_CFA_def_cfa, 7, 8, frame.DW_CFA_offset | 16, 1},
		}
		row := e.row(0x1010)
		if !reflect.DeepEqual(row.Return, c.returns) || !reflect.DeepEqual(append([]Saved(nil), row.Saved...), c.saved) {
			t.Errorf("%s: got %+v", name, row)
		}
	}
}

func TestEvaluateNeedsKnownRegisters(t *testing.T) {
	regs := snapshot.Registers{PC: 0x1000}
	if value, ok := Evaluate([]byte{byte(op.DW_OP_breg16), 6, byte(op.DW_OP_plus)}, &regs, snapshot.AMD64, nil, 1); !ok || value != 0x1007 {
		t.Errorf("got %#x, %v", value, ok)
	}
	if value, ok := Evaluate([]byte{byte(op.DW_OP_breg6), 0}, &regs, snapshot.AMD64, nil); ok {
		t.Errorf("an unknown register gave %#x", value)
	}
}
