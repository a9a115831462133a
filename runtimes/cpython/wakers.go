package cpython

import (
	"slices"
	"sync"

	"lockspy/internal/list"
	"lockspy/model"
	"lockspy/runtimes/cpython/heap"
)

// wakeDepth bounds the calls that are followed. In the first guessDepth of them, a variable whose value is not known yet
// may be the object. Further in it may not, for nearly all code leads to some get or set.
const wakeDepth, guessDepth = 8, 3

// wakerSearch looks through code for the calls that end the waits on an object.
type wakerSearch struct {
	*reading
	suspect
	object        heap.Object
	wakingMethods []string
	// barriers are the locks that the waiters hold. No new call gets past one of those.
	barriers map[uint64]bool
	// seen has the answers about calls, and sources those of mayWakeLater, which all the workers of a pool share.
	seen    map[call]bool
	sources map[call]bool
	started started
	manner
}

// manner is how code is searched.
type manner struct {
	// isExact leaves out the guesses, and what a frame has named on earlier lines.
	isExact bool
	// isPast is set in code that may have run already, and so have started the threads and tasks that it names.
	isPast bool
}

// call is a function with the object that it is a method of, if any.
type call struct {
	function, self uint64
	depth          int
	manner
}

func (r *reading) newWakerSearch(of suspect) *wakerSearch {
	s := &wakerSearch{
		reading: r, suspect: of, object: of.alike[0].object, wakingMethods: of.alike[0].wakingMethods(),
		barriers: map[uint64]bool{}, seen: map[call]bool{}, sources: map[call]bool{},
		started: startedBy(r.actors()),
	}
	for lock, claims := range r.allClaims() {
		isByWaiter := func(c claim) bool { return s.isWaiter(c.actor) }
		s.barriers[lock] = slices.ContainsFunc(claims, isByWaiter) && !r.heap.At(lock).Is(semaphore, asyncSemaphore)
	}
	return s
}

func (s *wakerSearch) isWaiter(a *actor) bool {
	return a.wait != nil && a.wait.Resource == s.alike[0].wait.Resource
}

// possiblePartners returns the actors that could end the wait too, but are not to blame for it. An actor that
// is not held up would hide the cycle, so if it is one only by a guess, it is left out and named as a doubt.
func (s *wakerSearch) possiblePartners(isHeldUp map[*actor]bool) (holders []model.Holder, doubt string) {
	exact := *s
	exact.isExact = true
	mayWake := s.actorsThatMayWake()
	surely := sync.OnceValue(exact.actorsThatMayWake)
	for _, a := range s.actors() {
		switch {
		case !mayWake[a]:
		case isHeldUp[a] || surely()[a]:
			holder := a.because(model.Inferred, "its code may lead to "+s.wakingMethods[0])
			holder.Vague = true
			holders = append(holders, holder)
		default:
			doubt = "A callback"
			if i := slices.IndexFunc(a.frames, s.mayWake); i >= 0 {
				doubt = "Code that " + a.frames[i].Code.QualifiedName + " leads to"
			}
		}
	}
	return holders, doubt
}

func (s *wakerSearch) actorsThatMayWake() map[*actor]bool {
	mayWake := map[*actor]bool{}
	for _, t := range s.tasks {
		mayWake[&t.actor] = s.anyMayWake(t.Callbacks()) || s.anyMayWake(t.Awaited().Callbacks())
	}
	for _, a := range s.actors() {
		mayWake[a] = !s.isWaiter(a) && (mayWake[a] || slices.ContainsFunc(a.frames, s.mayWake) || slices.ContainsFunc(a.frames, s.mayWakeLater))
	}
	return mayWake
}

// handlerMayWake reports whether one of the program's signal handlers may end the wait.
func (s *wakerSearch) handlerMayWake() bool {
	return s.anyMayWake(list.Map(s.handlers().functions, s.heap.At))
}

// mayWake reports whether a frame has a waking method at hand, has yet to pass the object on, or names a function that leads to such a call.
func (s *wakerSearch) mayWake(f heap.Frame) bool {
	if isLibraryInternal(f.Code) {
		return false
	}
	past, resumesAt := *s, f.Earliest()
	past.isPast = true
	return !s.isExact && s.holdsContainer(f) || slices.ContainsFunc(f.Code.Paths(), func(p heap.Path) bool {
		switch value := f.Value(p); {
		case value.Addr == s.object.Addr:
			isGiven := p.IsBefore(resumesAt) && s.started.isOnLine(f, p.Line)
			return p.Line >= f.Line() && !isGiven
		case value.Is("type"): // a module's frame names classes just to derive from them
			return false
		case !p.IsBefore(resumesAt):
			return s.leadsToWaking(p, f.Value, wakeDepth) || !s.isExact && s.usesContainer(p, f.Value)
		default: // it may have been handed to something that calls it later
			return (!s.isExact || p.Line >= f.Line()) && !s.started.has(f, p) && past.leadsToWaking(p, f.Value, wakeDepth)
		}
	})
}

