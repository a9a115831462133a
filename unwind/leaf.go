package unwind

import (
	"lockspy/disasm"
	"lockspy/objfile/cfi"
	"lockspy/snapshot"
)

// On arm64 a leaf function keeps its return address in a register, which /proc does not give.

// lacksLinkRegister reports whether the frame is an arm64 leaf, whose return address is nowhere but in x30.
func (w *walker) lacksLinkRegister() bool {
	if w.arch != snapshot.ARM64 {
		return false
	}
	row := w.site.row
	if row == nil {
		row, _ = w.site.epilogue()
	}
	return row != nil && row.Return.Kind == cfi.IsRegister
}

// callerOfLeaf finds the frame between a leaf and outer, whose call went to function:
// the place in that function where the leaf is called.
func (w *walker) callerOfLeaf(function uint64, outer *site) (cursor, bool) {
	function = w.throughStub(function)
	module := w.space.Module(function)
	if module == nil {
		return cursor{}, false
	}
	const assumedSize = 4 << 10 // of a function without a table
	end := function + assumedSize
	if row := module.Row(function); row != nil {
		end = row.End + module.Bias
	}
	for _, call := range w.code(module).Calls(function, end) {
		if w.effort++; w.reach(w.throughStub(call.Target), w.site) != disasm.Surely {
			continue
		}
		between := w.cursor
		between.regs.Set(disasm.LinkRegister, call.Return)
		if w.step(&between) != stepped {
			continue
		}
		if next := between; w.step(&next) == stepped && next.site == outer && w.try(next) != corrupt {
			return between, true
		}
	}
	return cursor{}, false
}

// throughStub returns the function that a PLT stub leads to, or else addr itself.
func (u *Unwinder) throughStub(addr uint64) uint64 {
	if slot, ok := u.code(u.space.Module(addr)).StubSlot(addr); ok {
		addr, _ = snapshot.Uint64(u.process.Memory, slot)
	}
	return addr
}
