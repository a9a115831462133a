package cpython

import (
	"fmt"
	"slices"
	"strings"

	"lockspy/internal/list"
	"lockspy/model"
	"lockspy/runtimes/cpython/heap"
)

// A Lock or a Semaphore records no holder. An actor holds one if a frame of its is in the body of a
// with statement on it, or on a line between a call of its acquire and one of its release.

const (
	asyncLock, asyncSemaphore, semaphore = "asyncio.locks.Lock", "asyncio.locks.Semaphore", "threading.Semaphore"

	// mostWrappers bounds how deep a lock may lie in objects that pass their release on.
	mostWrappers = 4
)

func isLock(o heap.Object) bool {
	return o.Is(heap.Lock, heap.RLock, heap.SemLock, asyncLock, asyncSemaphore, semaphore)
}

// acquires and releases tell the methods of locks, and the usual names of those that wrap them.
func acquires(method string) bool {
	return strings.HasPrefix(strings.TrimLeft(method, "_"), "acquire") || slices.Contains([]string{"__enter__", "__aenter__", "lock", "begin"}, method)
}

func releases(method string) bool {
	return strings.HasPrefix(strings.TrimLeft(method, "_"), "release") || slices.Contains([]string{"__exit__", "__aexit__", "unlock", "commit"}, method)
}

// claim says that a frame of an actor holds a lock.
type claim struct {
	*actor
	lock  uint64
	frame heap.Frame
	// isEntered is set if the evidence is a with statement, which is surer than the order of lines.
	isEntered bool
}

func (c claim) source() string {
	if c.isEntered {
		return fmt.Sprintf("%s is inside a with statement on it", c.frame.Code.QualifiedName)
	}
	return fmt.Sprintf("%s stands between its acquire and its release", c.frame.Code.QualifiedName)
}

// allClaims returns the claims by their locks.
func (r *reading) allClaims() map[uint64][]claim {
	if r.claims == nil {
		r.claims = map[uint64][]claim{}
		for _, a := range r.actors() {
			for _, c := range r.heldIn(a.frames, mostWrappers) {
				c.actor = a
				r.claims[c.lock] = append(r.claims[c.lock], c)
			}
		}
	}
	return r.claims
}

// claimsOn returns the claims on a lock.
func (r *reading) claimsOn(lock heap.Object) []claim {
	claims := r.allClaims()[lock.Addr]
	if entered := list.Filter(claims, func(c claim) bool { return c.isEntered }); len(entered) > 0 && !lock.Is(semaphore, asyncSemaphore) {
		return entered
	}
	return claims
}

// heldIn goes through frames from the outside, for an inner one can give up a lock for a while, as Condition.wait does.
func (r *reading) heldIn(frames []heap.Frame, depth int) (held []claim) {
	for _, f := range slices.Backward(frames) {
		for _, manager := range f.Entered() {
			for _, lock := range r.releasedOnExit(manager, depth) {
				held = append(held, claim{lock: lock, frame: f, isEntered: true})
			}
		}
		held = append(held, r.heldInIterators(f, depth)...)
		for _, s := range r.spansOf(f) {
			if s.loop != nil {
				for _, earlier := range f.Earlier(*s.loop) {
					held = append(held, list.Map(r.releasedBy(earlier, s.release, depth), func(lock uint64) claim { return claim{lock: lock, frame: f} })...)
				}
			}
			if !s.holds && !s.gaveUp {
				continue
			}
			for _, lock := range r.releasedBy(f.Value(s.path), s.release, depth) {
				if s.holds {
					held = append(held, claim{lock: lock, frame: f})
				} else {
					held = slices.DeleteFunc(held, func(c claim) bool { return c.lock == lock })
				}
			}
		}
	}
	return held
}

