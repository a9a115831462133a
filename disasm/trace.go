package disasm

import (
	"cmp"
	"slices"
	"sync"
	"sync/atomic"

	"lockspy/snapshot"
)

// Image is a whole Program, as the loader would lay it out.
type Image interface {
	Program
	// IsEntry reports whether a function starts at addr.
	IsEntry(addr uint64) bool
	// Standing returns what the call graph tells of a function.
	Standing(entry uint64) Standing
	// Table returns the signed number of size bytes at addr, if it lies in memory that nothing writes.
	Table(addr uint64, size int64) (int64, bool)
}

// Standing is a function's place in the call graph.
type Standing struct {
	// Level is 1 more than that of its highest callee, where one call of each recursion is left out. It is 0 for
	// a function without code, one of the thread library, and one that is not in the graph.
	Level int
	// UsesThreads is set if it may lead to a function for which IsThreadFunction holds.
	UsesThreads bool
	// IsSmall is set if it is worth tracing for any caller, and NeverReturns if that is known without reading its code.
	IsSmall, NeverReturns bool
}

// Tracer follows whole functions. Where Analyzer merges all the ways to a point, it keeps apart those that hold
// different locks, each with the conditions that lead to it.
//
// It is safe for concurrent use, and so are its traces. A trace rests only on those of
// functions of a lower level, so it does not depend on what else has been traced, and no two wait for each other.
type Tracer struct {
	analyzer   *Analyzer
	image      Image
	takesLocks func(entry uint64) bool
	traces     sync.Map // func() *Trace by entry
	targets    sync.Map // *target by entry
	// Small functions have workers of their own, so that few workers grow large.
	workers, smallWorkers sync.Pool
}

// worker is what the tracing of one function needs for itself, and leaves for the next.
type worker struct {
	arena
	tracer *Tracer
	code   *Code
	slots  pool[*term]
	recent [4096]struct {
		entry  uint64
		target *target
	}
}

// NewTracer returns a tracer for an image. It follows the callees that are small, and those that takesLocks
// holds for. That may ask for the traces of functions of a lower level than its argument.
func NewTracer(arch *snapshot.Arch, image Image, takesLocks func(entry uint64) bool) *Tracer {
	t := &Tracer{analyzer: NewAnalyzer(arch, image), image: image, takesLocks: takesLocks}
	t.workers.New = func() any { return &worker{tracer: t, code: New(arch, image)} }
	t.smallWorkers.New = t.workers.New
	return t
}

// Trace is what one function does to locks, in terms of what it is entered with.
type Trace struct {
	Entry uint64
	// Sites are its calls that may lead to the thread library, once for each set of locks that is held there.
	Sites []*Site
	// Exits are the ways in which it returns, one for each set of locks.
	Exits []*Exit
	// Dropped are the locks that it may release without having taken them, also those that no Exit can tell of.
	Dropped []Hold
	// Lent are the caller's locks that it releases on some way, if only for a while.
	Lent []Value
	// Failed is set if it was too much work, and Partial if some of its code was not reached.
	Failed, Partial bool
	// GivesThread is set if its caller gets the ID of a thread that it has started.
	GivesThread bool
	// HandsOver is set once a caller is seen to release a lock that it returns with on some paths only.
	HandsOver atomic.Bool

	function *Function
	// mu guards the function's terms, which lifting adds to.
	mu       sync.Mutex
	byCallee []*Site
	// unsure are the locks that it takes or releases on conditions that are not understood.
	unsure  []Value
	strides map[*term]Value
	writes  bool // to memory outside its frame
	isSmall bool
}

// Hold is a lock that a function has taken, or that it has released for its caller.
type Hold struct {
	Lock Value
	Action
	// PC is the call that did so. If that was of a wrapper, Inner is the same hold as Callee returned it.
	PC     uint64
	Callee *Trace
	Inner  *Hold
	// Doubtful is set if it may not be held after all.
	Doubtful bool
	// Kept is set in an Exit if other paths of the function release it. Turn is then the last branch on the way out.
	Kept bool
	Turn uint64

	wrappers uint8
	// offered is set if a callee might have released it.
	offered bool
	// chancy is set if a callee might as well have returned without it.
	chancy bool
}

