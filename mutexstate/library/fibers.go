package library

import (
	"bytes"
	"slices"
	"sync"

	"lockspy/disasm"
	"lockspy/mutexstate"
	"lockspy/snapshot"
	"lockspy/unwind"
)

// Fibers tells which threads of a process carry fibers.
type Fibers struct {
	target *mutexstate.Target
	starts sync.Map // what startsFiber said, by pc
}

// NewFibers prepares to look for a process's fibers. It reads nothing yet.
func NewFibers(t *mutexstate.Target) *Fibers { return &Fibers{target: t} }

// RunOn reports whether a thread carries fibers.
func (f *Fibers) RunOn(thread *snapshot.Thread) bool {
	const outermost = 3
	frames := f.target.Stack(thread).Frames
	return slices.ContainsFunc(frames[max(len(frames)-outermost, 0):], func(frame unwind.Frame) bool {
		is, known := f.starts.Load(frame.PC)
		if !known {
			is, _ = f.starts.LoadOrStore(frame.PC, f.target.ModuleNamed("libboost_fiber", "libboost_context") != nil || startsFiber(f.target, frame))
		}
		return is.(bool)
	})
}

// startsFiber recognises the outermost frame of a fiber. glibc's, from makecontext, has no
// name once stripped, but its first instruction fetches the context that is to follow.
func startsFiber(t *mutexstate.Target, frame unwind.Frame) bool {
	fetchesLink := []byte{0x48, 0x89, 0xdc} // mov %rbx, %rsp
	if t.Arch == snapshot.ARM64 {
		fetchesLink = []byte{0xe0, 0x03, 0x13, 0xaa} // mov x0, x19
	}
	var code [8]byte
	if mutexstate.Contains(t.Space.Function(frame.PC), "start_context", "startcontext", "make_fcontext", "fiber_entry", "coroutine_trampoline") {
		return true
	}
	module := t.Space.Module(frame.PC)
	if !t.InLibc(frame.PC) || !bytes.Contains(code[:module.Read(code[:], frame.PC)], fetchesLink) {
		return false
	}
	// An ordinary function may do the same after a call, but nothing called this one.
	_, called := disasm.New(t.Arch, module).CallBefore(frame.PC)
	return !called
}
