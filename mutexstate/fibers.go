package mutexstate

import (
	"bytes"
	"slices"

	"lockspy/snapshot"
	"lockspy/unwind"
)

// InHandler reports whether a thread is inside a signal handler.
func (t *Target) InHandler(thread *snapshot.Thread) bool {
	return slices.ContainsFunc(t.Stack(thread).Frames, func(f unwind.Frame) bool { return f.Signal })
}

// RunsTasks reports whether a thread carries goroutines or fibers. These move between threads
// with the locks that they hold, so that a lock's record of its owner can be out of date.
func (t *Target) RunsTasks(thread *snapshot.Thread) bool {
	const outermost = 3
	frames := t.Stack(thread).Frames
	return slices.ContainsFunc(frames[max(len(frames)-outermost, 0):], func(frame unwind.Frame) bool {
		is, known := t.fiberStarts.Load(frame.PC)
		if !known {
			is, _ = t.fiberStarts.LoadOrStore(frame.PC, t.isGo() || t.module("libboost_fiber", "libboost_context") != nil || t.startsFiber(frame))
		}
		return is.(bool)
	})
}

// startsFiber recognises the outermost frame of a fiber. glibc's, from makecontext, has no
// name once stripped, but its first instruction fetches the context that is to follow.
func (t *Target) startsFiber(frame unwind.Frame) bool {
	fetchesLink := []byte{0x48, 0x89, 0xdc} // mov %rbx, %rsp
	if t.Arch == snapshot.ARM64 {
		fetchesLink = []byte{0xe0, 0x03, 0x13, 0xaa} // mov x0, x19
	}
	return contains(t.Space.Function(frame.PC), "start_context", "startcontext", "make_fcontext", "fiber_entry", "coroutine_trampoline") ||
		t.inLibc(frame.PC) && bytes.Contains(t.code(frame.PC, 8), fetchesLink)
}
