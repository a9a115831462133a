package unwind

import (
	"strings"

	"lockspy/snapshot"
)

func (u *Unwinder) goRole(s *site) role {
	if !s.module.IsGo() {
		return ordinary
	}
	switch strings.TrimSuffix(u.space.Function(s.address()), ".abi0") {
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
