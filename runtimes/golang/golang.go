// Package golang reads a Go program's goroutines from outside: their frames, what they wait for, and who
// could end each wait. It needs neither symbols nor debug info; docs/go.md has the rules.
package golang

import (
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"lockspy/model"
	"lockspy/mutexstate"
	"lockspy/objfile"
	"lockspy/runtimes"
	"lockspy/runtimes/golang/code"
	"lockspy/runtimes/golang/image"
	"lockspy/snapshot"
)

type runtime struct {
	runtimes.Base
	*mutexstate.Target
	module *objfile.Module
	// isProgram is not set if Go is only in a library that the program has loaded.
	isProgram bool

	// mu guards all that follows, and every use of image and code.
	mu sync.Mutex
	// sharing guards sites and traces among the walkers of one reading, which run side by side under mu.
	sharing sync.Mutex
	// code is nil until goroutines are first read. unknown says why the latest reading failed, if it did.
	image   *image.Image
	unknown error
	code    *code.Reader
	sites   map[uint64]*site
	traces  map[string]*trace
	// hiddenWakers has what each wakerSearch has found.
	hiddenWakers map[objectKey]string
	// ownFunctions has the answers of isOwn.
	ownFunctions map[*image.Func]bool
	// listed has the goroutines of the latest reading, at their places in the runtime's list.
	listed []*goroutine
	// carriers has the goroutines that were on threads in the latest reading, by TID.
	carriers map[int]*goroutine
}

// Find returns Go's runtime, if the process has it. In a library it shows by its idle threads.
func Find(t *mutexstate.Target) runtimes.Runtime {
	if program := t.Program(); program != nil && program.IsGo() {
		t.Unwinder.GoFunction = functionsOf(t.Process, program)
		return &runtime{Target: t, module: program, isProgram: true}
	}
	tried := map[uint64]bool{}
	for _, thread := range t.Threads {
		if pc := thread.Regs.PC; inFutex(thread) && !tried[pc] {
			if tried[pc] = true; inGoModule(t, pc-1) {
				return &runtime{Target: t, module: t.Space.Module(pc - 1)}
			}
		}
	}
	return nil
}

// functionsOf returns what the unwinder asks about a module. It has tables of its own, since it may be called while goroutines are read.
func functionsOf(p *snapshot.Process, m *objfile.Module) func(pc uint64) (name string, size int, ok bool) {
	var mu sync.Mutex
	open := sync.OnceValues(func() (*image.Image, error) { return image.OpenFunctions(p, m) })
	return func(pc uint64) (string, int, bool) {
		mu.Lock()
		defer mu.Unlock()
		if im, err := open(); err == nil {
			if f := im.FuncAt(pc); f != nil {
				size := f.FrameSize(pc)
				return f.Name, size, size >= 0
			}
		}
		return "", 0, false
	}
}

// Tasks reads the goroutines.
func (r *runtime) Tasks(p *mutexstate.Pass, waits []*mutexstate.Wait) []*runtimes.Task {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.code == nil {
		if r.image, r.unknown = image.Open(r.Process, r.module); r.unknown != nil {
			return nil
		}
		r.code, r.sites, r.traces = code.NewReader(r.image), map[uint64]*site{}, map[string]*trace{}
		r.hiddenWakers = map[objectKey]string{}
	}
	g := newReading(r, p)
	if r.unknown = g.readGoroutines(); r.unknown != nil {
		return nil
	}
	g.readTimers()
	g.readSemaphoreWaits()
	g.findHolders()
	g.readChannelWaits()
	g.findPartners()
	g.followStreams()
	return g.tasks(waits)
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

// StackOf returns the frames of the goroutine that a thread waits in, or else of the scheduler. That
// spares a look the debug info, which is large and compressed. The unwinder does better with a thread that runs.
func (r *runtime) StackOf(t *snapshot.Thread) *runtimes.Stack {
	r.mu.Lock()
	defer r.mu.Unlock()
	if g := r.carriers[t.TID]; g != nil && g.State == model.Sleeping && g.isWhole {
		return g.Stack
	} else if g != nil || r.code == nil || t.Call == nil || !r.madeCall(t) {
		return nil
	}
	stack := r.Mappings.At(r.StackPointer(t))
	if stack == nil {
		return nil
	}
	if _, idle := new(newWalker(r)).walk(start{thread: t, stack: image.Range{Start: stack.Start, End: stack.End}}); idle.isWhole {
		return idle.stack
	}
	return nil
}

// Describe marks the threads that wait in the runtime without a goroutine: for work, for the network or for time to pass.
func (r *runtime) Describe(t *snapshot.Thread, a *model.Actor) {
	if t.Call == nil || !r.madeCall(t) {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if a.Internal = r.unknown == nil && r.carriers[t.TID] == nil; a.Internal || inFutex(t) {
		a.Doing = "is idle in Go's runtime"
	}
}

func (r *runtime) Notes([]*mutexstate.Wait) []model.Note {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.unknown == nil {
		return nil
	}
	return []model.Note{{Kind: model.UnseenGoroutines, Cause: r.unknown.Error()}}
}
