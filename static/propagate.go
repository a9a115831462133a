package static

import (
	"hash/maphash"
	"iter"
	"slices"

	"lockspy/disasm"
	"lockspy/internal/list"
	"lockspy/internal/parallel"
	"lockspy/static/image"
)

// These bound how far a use is followed towards the callers. Most of the longer paths cannot be taken.
const (
	deepestUse        = 8
	mostOptionalCalls = 2
	deepestArgument   = 3
	mostVariants      = 3   // of the uses of one object in one function
	mostOpen          = 128 // uses in one function
)

// propagator carries uses from the functions that make them to those that know which object they are of, or hold a lock around them.
type propagator struct {
	*checker
	// below has for each function the fewest calls that lead to it from where a lock is held.
	below   map[*image.Function]int
	holders map[[2]*image.Function]bool // a caller that holds a lock, and its callee
	counts  map[variant]int
	seen    map[uint64]bool // by the hash of a useKey
	seed    maphash.Seed
}

type variant struct {
	trace  *disasm.Trace
	object *object
	disasm.Action
}

type useKey struct {
	pc, call, lastHeld uint64
	value              disasm.Value
	held, guards       int
}

func (c *checker) newPropagator() *propagator {
	p := &propagator{c, map[*image.Function]int{}, map[[2]*image.Function]bool{}, map[variant]int{}, map[uint64]bool{}, maphash.MakeSeed()}
	var under []*image.Function
	for _, t := range c.traces {
		for _, site := range t.Sites {
			matters := func(h disasm.Hold) bool {
				return !h.IsDropped() && !h.Doubtful && (t.IsPassedIn(h.Lock) || c.names.ofHold(t, &h) != nil)
			}
			if callee := c.image.FunctionAt(site.Callee); callee != nil && slices.ContainsFunc(site.Holds, matters) {
				p.holders[[2]*image.Function{c.image.FunctionAt(t.Entry), callee}], under = true, append(under, callee)
			}
		}
	}
	p.markBelow(under)
	return p
}

func (p *propagator) markBelow(level []*image.Function) {
	for distance := 1; distance <= deepestUse; distance++ {
		var next []*image.Function
		for _, f := range level {
			if known := p.below[f]; f.UsesThreads && (known == 0 || known > distance) {
				p.below[f], next = distance, append(next, f.Callees...)
			}
		}
		level = next
	}
}

// propagate follows the uses of some operations, the shortest paths first. It calls settled with each use
// that no caller can tell more of, which it may do again as the use reaches callers that hold locks.
func (p *propagator) propagate(settled func(*use), operation disasm.Operation) {
	var sites []*disasm.Site
	for _, t := range p.traces {
		for _, site := range t.Sites {
			if site.Operation == operation {
				sites = append(sites, site)
			}
		}
	}
	queue := list.Map(sites, p.newUse)
	for done := 0; len(queue) > 0; {
		wave := slices.DeleteFunc(queue, func(u *use) bool { return !p.isNew(u) })
		if done += len(wave); operation == disasm.Acquires {
			p.progress(tracingShare + (100-tracingShare)*(done-len(wave))/(done+len(wave)+1))
		}
		queue = p.advance(wave, settled)
	}
}

// advance settles some uses or not, and returns them as those callers see them that have more to tell.
// What is decided rests on the order of the uses, so only the lifting is done side by side.
func (p *propagator) advance(uses []*use, settled func(*use)) []*use {
	const batch = 16
	chosen, lifted, isCalled := make([]bool, len(uses)), make([][]*use, len(uses)), make([]bool, len(uses))
	for i, u := range uses {
		chosen[i] = p.isOpen(u) && u.depth < deepestArgument && p.count(variant{trace: u.trace()}) <= mostOpen
	}
	parallel.ForWaiting(len(uses), batch, func(i int) {
		if u := uses[i]; chosen[i] {
			lifted[i], isCalled[i] = p.liftAll(u, p.image.FunctionAt(u.trace().Entry).Callers)
		}
	})
	for i, u := range uses {
		if chosen[i] = !isCalled[i] || p.isEntryPoint(p.image.FunctionAt(u.trace().Entry)); chosen[i] {
			settled(u)
			chosen[i] = u.mayMeetHolds() && p.count(variant{u.trace(), u.object, u.call.Action}) <= mostVariants
		}
	}
	parallel.ForWaiting(len(uses), batch, func(i int) {
		if u := uses[i]; chosen[i] {
			for j := range u.held {
				u.held[j].isRecorded = true
			}
			more, _ := p.liftAll(u, p.towardsHolders(u))
			lifted[i] = append(lifted[i], more...)
		}
	})
	return slices.Concat(lifted...)
}

// mayMeetHolds reports whether it is worth asking which locks the callers hold around a use.
func (u *use) mayMeetHolds() bool {
	return u.blocks() && u.isKnown() && u.depth < deepestUse && (u.optionalCalls < mostOptionalCalls || u.optionalCalls == mostOptionalCalls && u.site.IsCertain) && !u.holdsOwn()
}

// towardsHolders returns those callers of a use's function that hold a lock, or are near enough below one that does.
func (p *propagator) towardsHolders(u *use) []*image.Function {
	f := p.image.FunctionAt(u.trace().Entry)
	return list.Filter(f.Callers, func(caller *image.Function) bool {
		return p.holders[[2]*image.Function{caller, f}] || p.below[caller] != 0 && p.below[caller]+u.depth < deepestUse
	})
}

func (p *propagator) count(v variant) int {
	p.counts[v]++
	return p.counts[v]
}

func (p *propagator) isNew(u *use) bool {
	key := useKey{pc: u.site.PC, call: u.call.PC, value: u.identity(), held: len(u.held), guards: len(u.guards)}
	for _, h := range u.held {
		key.lastHeld = 31*key.lastHeld + h.PC
	}
	if u.trace().IsPrivate(key.value) { // it has a new name at each turn of a recursion
		key.value = disasm.Value{}
	}
	before := len(p.seen)
	p.seen[maphash.Comparable(p.seed, key)] = true
	return len(p.seen) > before
}

// callsOf yields the calls of a function by some of its callers.
func (c *checker) callsOf(callee *disasm.Trace, callers []*image.Function) iter.Seq[*disasm.Site] {
	return func(yield func(*disasm.Site) bool) {
		for _, caller := range callers {
			for _, site := range c.tracer.Trace(caller.Entry).CallsOf(callee.Entry) {
				if !yield(site) {
					return
				}
			}
		}
	}
}

// liftAll lifts a use into each call of its function by some callers, and reports whether there was such a call.
func (c *checker) liftAll(u *use, callers []*image.Function) (lifted []*use, isCalled bool) {
	for site := range c.callsOf(u.trace(), callers) {
		if outer := c.lift(u, site); outer != nil {
			lifted = append(lifted, outer)
		}
		isCalled = true
	}
	return lifted, isCalled
}

// isEntryPoint reports whether a function is known to run without a direct call: as a thread, or for a library's user.
func (c *checker) isEntryPoint(f *image.Function) bool {
	return c.threadEntries[f.Entry] || f.Module == c.image.Main() && f.Module.IsShared() && f.Module.Export(f.Entry) != ""
}