// heldInIterators returns the locks of the generators that a frame's loops go through, which keep them from one item to the next.
func (r *reading) heldInIterators(f heap.Frame, depth int) (held []claim) {
	for _, iterator := range f.Operands() {
		if depth > 0 && iterator.Is("generator", "async_generator") {
			if frames, isRunning := iterator.Suspended(); !isRunning && len(frames) > 0 && mayHaveCalled(f, frames[len(frames)-1].Code) {
				held = append(held, r.heldIn(frames, depth-1)...)
			}
		}
	}
	return held
}

// mayHaveCalled reports whether a frame's code can have called a generator. A stale place on its stack may point to any.
func mayHaveCalled(f heap.Frame, generator *heap.Code) bool {
	return f.Code.Mentions(generator.Name) || f.Local(generator.Name).Exists() || generator.Name == "__iter__" && !f.Code.InLibrary
}

// releasedOnExit returns the locks that a context manager will release.
func (r *reading) releasedOnExit(manager heap.Object, depth int) (locks []uint64) {
	switch {
	case depth == 0:
	case manager.Is("contextlib._GeneratorContextManagerBase"):
		if frames, isRunning := manager.Attr("gen").Suspended(); !isRunning {
			locks = list.Map(r.heldIn(frames, depth-1), func(c claim) uint64 { return c.lock })
		}
	case manager.Is("contextlib._BaseExitStack"):
		for _, entry := range manager.Attr("_exit_callbacks").Items() {
			for _, callback := range entry.Items() {
				locks = append(locks, r.releasedOnExit(callback.Self(), depth-1)...)
			}
		}
	default:
		locks = slices.Concat(r.releasedBy(manager, "__exit__", depth), r.releasedBy(manager, "__aexit__", depth))
	}
	return list.Distinct(locks)
}

// releasedBy returns the locks that a method of an object releases without having taken them.
func (r *reading) releasedBy(o heap.Object, method string, depth int) (locks []uint64) {
	if isLock(o) {
		return []uint64{o.Addr}
	}
	function := o.Attr(method)
	if depth == 0 || function.Addr == 0 {
		return nil
	}
	if delegate := function.Self(); delegate.Addr != 0 {
		return r.releasedBy(delegate, "release", depth-1)
	}
	if code := function.Code(); code != nil {
		seen := map[string]bool{}
		for _, p := range code.Paths() {
			owner, call := p.Split()
			if releases(call) && !seen[owner.String()] {
				locks = append(locks, r.releasedBy(owner.OfSelf(o), call, depth-1)...)
			}
			seen[owner.String()] = seen[owner.String()] || releases(call) || acquires(call)
		}
	}
	return locks
}

// takesAsMutex reports whether an actor that is acquiring a lock means to release it. A bare acquire is how a lock serves as a signal.
func (r *reading) takesAsMutex(a *actor) bool {
	for _, f := range a.frames[:min(len(a.frames), mostWrappers)] {
		if f.IsEntering() || f.Code.Name == "__enter__" || f.Code.Name == "__aenter__" || slices.ContainsFunc(r.spansOf(f), func(s span) bool { return s.takes }) {
			return true
		}
		if !acquires(f.Code.Name) && !isPrimitive(f) {
			break
		}
	}
	return false
}

// holdersFor returns who holds a lock that an actor waits for. isMutex is false if the actor only awaits a signal.
func (r *reading) holdersFor(a *actor, lock heap.Object) (claims []claim, isMutex bool) {
	claims = r.claimsOn(lock)
	if r.takesAsMutex(a) {
		return claims, true
	}
	if lock.Is(semaphore, asyncSemaphore) || slices.ContainsFunc(claims, func(c claim) bool { return c.actor == a }) {
		return nil, false
	}
	return claims, len(claims) > 0
}

// needOf returns what the waiters for a lock need: that any one who claims it moves. It returns nil if there is nobody.
func needOf(claims []claim) []model.Need {
	if len(claims) == 0 {
		return nil
	}
	byActor := list.Partition(claims, func(c claim) *actor { return c.actor })
	return []model.Need{{Holders: list.Map(byActor, func(same []claim) model.Holder { return same[0].because(model.Inferred, same[0].source()) })}}
}
