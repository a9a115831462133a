// Package golang knows Go's runtime: which futex waits and signal handlers are its own.
package golang

import (
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"lockspy/model"
	"lockspy/mutexstate"
	"lockspy/runtimes"
	"lockspy/snapshot"
)

type runtime struct {
	runtimes.Base
	*mutexstate.Target
	// isProgram is not set if Go is only in a library that the program has loaded.
	isProgram bool
}

// Find returns Go's runtime, if the process has it. In a library it shows by its idle threads.
func Find(t *mutexstate.Target) runtimes.Runtime {
	if program := t.Program(); program != nil && program.IsGo() {
		return &runtime{Target: t, isProgram: true}
	}
	var previous uint64
	if slices.ContainsFunc(t.Threads, func(thread *snapshot.Thread) bool {
		if !inFutex(thread) || thread.Regs.PC == previous {
			return false
		}
		previous = thread.Regs.PC
		return inGoModule(t, previous-1)
	}) {
		return &runtime{Target: t}
	}
	return nil
}

func inFutex(t *snapshot.Thread) bool { return t.Call != nil && t.Call.Name == "futex" }

func inGoModule(t *mutexstate.Target, pc uint64) bool {
	m := t.Space.Module(pc)
	return m != nil && m.IsGo()
}

// madeCall reports whether the runtime made a thread's system call, and not a libc that is linked with it.
func (r *runtime) madeCall(t *snapshot.Thread) bool {
	pc := t.Regs.PC - 1
	return inGoModule(r.Target, pc) && (!r.MayBeLibc(pc) || strings.HasPrefix(r.Space.Function(pc), "runtime."))
}

// Decoder leaves out the futex waits of the scheduler, whose threads only wait for goroutines to run.
func (r *runtime) Decoder(_ *mutexstate.Pass, native mutexstate.Decoder) mutexstate.Decoder {
	return func(w *mutexstate.Waiter) *mutexstate.Wait {
		if w.InFutex && r.madeCall(w.Thread) {
			return nil
		}
		return native(w)
	}
}

// OwnsHandler claims SIGALRM, after which the runtime restarts the call. It catches every other
// signal too, but those the program may have asked for with os/signal.
func (r *runtime) OwnsHandler(signal unix.Signal) bool { return r.isProgram && signal == unix.SIGALRM }

func (r *runtime) RunsTasks(*snapshot.Thread) bool { return r.isProgram }

func (r *runtime) Describe(t *snapshot.Thread, a *model.Actor) {
	if inFutex(t) && r.madeCall(t) {
		a.Doing = "is idle in Go's runtime"
	}
}

func (r *runtime) Notes([]*mutexstate.Wait) []model.Note {
	if !r.isProgram {
		return nil
	}
	return []model.Note{{Kind: model.UnseenGoroutines}}
}
