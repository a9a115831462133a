package unwind

import (
	"strings"

	"lockspy/disasm"
	"lockspy/objfile/cfi"
	"lockspy/snapshot"
)

// describeGo gives a site its role, and a row from the runtime's own table, which is there in a stripped file and needs no index.
func (u *Unwinder) describeGo(s *site) {
	if u.GoFunction != nil {
		if name, size, ok := u.GoFunction(s.address()); ok {
			s.row, s.role = goRow(u.arch, int64(size)), goRole(name)
			return
		}
	}
	s.role = goRole(u.space.Function(s.address()))
}

func goRow(arch *snapshot.Arch, size int64) *cfi.Row {
	row := &cfi.Row{CFA: cfi.Rule{Kind: cfi.IsRegister, Register: arch.SP, Offset: size}, Saved: []cfi.Saved{{Target: arch.FP}}}
	switch {
	case arch == snapshot.AMD64:
		row.CFA.Offset, row.Return = size+8, cfi.Rule{Kind: cfi.AtCFA, Offset: -8}
	case size == 0:
		row.Return = cfi.Rule{Kind: cfi.IsRegister, Register: disasm.LinkRegister}
	default:
		row.Return = cfi.Rule{Kind: cfi.AtCFA, Offset: -size}
	}
	return row
}

func goRole(function string) role {
	switch strings.TrimSuffix(function, ".abi0") {
	case "runtime.goexit", "runtime.mstart", "runtime.rt0_go", "runtime.mcall", "runtime.morestack", "runtime.systemstack":
		return startsThread
	case "runtime.asmcgocall":
		return goCallsC
	default:
		return ordinary
	}
}

// stepToGoroutine goes from the thread's own stack, on which C code runs, to that of the goroutine
// that called it. asmcgocall leaves the goroutine and its depth at the stack pointer.
func (w *walker) stepToGoroutine(c *cursor) outcome {
	depth, _ := w.memory.word(w.sp(c))
	goroutine, _ := w.memory.word(w.sp(c) + 8)
	returnAt, frameSize := uint64(8), uint64(16)
	if w.arch == snapshot.ARM64 {
		depth, goroutine, returnAt = goroutine, depth, 0
	}
	const stackTop = 8 // g.stack.hi
	top, _ := snapshot.Uint64(w.process.Memory, goroutine+stackTop)
	pc, ok := w.memory.word(top - depth + returnAt)
	if !ok || !w.mayBeCode(pc) {
		return atStart // the runtime called C on the thread's own stack
	}
	caller := w.cursorAt(pc, top-depth+frameSize)
	if !w.isReturn(caller.site) {
		return atStart
	}
	*c = caller
	return stepped
}
