// Package cpython knows the CPython interpreter: its frames, its threads' names, what they wait for in
// Python's own terms, and asyncio's tasks. Package heap reads the objects; this one says what they mean.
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
	"lockspy/runtimes/cpython/heap"
	"lockspy/snapshot"
)

type python struct {
	runtimes.Base
	*mutexstate.Target
	binary *objfile.Module // libpython, or the program that has it linked in
	// layout is nil for a version that is not known.
	layout   func() (*heap.Layout, string)
	handlers func() handlers
	// uncalledWakers has the answers of uncalledFunction, by the key of the resource.
	uncalledWakers sync.Map

	mu          sync.Mutex
	threadInfos map[int]threadInfo // by TID
	// scheduler names a library that runs tasks of its own, or the class of such a task.
	scheduler string
}

// threadInfo is what a reading found of a thread, for the report.
type threadInfo struct {
	of    *snapshot.Thread
	name  string
	stack *runtimes.Stack
}

// Find returns the interpreter, if the process has one.
func Find(t *mutexstate.Target) runtimes.Runtime {
	for _, m := range []*objfile.Module{t.ModuleNamed("libpython"), t.Program()} {
		if m != nil && (m.HasSection(".PyRuntime") || m.MayExport(heap.RuntimeSymbol) || isNamedPython(m.Path) && hasRuntime(m)) {
			py := &python{Target: t, binary: m, threadInfos: map[int]threadInfo{}}
			py.layout = sync.OnceValues(py.findLayout)
			py.handlers = sync.OnceValue(py.findHandlers)
			return py
		}
	}
	return nil
}

func (py *python) findLayout() (*heap.Layout, string) {
	layout, version := heap.FindLayout(py.Memory, py.binary)
	py.binary.Interpreter.Store(layout != nil && isNamedPython(py.binary.Path)) // a program that embeds it has code of its own in that file
	return layout, version
}

func isNamedPython(file string) bool { return strings.Contains(path.Base(file), "python") }

// hasRuntime searches all the symbols of a file. It may be static, or be read from memory.
func hasRuntime(m *objfile.Module) bool {
	_, _, ok := m.Lookup(heap.RuntimeSymbol)
	return ok
}

// Decoder tells the wait for a GIL from other condition waits.
func (py *python) Decoder(_ *mutexstate.Pass, native mutexstate.Decoder) mutexstate.Decoder {
	py.layout() // before holders are inferred from the code
	ownGILs := sync.OnceValue(py.findOwnGILs)
	return func(w *mutexstate.Waiter) *mutexstate.Wait {
		wait := native(w)
		if wait == nil || wait.Kind != model.Condvar || !w.Timed {
			return wait
		}
		return cmp.Or(gil(w, wait.At(), ownGILs()), wait)
	}
}

// Tasks puts the threads' waits in Python's terms, and returns asyncio's tasks.
func (py *python) Tasks(p *mutexstate.Pass, waits []*mutexstate.Wait) []*runtimes.Task {
	layout, _ := py.layout()
	if layout == nil {
		return nil
	}
	r := newReading(py, p, layout, waits)
	for _, t := range r.threads {
		t.wait = cmp.Or(r.threadWait(t), t.wait)
		waits[t.index] = t.wait
	}
	tasks := r.describeTasks()
	r.findPartners()
	r.findCancellers()
	r.tellNamesApart()

	py.mu.Lock()
	defer py.mu.Unlock()
	py.scheduler = cmp.Or(py.scheduler, r.foreignTask)
	for _, t := range r.threads {
		py.scheduler = cmp.Or(py.scheduler, t.scheduler())
		// A later pass may find other frames on a thread that it has not read anew, and they would not fit its native ones.
		if py.threadInfos[t.TID].of != t.Thread {
			py.threadInfos[t.TID] = threadInfo{t.Thread, t.name, r.stackOf(t.frames, true)}
		}
	}
	return tasks
}

// scheduler returns the name of the library whose own kind of tasks a thread runs, or "".
func (t *thread) scheduler() string {
	for _, f := range t.frames {
		switch f.Code.Module {
		case "trio._core._run":
			return "Trio"
		case "curio.kernel":
			return "Curio"
		case "eventlet.hubs.hub":
			return "Eventlet"
		}
	}
	return ""
}

// Duties returns the locks of multiprocessing that are held here, and the job of a worker of a pool.
func (py *python) Duties(p *mutexstate.Pass) []mutexstate.Duty {
	layout, _ := py.layout()
	if layout == nil {
		return nil
	}
	r := newReading(py, p, layout, make([]*mutexstate.Wait, len(p.Threads)))
	duties := r.sharedLocks()
	for _, t := range r.threads {
		if duty, _, isWorker := t.job(); isWorker && t.TID == py.PID {
			duties = append(duties, duty)
		}
	}
	return duties
}

func (py *python) threadInfo(t *snapshot.Thread) threadInfo {
	py.mu.Lock()
	defer py.mu.Unlock()
	return py.threadInfos[t.TID]
}

func (py *python) StackOf(t *snapshot.Thread) *runtimes.Stack { return py.threadInfo(t).stack }

// Describe gives a thread its Python name, unless that is a mere number and the program has told the kernel a better one.
func (py *python) Describe(t *snapshot.Thread, a *model.Actor) {
	name := py.threadInfo(t).name
	isDefault := name == "MainThread" || strings.HasPrefix(name, "Thread-") || strings.HasPrefix(name, "Dummy-")
	isRenamed := !strings.HasPrefix(name, t.Name) && !strings.HasPrefix(t.Name, "python") && (t.TID == py.PID || t.Name != py.Name)
	if name != t.Name && (!isDefault || !isRenamed) {
		a.Label = name
	}
}

// OwnsHandler claims SIGINT while its handler is the one that raises KeyboardInterrupt.
func (py *python) OwnsHandler(signal unix.Signal) bool {
	return signal == unix.SIGINT && !slices.Contains(py.handlers().signals, signal)
}

func (py *python) Notes([]*mutexstate.Wait) []model.Note {
	if layout, version := py.layout(); layout == nil {
		return []model.Note{{Kind: model.UnknownPython, Subject: version}}
	}
	if py.ModuleNamed("_gevent_") != nil {
		return []model.Note{{Kind: model.UnseenGreenlets}}
	}
	py.mu.Lock()
	defer py.mu.Unlock()
	scheduler := py.scheduler
	if scheduler == "" && py.ModuleNamed("_greenlet.") != nil {
		scheduler = "greenlet"
	}
	if scheduler == "" {
		return nil
	}
	return []model.Note{{Kind: model.UnseenPythonTasks, Subject: scheduler}}
}
