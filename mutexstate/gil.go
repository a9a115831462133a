package mutexstate

import (
	"fmt"

	"lockspy/model"
	"lockspy/objfile"
)

// struct _gil_runtime_state of CPython 3.8 to 3.14, up to its condition variable.
const (
	gilInterval, gilHolder, gilLocked, gilSwitches, gilCondvar = 0, 8, 16, 24, 32

	pythonRuntime = "_PyRuntime"
)

// pythonGIL recognises the GIL by its condition variable. Its waiters wake every few
// milliseconds and never give up, so the wait counts as untimed.
func (w *waiter) pythonGIL(condvar uint64) *Wait {
	if !w.timed || w.Space.Module(condvar) == nil {
		return nil
	}
	addr := condvar - gilCondvar
	b := w.read(addr, gilCondvar)
	if b == nil || b.u64(gilInterval)-1 >= 1e9 || b.u32(gilLocked) > 1 || b.u64(gilHolder) == 0 || !w.inSymbol(condvar, pythonRuntime) {
		return nil
	}
	wait := w.object(model.GIL, addr, 0)
	wait.Name, wait.Timed, wait.Restless, wait.HandOvers = "the GIL", false, true, b.u64(gilSwitches)
	// The thread state has the holder's pthread_t, at an offset that each version changes.
	const from, to = 120, 200
	state := w.read(b.u64(gilHolder), to)
	for offset := from; state != nil && b.u32(gilLocked) == 1 && offset < to; offset += 8 {
		if tid, ok := w.descriptorTID(state.u64(offset)); ok && w.byInner[tid] != nil && tid != w.thread.InnerTID {
			wait.Needs = heldBy(model.Holder{PID: w.PID, TID: w.byInner[tid].TID, Source: fmt.Sprintf("last_holder at %#x, the state of thread %d", addr+gilHolder, tid)})
			break
		}
	}
	return wait
}

func (t *Target) findPython() bool { return t.pythonModule() != nil }

// pythonModule returns the module that holds the interpreter, or nil.
func (t *Target) pythonModule() *objfile.Module {
	for _, m := range []*objfile.Module{t.module("libpython"), t.program()} {
		if m != nil && hasSymbol(m, pythonRuntime) {
			return m
		}
	}
	return nil
}
