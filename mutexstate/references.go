package mutexstate

import (
	"slices"

	"lockspy/snapshot"
)

// reference is a place where code names an address in the program's data.
type reference struct {
	at, target uint64
	value      uint64 // the pointer stored there: a global may be reached through a table, or point to a lock
}

// boundsAround returns the bounds of the function at pc, by its unwind table, which stripping leaves.
func (t *Target) boundsAround(pc uint64) (start, end uint64, ok bool) {
	if m := t.Space.Module(pc); m != nil {
		if row := m.Row(pc); row != nil {
			return row.Start + m.Bias, row.End + m.Bias, true
		}
	}
	return 0, 0, false
}

// function is what a function's code names.
type function struct {
	data    []reference
	callees []uint64
}

// functionAt reads the function around pc.
func (t *Target) functionAt(pc uint64) *function {
	const largest = 64 << 10
	f := &function{}
	start, end, ok := t.boundsAround(pc)
	if !ok || end-start > largest {
		return f
	}
	if known, ok := t.functions.Load(start); ok {
		return known.(*function)
	}
	add := func(offset int, target uint64) {
		switch m := t.Mappings.At(target); {
		case m == nil:
		case m.Executable:
			f.callees = append(f.callees, target)
		default:
			f.data = append(f.data, reference{at: start + uint64(offset), target: target, value: t.pointer(target)})
		}
	}
	if code := t.code(start, int(end-start)); t.Arch == snapshot.ARM64 {
		scanARM64(code, start, add)
	} else {
		scanAMD64(code, start, add)
	}
	t.functions.Store(start, f)
	return f
}

// names reports whether the function names exactly this address.
func (f *function) names(addr uint64) bool {
	return slices.ContainsFunc(f.data, func(r reference) bool { return r.target == addr })
}

// scanAMD64 tries every byte as an operand. Few of the wrong tries come out as a mapped address.
func scanAMD64(code block, start uint64, add func(offset int, target uint64)) {
	for i := 1; i+4 <= len(code); i++ {
		switch before, operand := code[i-1], code.u32(i); {
		case before&0xc7 == 0x05, before == 0xe8: // relative to the next instruction, as a call's is too
			add(i, start+uint64(i+4)+uint64(int32(operand)))
		case before&0xf8 == 0xb8: // moved into a register
			add(i, uint64(operand))
		}
	}
}

// scanARM64 finds each bl, and each adrp whose page is completed by an add or a load.
func scanARM64(code block, start uint64, add func(offset int, target uint64)) {
	var pages [32]uint64
	for i := 0; i+4 <= len(code); i += 4 {
		op := code.u32(i)
		page, immediate := pages[op>>5&31], uint64(op>>10&0xfff)
		switch {
		case op&0x9f000000 == 0x90000000:
			distance := int64(int32((op>>5&0x7ffff<<2|op>>29&3)<<11)) << 1
			pages[op&31] = (start+uint64(i))&^0xfff + uint64(distance)
		case op&0xfc000000 == 0x94000000:
			add(i, start+uint64(i)+uint64(int32(op<<6)>>4))
		case op&0xffc00000 == 0x91000000 && page != 0:
			add(i, page+immediate)
			pages[op&31] = page + immediate // variables are often reached from a common anchor
		case op&0xffc00000 == 0xf9400000 && page != 0:
			add(i, page+8*immediate)
		}
	}
}
