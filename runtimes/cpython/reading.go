package cpython

import (
	"slices"

	"lockspy/internal/list"
	"lockspy/model"
	"lockspy/mutexstate"
	"lockspy/runtimes"
	"lockspy/runtimes/cpython/heap"
	"lockspy/snapshot"
)

// reading is the interpreter as one pass finds it. Its maps start as nil where only some waits need them.
type reading struct {
	*python
	pass *mutexstate.Pass
	heap *heap.Heap

	threads []*thread
	byIdent map[uint64]*thread
	tasks   []*task
	byTask  map[uint64]*task
	loops   map[uint64]*thread // the threads that run event loops, by loop
	// foreignTask is the class of a task that asyncio lists, but that is derived from neither of its own.
	foreignTask string

	resources map[model.Key]*mutexstate.Resource
	stacks    map[string]*runtimes.Stack
	spans     map[sourceLine][]span
	globals   map[uint64]map[uint64]string // the names of a module's objects, by its dict
	claims    map[uint64][]claim           // by lock
	joinLocks map[uint64]*thread
	producers map[uint64]producer // by future
	// hasReadQueues is set once producers has the futures that are queued in pools.
	hasReadQueues bool
	// signals are the waits on Events, Conditions and Queues.
	signals []signal
}

// actor is what threads and tasks have in common.
type actor struct {
	frames []heap.Frame // innermost first
	holder model.Holder
	wait   *mutexstate.Wait
	// loop is the thread that must resume a suspended task, if there is one.
	loop *thread
}

type thread struct {
	actor
	*snapshot.Thread
	index int // in the pass
	ident uint64
	name  string
	// state and interpreter are those of its innermost frame.
	state       heap.Thread
	interpreter heap.Interpreter
}

func newReading(py *python, p *mutexstate.Pass, layout *heap.Layout, waits []*mutexstate.Wait) *reading {
	r := &reading{
		python: py, pass: p, heap: heap.New(py.Memory, layout), byIdent: map[uint64]*thread{}, byTask: map[uint64]*task{},
		resources: map[model.Key]*mutexstate.Resource{}, stacks: map[string]*runtimes.Stack{},
		loops: map[uint64]*thread{}, spans: map[sourceLine][]span{}, globals: map[uint64]map[uint64]string{},
	}
	// A thread that has entered a newer interpreter is most likely in it, so its frames there are the inner ones.
	interpreters := r.heap.Interpreters()
	for _, in := range interpreters {
		for _, state := range in.Threads() {
			if t := r.threadOf(state, waits); t != nil {
				if len(t.frames) == 0 {
					t.state, t.interpreter = state, in
				}
				t.frames = append(t.frames, state.Frames()...)
			}
		}
		for ident, object := range in.Module("threading").Attr("_active").Entries() {
			if t := r.byIdent[ident.Uint()]; t != nil {
				t.name = object.Attr("_name").Str()
			}
		}
	}
	r.readTasks(interpreters)
	return r
}

// threadOf returns the thread that has a state, or nil if the pass has none.
func (r *reading) threadOf(state heap.Thread, waits []*mutexstate.Wait) *thread {
	ident, tid := state.Ident(), state.TID()
	if known := r.byIdent[ident]; known != nil {
		return known
	}
	if tid == 0 || r.pass.ByInnerTID[tid] == nil {
		tid, _ = r.DescriptorTID(ident)
	}
	native := r.pass.ByInnerTID[tid]
	if tid <= 0 || native == nil {
		return nil
	}
	index, _ := r.ThreadIndex(native.TID)
	t := &thread{Thread: native, index: index, ident: ident}
	t.wait, t.holder = waits[index], model.Holder{PID: r.PID, TID: native.TID}
	r.threads, r.byIdent[ident] = append(r.threads, t), t
	return t
}

// actors returns the threads, and the tasks that are not running on one.
func (r *reading) actors() []*actor {
	actors := list.Map(r.threads, func(t *thread) *actor { return &t.actor })
	for _, t := range r.tasks {
		if t.carrier == nil {
			actors = append(actors, &t.actor)
		}
	}
	return actors
}

// because returns the actor as a holder, with the evidence.
func (a *actor) because(evidence model.Evidence, source string) model.Holder {
	holder := a.holder
	holder.Evidence, holder.Source = evidence, source
	return holder
}

// await returns a wait for something in memory. The first of its waiters has describe fill the resource in.
func (r *reading) await(kind model.Kind, addr uint64, variant string, describe func(*mutexstate.Wait)) *mutexstate.Wait {
	key := model.Key{Kind: kind, PID: r.PID, Address: model.Address(addr), Variant: variant}
	if known := r.resources[key]; known != nil {
		return &mutexstate.Wait{Resource: known}
	}
	wait := mutexstate.NewWait(key, "")
	wait.Address, r.resources[key] = key.Address, wait.Resource
	describe(wait)
	return wait
}

func (a *actor) frame(module string, functions ...string) (f heap.Frame, ok bool) {
	i := slices.IndexFunc(a.frames, func(f heap.Frame) bool { return f.Is(module, functions...) })
	if i < 0 {
		return f, false
	}
	return a.frames[i], true
}
