package cpython

import (
	"slices"
	"sync"

	"lockspy/internal/list"
	"lockspy/model"
	"lockspy/mutexstate"
	"lockspy/runtimes/cpython/heap"
)

// An Event, a Condition or a Queue has no holder, but it has partners: the actors whose code calls the method that ends the wait.
// They are looked for only where a wait is no way of idling, for idlers are mostly woken by code that has yet to start.

// signal is an actor's wait in a method of such an object.
type signal struct {
	waiter *actor
	wait   *mutexstate.Wait
	object heap.Object
	method string
}

// endings returns the methods that end the wait.
func (s signal) endings() []string {
	switch {
	case s.object.Is("threading.Event", "asyncio.locks.Event"):
		return []string{"set"}
	case s.object.Is("threading.Condition", "asyncio.locks.Condition"):
		return []string{"notify", "notify_all", "notifyAll"}
	case s.method == "get":
		return []string{"put", "put_nowait"}
	case s.method == "put":
		return []string{"get", "get_nowait"}
	case s.method == "join":
		return []string{"task_done"}
	default:
		return nil
	}
}

func isEndingOfAny(method string) bool {
	return slices.Contains([]string{"set", "notify", "notify_all", "notifyAll", "put", "put_nowait", "get", "get_nowait", "task_done"}, method)
}

// suspect is an object with its waiters, of which some do not idle, and the partners whose own frames call an ending.
type suspect struct {
	alike    []signal
	partners []model.Holder
}

func (r *reading) findPartners() {
	const mostObjects = 16
	holdsLock := r.lockHolders()
	suspects := map[*mutexstate.Resource]suspect{}
	calls := sync.OnceValue(r.findEndings)
	for _, alike := range list.Partition(r.signals, func(s signal) *mutexstate.Resource { return s.wait.Resource }) {
		if slices.ContainsFunc(alike, func(s signal) bool { return holdsLock[s.waiter.holder.ID()] || s.method == "put" || s.method == "join" }) {
			if partners := partnersAmong(calls()[alike[0].object.Addr], alike); len(partners) > 0 {
				suspects[alike[0].wait.Resource] = suspect{alike, partners}
			}
		}
	}
	if len(suspects) == 0 {
		return
	}
	// It takes much reading to rule all other actors out, so that is only for what would else be a hang.
	heldUp := r.heldUp(suspects)
	for _, resource := range heldUp[:min(len(heldUp), mostObjects)] {
		s := suspects[resource]
		if holders := append(s.partners, r.possiblePartners(s.alike)...); !r.heap.IsSpent() {
			resource.Needs, resource.Partial = []model.Need{{Holders: holders}}, false
			for _, waiter := range s.alike {
				waiter.wait.Idle = waiter.wait.Idle && !holdsLock[waiter.waiter.holder.ID()]
			}
		}
	}
}

// lockHolders returns the actors that hold a lock which another wants.
func (r *reading) lockHolders() map[model.ID]bool {
	holders := map[model.ID]bool{}
	for _, resource := range r.resources {
		if resource.Kind.IsLock() && len(resource.Needs) == 1 {
			for _, holder := range resource.Needs[0].Holders {
				holders[holder.ID()] = true
			}
		}
	}
	return holders
}

// ending is a frame's call, anywhere in its code, of a method that may end a wait.
type ending struct {
	*actor
	frame  heap.Frame
	method string
	line   int
}

// findEndings returns those of all actors, by their objects.
func (r *reading) findEndings() map[uint64][]ending {
	endings, inCode := map[uint64][]ending{}, map[*heap.Code][]heap.Path{}
	for _, a := range r.actors() {
		for _, f := range a.frames {
			paths, known := inCode[f.Code]
			if !known {
				paths = list.Filter(f.Code.Paths(), func(p heap.Path) bool { _, method := p.Split(); return isEndingOfAny(method) })
				inCode[f.Code] = paths
			}
			for _, p := range paths {
				owner, method := p.Split()
				object := f.Value(owner).Addr
				endings[object] = append(endings[object], ending{a, f, method, p.Line})
			}
		}
	}
	return endings
}

// partnersAmong leaves out those who wait alike. But one that took from a queue and now adds to it, or joins it, is what that queue waits for.
func partnersAmong(calls []ending, alike []signal) []model.Holder {
	s := alike[0]
	calls = list.Filter(calls, func(call ending) bool {
		waitsAlike := call.wait != nil && call.wait.Resource == s.wait.Resource
		return slices.Contains(s.endings(), call.method) && (!waitsAlike || s.method == "join" || s.method == "put" && call.line < call.frame.Line())
	})
	return list.Map(list.Partition(calls, func(call ending) *actor { return call.actor }), func(same []ending) model.Holder {
		return same[0].because(model.Inferred, same[0].frame.Code.QualifiedName+" calls its "+same[0].method)
	})
}