// mayWakeLater reports whether a frame of the standard library has a callback to make that may end the wait.
func (s *wakerSearch) mayWakeLater(f heap.Frame) bool {
	source, ok := workSource(f)
	key := call{self: source.Addr, manner: s.manner}
	if _, known := s.sources[key]; ok && !known {
		s.sources[key] = s.anyMayWake(callbacksOf(source))
	}
	return s.sources[key]
}

// anyMayWake reports whether one of some callbacks, or of their arguments, is the object or leads to a waking method.
func (s *wakerSearch) anyMayWake(callbacks []heap.Object) bool {
	wakes := func(o heap.Object) bool { return o.Addr == s.object.Addr || s.valueWakes(o, wakeDepth) }
	return slices.ContainsFunc(callbacks, func(callback heap.Object) bool {
		if callback.Is("builtin_function_or_method") { // as is each task's wake-up
			return callback.Self().Addr == s.object.Addr
		}
		return s.remembering(call{function: callback.Addr}, func() bool { return slices.ContainsFunc(unwrapped(callback), wakes) })
	})
}

// leadsToWaking reports whether to call what a path stands for may end the wait.
func (s *wakerSearch) leadsToWaking(p heap.Path, value func(heap.Path) heap.Object, depth int) bool {
	callee := value(p)
	if owner, method := p.Split(); method != "" && callee.Is("function") {
		return s.functionWakes(callee, value(owner), depth)
	}
	return s.valueWakes(callee, depth)
}

// valueWakes is leadsToWaking for a function, a bound method, a table of those, or a handler of connections or its class.
func (s *wakerSearch) valueWakes(o heap.Object, depth int) bool {
	switch {
	case o.Addr == 0 || depth == 0:
		return false
	case o.Self().Addr == s.object.Addr:
		return true
	case o.Code() != nil:
		return s.functionWakes(o, o.Self(), depth)
	case o.Is("dict", "list", "tuple", "set"):
		return s.remembering(call{self: o.Addr, depth: depth}, func() bool {
			return slices.ContainsFunc(callablesIn(o), func(item heap.Object) bool { return s.valueWakes(item, min(depth, wakeDepth-guessDepth)) })
		})
	default:
		return slices.ContainsFunc(handlerMethods(o), func(method heap.Object) bool { return s.functionWakes(method, o, depth) })
	}
}

func (s *wakerSearch) remembering(key call, find func() bool) bool {
	key.manner = s.manner
	answer, known := s.seen[key]
	if !known {
		answer = find()
		s.seen[key] = answer
	}
	return answer
}

func (s *wakerSearch) functionWakes(function, self heap.Object, depth int) bool {
	code := function.Code()
	if code == nil || isLibraryInternal(code) || depth == 0 || s.isPast && s.started.roots[code] {
		return false
	}
	return s.remembering(call{function: function.Addr, self: self.Addr, depth: depth}, func() bool {
		value := func(p heap.Path) heap.Object { return p.InCall(function, self) }
		guesses := !s.isExact && depth > wakeDepth-guessDepth
		wakes := slices.ContainsFunc(s.unbarredPaths(code, value), func(p heap.Path) bool {
			owner, method := p.Split()
			isWaking := slices.Contains(s.wakingMethods, method) && (value(owner).Addr == s.object.Addr || value(owner).Addr == 0 && guesses)
			return isWaking || guesses && !s.isPast && s.usesContainer(p, value) || value(p).Addr == s.object.Addr || s.leadsToWaking(p, value, depth-1)
		})
		// It may pick one of its own methods by name.
		return wakes || code.Mentions("getattr") && slices.ContainsFunc(self.Methods(), func(method heap.Object) bool { return s.functionWakes(method, self, depth-1) })
	})
}

// unbarredPaths returns the paths of some code that are in no with statement on a barrier.
func (s *wakerSearch) unbarredPaths(code *heap.Code, value func(heap.Path) heap.Object) []heap.Path {
	barriers := list.Filter(code.Paths(), func(p heap.Path) bool { return s.barriers[value(p).Addr] })
	return list.Filter(code.Paths(), func(p heap.Path) bool {
		return !slices.ContainsFunc(barriers, func(barrier heap.Path) bool { return code.Encloses(barrier, p) })
	})
}

// callablesIn returns the functions and methods in a small collection.
func callablesIn(collection heap.Object) []heap.Object {
	const most = 256
	if collection.Len() > most {
		return nil
	}
	items := collection.Items()
	for _, value := range collection.Entries() {
		items = append(items, value)
	}
	return list.Filter(items, func(o heap.Object) bool { return o.Is("function", "method") })
}

// isLibraryInternal reports whether code is of the standard library, and acts only on objects of its own.
func isLibraryInternal(code *heap.Code) bool {
	return code.InLibrary && code.Module != "logging.handlers"
}