// IsDropped reports whether the lock was released without having been taken.
func (h *Hold) IsDropped() bool { return h.Operation == Unlocks }

// IsChancy reports whether a callee might as well have returned without the lock.
func (h *Hold) IsChancy() bool { return h.chancy }

// isInherited reports whether the lock comes from a callee that returns with it on some paths only.
func (h *Hold) isInherited() bool { return h.Inner != nil && h.Inner.Kept }

// Site is a call, as it is reached with one set of locks.
type Site struct {
	PC    uint64
	Trace *Trace
	// A call of the thread library has an Action on an Object. Any other has a Callee.
	Action
	Object Value
	Callee uint64
	// Other is the mutex of a wait, or the ID of a thread that is started or joined. For an
	// initialisation it is zero if the object is of the ordinary sort: plain, private and at 0.
	Other Value
	Holds []Hold
	// Passed are the locks that every way here has taken and released.
	Passed []Value
	// IsCertain is set if the function cannot return without making the call.
	IsCertain bool

	state *state
}

// Exit is a way in which a function returns.
type Exit struct {
	PC    uint64
	Holds []Hold
	state *state
}

// Trace follows the function that starts at entry, once.
func (t *Tracer) Trace(entry uint64) *Trace {
	once, ok := t.traces.Load(entry)
	if !ok {
		once, _ = t.traces.LoadOrStore(entry, sync.OnceValue(func() *Trace {
			workers := &t.workers
			if t.image.Standing(entry).IsSmall {
				workers = &t.smallWorkers
			}
			w := workers.Get().(*worker)
			defer workers.Put(w)
			return w.follow(entry)
		}))
	}
	return once.(func() *Trace)()
}

// IsBalanced reports whether the function leaves its caller with the locks that it had.
func (t *Trace) IsBalanced() bool {
	return !slices.ContainsFunc(t.Exits, func(e *Exit) bool { return len(e.Holds) > 0 })
}

// MayReturnWith reports whether the function holds a lock at any of its exits.
func (t *Trace) MayReturnWith(lock Value) bool {
	return slices.ContainsFunc(t.Exits, func(e *Exit) bool {
		return slices.ContainsFunc(e.Holds, func(h Hold) bool { return h.Lock == lock && !h.IsDropped() })
	})
}

// SiteAt returns a site of the call at pc, or nil.
func (t *Trace) SiteAt(pc uint64) *Site {
	if i := slices.IndexFunc(t.Sites, func(s *Site) bool { return s.PC == pc }); i >= 0 {
		return t.Sites[i]
	}
	return nil
}

// CallsOf returns the sites that call a function.
func (t *Trace) CallsOf(callee uint64) []*Site {
	first, _ := slices.BinarySearchFunc(t.byCallee, callee, func(s *Site, callee uint64) int { return cmp.Compare(s.Callee, callee) })
	end := first
	for end < len(t.byCallee) && t.byCallee[end].Callee == callee {
		end++
	}
	return t.byCallee[first:end]
}

// GeneralRegisters is one more than the highest DWARF number of a register that is followed.
const GeneralRegisters = flags

// OnEntry returns the value that a general register had when the function was entered.
func (t *Trace) OnEntry(register int) Value { return entryValue(register) }

// FirstOf returns what an address that a loop moves along an array is on the first turn. Any other it returns as it is.
func (t *Trace) FirstOf(v Value) Value {
	if first, ok := t.strides[v.term]; ok {
		return first.plus(v.offset)
	}
	return v
}

// IsPassedIn reports whether a value rests on the function's arguments, and on nothing that only it knows.
func (t *Trace) IsPassedIn(v Value) bool {
	return !t.IsPrivate(v) && v.entries() != 0
}

// IsPrivate reports whether a value means nothing to the function's callers.
func (t *Trace) IsPrivate(v Value) bool {
	others := v.entries()
	for _, register := range t.function.arguments {
		others &^= 1 << register
	}
	return v.isPrivate() || others != 0
}

// Facts returns the conditions that hold on every way here.
func (s *Site) Facts() []Value { return s.state.facts }

