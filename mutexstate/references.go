package mutexstate

import (
	"slices"
	"strings"

	"lockspy/snapshot"
)

// reference is a place where code names an address.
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

// function is what a function's code names, in the order of the code.
type function struct{ data, calls []reference }

// functionAt reads the function around pc.
func (t *Target) functionAt(pc uint64) *function {
	const largest = 64 << 10
	start, end, ok := t.boundsAround(pc)
	if !ok || end-start > largest {
		return &function{}
	}
	known, ok := t.functions.Load(start)
	if !ok {
		known, _ = t.functions.LoadOrStore(start, t.scan(start, int(end-start)))
	}
	return known.(*function)
}

func (t *Target) scan(start uint64, size int) *function {
	f := &function{}
	add := func(offset int, target uint64, isCall bool) {
		r := reference{at: start + uint64(offset), target: target}
		switch m := t.Mappings.At(target); {
		case m == nil || m.Executable != isCall:
		case isCall:
			f.calls = append(f.calls, r)
		default:
			r.value = t.pointer(target)
			f.data = append(f.data, r)
		}
	}
	if code := t.code(start, size); t.Arch == snapshot.ARM64 {
		scanARM64(code, start, add)
	} else {
		scanAMD64(code, start, add)
	}
	return f
}

// names reports whether the function names exactly this address.
func (f *function) names(addr uint64) bool {
	return slices.ContainsFunc(f.data, func(r reference) bool { return r.target == addr })
}

// initialises reports whether a reference of f is an argument of a call such as pthread_mutex_init.
func (t *Target) initialises(f *function, r reference) bool {
	const reach, stubSize = 32, 16
	i := slices.IndexFunc(f.calls, func(call reference) bool { return call.at > r.at })
	if i < 0 || f.calls[i].at-r.at > reach {
		return false
	}
	name := t.Space.Function(f.calls[i].target)
	if stub := t.scan(f.calls[i].target, stubSize); name == "" && len(stub.data) > 0 { // it jumps through a table
		name = t.Space.Function(stub.data[0].value)
	}
	return strings.HasSuffix(name, "_init")
}

// scanAMD64 tries every byte as an operand. Few of the wrong tries come out as a mapped address.
func scanAMD64(code block, start uint64, add func(offset int, target uint64, isCall bool)) {
	const call = 0xe8
	for i := 1; i+4 <= len(code); i++ {
		switch before, operand := code[i-1], code.u32(i); {
		case before&0xc7 == 0x05, before == call: // relative to the next instruction
			add(i, start+uint64(i+4)+uint64(int32(operand)), before == call)
		case before&0xf8 == 0xb8: // moved into a register
			add(i, uint64(operand), false)
		}
	}
}

// scanARM64 finds each bl, and each adrp whose page is completed by an add or a load.
func scanARM64(code block, start uint64, add func(offset int, target uint64, isCall bool)) {
	var pages [32]uint64
	for i := 0; i+4 <= len(code); i += 4 {
		op := code.u32(i)
		page, immediate := pages[op>>5&31], uint64(op>>10&0xfff)
		switch {
		case op&0x9f000000 == 0x90000000:
			distance := int64(int32((op>>5&0x7ffff<<2|op>>29&3)<<11)) << 1
			pages[op&31] = (start+uint64(i))&^0xfff + uint64(distance)
		case op&0xfc000000 == 0x94000000:
			add(i, start+uint64(i)+uint64(int32(op<<6)>>4), true)
		case op&0xffc00000 == 0x91000000 && page != 0:
			add(i, page+immediate, false)
			pages[op&31] = page + immediate // variables are often reached from a common anchor
		case op&0xffc00000 == 0xf9400000 && page != 0:
			add(i, page+8*immediate, false)
		}
	}
}
