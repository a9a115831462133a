// Package cpython knows the CPython interpreter: who holds the GIL, and whose the handler of SIGINT is.
package cpython

import (
	"cmp"
	"path"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"lockspy/model"
	"lockspy/mutexstate"
	"lockspy/objfile"
	"lockspy/runtimes"
)

type interpreter struct {
	runtimes.Base
	*mutexstate.Target
	binary          *objfile.Module // libpython, or the program that has it linked in
	scriptHasSIGINT func() bool
}

// Find returns the interpreter, if the process has one.
func Find(t *mutexstate.Target) runtimes.Runtime {
	for _, m := range []*objfile.Module{t.ModuleNamed("libpython"), t.Program()} {
		if m != nil && (m.HasSection(".PyRuntime") || m.MayExport(pythonRuntime) || isNamedPython(m)) {
			python := &interpreter{Target: t, binary: m}
			python.scriptHasSIGINT = sync.OnceValue(python.findScriptHandler)
			return python
		}
	}
	return nil
}

// isNamedPython searches all the symbols of a file that is named for Python. It may be static, or be read from memory.
func isNamedPython(m *objfile.Module) bool {
	if !strings.Contains(path.Base(m.Path), "python") {
		return false
	}
	_, _, ok := m.Lookup(pythonRuntime)
	return ok
}

// Decoder tells the wait for the GIL from other condition waits.
func (t *interpreter) Decoder(_ *mutexstate.Pass, native mutexstate.Decoder) mutexstate.Decoder {
	return func(w *mutexstate.Waiter) *mutexstate.Wait {
		wait := native(w)
		if wait == nil || wait.Kind != model.Condvar {
			return wait
		}
		return cmp.Or(gil(w, wait.At()), wait)
	}
}

// OwnsHandler claims SIGINT while its handler is the one that raises KeyboardInterrupt.
func (t *interpreter) OwnsHandler(signal unix.Signal) bool {
	return signal == unix.SIGINT && !t.scriptHasSIGINT()
}

func (t *interpreter) Notes(waits []*mutexstate.Wait) []model.Note {
	if slices.ContainsFunc(waits, func(w *mutexstate.Wait) bool { return w != nil && (w.Kind == model.Semaphore || w.Kind == model.GIL) }) {
		return []model.Note{{Kind: model.UnseenPython}}
	}
	return nil
}
