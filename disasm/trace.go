package disasm

import (
	"cmp"
	"slices"
	"sync"
	"sync/atomic"
)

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
	// SetsOnce are the globals that it finds to be zero and then sets under a lock, as a lazy initialiser does.
	SetsOnce []uint64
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
	// Kept is set in an Exit if other paths of the function release it. LastBranch is then the last branch on the way out.
	Kept       bool
	LastBranch uint64

	wrappers uint8
	// mayBeReleased is set if a callee might have released it.
	mayBeReleased bool
	// conditional is set if a callee might as well have returned without it.
	conditional bool
}

// IsDropped reports whether the lock was released without having been taken.
func (h *Hold) IsDropped() bool { return h.Operation == Unlocks }

// IsConditional reports whether a callee might as well have returned without the lock.
func (h *Hold) IsConditional() bool { return h.conditional }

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
	// KeepsID is set for a start that is no call, but stores the ID of a thread that a wrapper has started.
	KeepsID bool
	// IsCertain is set if the function cannot return without making the call.
	IsCertain bool

	state *state
}

// Exit is a way in which a function returns.
type Exit struct {
	Holds []Hold
	state *state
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
		return first.Plus(v.offset)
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
	return s.state.get(number), s.state.get(number) != clobbered
}

// Variable returns what the function has stored at an address.
func (s *Site) Variable(address Value) (Value, bool) { return s.state.stored(address) }
