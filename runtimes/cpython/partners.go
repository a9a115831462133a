package cpython

import (
	"cmp"
	"slices"
	"sync"

	"lockspy/internal/list"
	"lockspy/model"
	"lockspy/mutexstate"
	"lockspy/runtimes"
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

// wakingMethods returns the methods that end the wait.
func (s signal) wakingMethods() []string {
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

func isWakingMethod(method string) bool {
	return slices.Contains([]string{"set", "notify", "notify_all", "notifyAll", "put", "put_nowait", "get", "get_nowait", "task_done"}, method)
}

// suspect is an object with its waiters, of which some do not idle, and the partners whose own frames call a method that wakes them.
type suspect struct {
	alike    []signal
	partners []model.Holder
	// mayIdle is set if they only await an Event, as idle workers may. A cycle of those is told of, but is no finding.
	mayIdle bool
}

// awaitsEvent reports whether this is such a wait, and not one that the main thread expects a signal to end.
func (s signal) awaitsEvent() bool {
	return s.wait.IsEndless() && !s.wait.Idle && s.object.Is("threading.Event", "asyncio.locks.Event")
}

func (r *reading) findPartners() {
	const mostObjects = 16
	holdsLock := r.lockHolders()
	suspects := map[*mutexstate.Resource]suspect{}
	calls := sync.OnceValue(r.findWakingCalls)
	byObject := list.Partition(r.signals, func(s signal) *mutexstate.Resource { return s.wait.Resource })
	isEvent := func(alike []signal) bool { return slices.ContainsFunc(alike, signal.awaitsEvent) }
	// Without a free actor they are stuck anyway.
	eventsMayCross := len(list.Filter(byObject, isEvent)) > 1 && r.hasFreeActor()
	for _, alike := range byObject {
		isBusy := slices.ContainsFunc(alike, func(s signal) bool { return holdsLock[s.waiter.holder.ID()] || s.method == "put" || s.method == "join" })
		if isBusy || eventsMayCross && isEvent(alike) {
			if partners := partnersAmong(calls()[alike[0].object.Addr], alike); len(partners) > 0 {
				suspects[alike[0].wait.Resource] = suspect{alike, partners, !isBusy}
			}
		}
	}
	if len(suspects) == 0 {
		return
	}
	// It takes much reading to rule all other actors out, so that is only for what would else be a hang.
	heldUp, isHeldUp := r.heldUp(suspects)
	slices.SortStableFunc(heldUp, func(a, b *mutexstate.Resource) int { return suspects[a].rank() - suspects[b].rank() })
	for _, resource := range heldUp[:min(len(heldUp), mostObjects)] {
		s := suspects[resource]
		search := r.newWakerSearch(s)
		possible, guess := search.possiblePartners(isHeldUp)
		need := model.Need{Holders: append(s.partners, possible...), Signal: search.handlerMayWake()}
		uncalled := "Idle workers look the same, and new work"
		if !s.mayIdle {
			uncalled = cmp.Or(search.uncalledWaker(), guess)
		}
		if r.heap.IsSpent() {
			return
		}
		if resource.Needs, resource.Partial = []model.Need{need}, false; uncalled != "" {
			runtimes.LeaveOpen(&resource.Resource, uncalled)
		}
		for _, waiter := range s.alike {
			waiter.wait.Idle = waiter.wait.Idle && !holdsLock[waiter.waiter.holder.ID()]
		}
	}
}

// rank puts first those that may be a finding.
func (s suspect) rank() int {
	if s.mayIdle {
		return 1
	}
	return 0
}

// hasFreeActor reports whether any will run again by itself, or for input.
func (r *reading) hasFreeActor() bool {
	return slices.ContainsFunc(r.actors(), func(a *actor) bool { return !a.wait.IsEndless() || a.wait.Kind.IsStream() })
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

// wakingCall is a frame's call, anywhere in its code, of a method that may end a wait.
type wakingCall struct {
	*actor
	frame  heap.Frame
	method string
	line   int
}

// findWakingCalls returns those of all actors, by their objects.
func (r *reading) findWakingCalls() map[uint64][]wakingCall {
	calls, inCode := map[uint64][]wakingCall{}, map[*heap.Code][]heap.Path{}
	for _, a := range r.actors() {
		for _, f := range a.frames {
			paths, known := inCode[f.Code]
			if !known {
				paths = list.Filter(f.Code.Paths(), func(p heap.Path) bool { _, method := p.Split(); return isWakingMethod(method) })
				inCode[f.Code] = paths
			}
			for _, p := range paths {
				owner, method := p.Split()
				object := f.Value(owner).Addr
				calls[object] = append(calls[object], wakingCall{a, f, method, p.Line})
			}
		}
	}
	return calls
}

// partnersAmong leaves out the actors that wait in the same way, but for a consumer that is blocked adding to its own queue, or joining it.
func partnersAmong(calls []wakingCall, alike []signal) []model.Holder {
	s := alike[0]
	calls = list.Filter(calls, func(call wakingCall) bool {
		waitsAlike := call.wait != nil && call.wait.Resource == s.wait.Resource
		return slices.Contains(s.wakingMethods(), call.method) && (!waitsAlike || s.method == "join" || s.method == "put" && call.line < call.frame.Line())
	})
	return list.Map(list.Partition(calls, func(call wakingCall) *actor { return call.actor }), func(same []wakingCall) model.Holder {
		return same[0].because(model.Inferred, same[0].frame.Code.QualifiedName+" calls its "+same[0].method)
	})
}

// heldUp returns the suspects none of whose partners is seen to get anywhere, and the actors that do not. It strikes out those who can proceed, for some rounds.
func (r *reading) heldUp(suspects map[*mutexstate.Resource]suspect) (found []*mutexstate.Resource, isHeldUp map[*actor]bool) {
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
	isHeldUp = map[*actor]bool{}
	for _, a := range waiters {
		isHeldUp[a] = true
		if _, isSuspect := suspects[a.wait.Resource]; isSuspect {
			found = append(found, a.wait.Resource)
		}
	}
	return list.Distinct(found), isHeldUp
}