// heldUp returns the suspects none of whose partners is seen to get anywhere. It strikes out those who can proceed, for some rounds.
func (r *reading) heldUp(suspects map[*mutexstate.Resource]suspect) (found []*mutexstate.Resource) {
	const rounds = 16
	waiters := list.Filter(r.actors(), func(a *actor) bool { return a.wait.IsEndless() })
	for range rounds {
		isWaiting := map[model.ID]bool{}
		for _, a := range waiters {
			isWaiting[a.holder.ID()] = true
		}
		allWait := func(holders []model.Holder) bool {
			return !slices.ContainsFunc(holders, func(h model.Holder) bool { return !isWaiting[h.ID()] })
		}
		isUnmet := map[*mutexstate.Resource]bool{}
		waiters = list.Filter(waiters, func(a *actor) bool {
			resource := a.wait.Resource
			if _, known := isUnmet[resource]; !known {
				needs := resource.Needs
				if s, isSuspect := suspects[resource]; isSuspect {
					needs = []model.Need{{Holders: s.partners}}
				}
				isUnmet[resource] = slices.ContainsFunc(needs, func(n model.Need) bool { return !n.Anyone && !n.Open && allWait(n.Holders) })
			}
			return isUnmet[resource]
		})
		if len(waiters) == len(isWaiting) {
			break
		}
	}
	for _, a := range waiters {
		if _, isSuspect := suspects[a.wait.Resource]; isSuspect {
			found = append(found, a.wait.Resource)
		}
	}
	return list.Distinct(found)
}

// possiblePartners returns the actors that could end the wait too, but are not to blame for it.
func (r *reading) possiblePartners(alike []signal) (holders []model.Holder) {
	s := alike[0]
	search := endingSearch{object: s.object, endings: s.endings(), seen: map[call]bool{}}
	for _, a := range r.actors() {
		if (a.wait == nil || a.wait.Resource != s.wait.Resource) && slices.ContainsFunc(a.frames, search.mayEnd) {
			holder := a.because(model.Inferred, "its code may lead to "+search.endings[0])
			holder.Vague = true
			holders = append(holders, holder)
		}
	}
	return holders
}

// endingSearch looks through code for the calls that end a wait on an object.
type endingSearch struct {
	object  heap.Object
	endings []string
	seen    map[call]bool
}

// call is a function with the object that it is a method of, if any.
type call struct {
	code  *heap.Code
	self  uint64
	depth int
}

// mayEnd reports whether a frame has an ending at hand, has yet to pass the object on, or names a function that leads to an ending.
func (s endingSearch) mayEnd(f heap.Frame) bool {
	const depth = 3
	return !isPlumbing(f.Code) && slices.ContainsFunc(f.Code.Paths(), func(p heap.Path) bool {
		value := f.Value(p)
		return value.Self().Addr == s.object.Addr || value.Addr == s.object.Addr && p.Line >= f.Line() || s.leadsToEnding(p, f.Value, depth)
	})
}

func (s endingSearch) leadsToEnding(p heap.Path, value func(heap.Path) heap.Object, depth int) bool {
	function := value(p)
	code := function.Code()
	if code == nil || isPlumbing(code) || depth == 0 {
		return false
	}
	self := function.Self()
	if owner, method := p.Split(); self.Addr == 0 && method != "" {
		self = value(owner)
	}
	key := call{code, self.Addr, depth}
	leads, known := s.seen[key]
	if !known {
		inner := func(p heap.Path) heap.Object { return p.InCall(function, self) }
		leads = slices.ContainsFunc(code.Paths(), func(p heap.Path) bool {
			owner, method := p.Split()
			// A variable of a call that has yet to be made may be anything.
			isEnding := slices.Contains(s.endings, method) && (inner(owner).Addr == 0 || inner(owner).Addr == s.object.Addr)
			return isEnding || inner(p).Addr == s.object.Addr || s.leadsToEnding(p, inner, depth-1)
		})
		s.seen[key] = leads
	}
	return leads
}

// isPlumbing reports whether code is of the standard library, and acts only on objects of its own.
func isPlumbing(code *heap.Code) bool { return code.InLibrary && code.Module != "logging.handlers" }