// Decide tells whether a condition holds here.
func (s *Site) Decide(condition Value) (holds, known bool) { return decide(s.state.facts, condition) }

// Lift translates a value of the function that is called here.
func (s *Site) Lift(v Value) Value {
	if v.term == nil {
		return v
	}
	s.Trace.mu.Lock()
	defer s.Trace.mu.Unlock()
	return s.Trace.function.inCaller(s.state, v, s.PC)
}

// LiftThread is Lift for the ID of a thread, whose function a wrapper may have been given here.
func (s *Site) LiftThread(v Value, image Image) Value {
	if v = s.Lift(v); !v.is(started) {
		return v
	}
	s.Trace.mu.Lock()
	defer s.Trace.mu.Unlock()
	return s.Trace.function.withGivenFunction(s.state, v, image)
}

// Register returns a register's value before the call.
func (s *Site) Register(number int) (Value, bool) {
	if number < 0 || number >= flags {
		return Value{}, false
	}
	return s.state.get(number), s.state.get(number) != spoiled
}

// Variable returns what the function has stored at an address.
func (s *Site) Variable(address Value) (Value, bool) {
	if c := s.state.cell(address); c != nil {
		return c.value, true
	}
	return Value{}, false
}

// Split parts a value into what is unknown, which is the zero Value in a constant, and the number that is added.
func (v Value) Split() (base Value, offset int64) { return Value{term: v.term}, v.offset }

// Source returns the address that the unknown part of a value was loaded from, if it is a whole pointer.
func (v Value) Source() (address Value, ok bool) {
	if !v.is(loaded) || v.term.n != 8 {
		return Value{}, false
	}
	return v.term.left, true
}

// Array returns the pointer to which the unknown part of a value adds an index. It is zero if the offset has the array's address.
func (v Value) Array() (start, index Value, ok bool) {
	if !v.is(summed) {
		return Value{}, Value{}, false
	}
	return v.term.left, v.term.right, true
}

// Runs returns, for the ID of a thread, the function that it starts in and one that this may be meant to call. Either may be 0.
func (v Value) Runs() (entry, given uint64, ok bool) {
	if !v.is(started) {
		return 0, 0, false
	}
	if v.term.left.term == nil {
		entry = uint64(v.term.left.offset)
	}
	return entry, uint64(v.term.right.offset), true
}

// Contradicts reports whether two conditions on global variables cannot both hold. They may be of different functions.
func Contradicts(first, second Value) bool {
	f := &Function{Analyzer: &Analyzer{terms: terms{}}}
	holds, known := decide([]Value{f.adopt(first)}, f.adopt(second))
	return known && !holds
}

// adopt makes another function's terms its own, as they stand.
func (f *Function) adopt(v Value) Value {
	if v.term == nil || v == spoiled || v.is(onEntry) {
		return v
	}
	t := *v.term
	t.left, t.right = f.adopt(t.left), f.adopt(t.right)
	return f.value(t).plus(v.offset)
}

// ReadsMemory reports whether a value rests on what was loaded from memory.
func (v Value) ReadsMemory() bool { return v.has(func(t *term) bool { return t.origin == loaded }) }

// IsOrdering reports whether a condition asks which of two unknown values is the lower.
func (v Value) IsOrdering() bool {
	core, _ := positive(v)
	return core.is(below) && core.term.right.term != nil
}

// IsAboutOwnership reports whether a condition may be how code asks if it holds a lock already: it tests a flag,
// finds an argument or a pointer to be zero, or compares memory with something that is no constant.
func (v Value) IsAboutOwnership() bool {
	core, negated := positive(v)
	for core.is(masked) || core.is(toggled) {
		core, negated = core.term.left, true
	}
	switch t := core.term; {
	case t == nil:
		return false
	case t.origin == loaded:
		return t.n < 8 || negated
	case t.origin == onEntry:
		return negated
	case t.origin == equality && t.right.term != nil:
		return t.left.is(loaded) || t.right.is(loaded)
	case t.origin == equality || t.origin == below:
		return t.right.term == nil && 0 < t.right.offset && t.right.offset <= 2 && (t.left.is(loaded) || t.left.is(onEntry))
	default:
		return false
	}
}
