package golang

import (
	"slices"
	"sync"

	"lockspy/internal/list"
	"lockspy/model"
	"lockspy/mutexstate"
	"lockspy/runtimes"
)

// When all the partners of a wait are held up, the rest of the program may still have code for the other
// side, without a goroutine that is seen to be on its way there. Such a cycle is told of, but is no finding.

// doubtHangs looks for such code. That takes much reading, so it is only for what would else be a hang, and only once in a look.
func (r *reading) doubtHangs(partners map[*object][]claim) {
	if !r.hasFreeAgent() {
		return
	}
	r.searchWakers(partners, r.heldUp(false))
	if slices.ContainsFunc(r.goroutines, func(g *goroutine) bool { return g.Wait != nil && g.Wait.Cancellable }) {
		r.searchWakers(partners, r.heldUp(true))
	}
}

func (r *reading) searchWakers(partners map[*object][]claim, held map[string]bool) {
	const mostObjects = 64
	objects := list.Filter(r.ordered, func(o *object) bool {
		needsEach := o.kind == model.WaitGroup && slices.ContainsFunc(partners[o], func(c claim) bool { return c.sign == deferred })
		return len(partners[o]) > 0 && !needsEach && isUnmet(&o.Resource, held)
	})
	objects = objects[:min(len(objects), mostObjects)]
	theRest := sync.OnceValue(func() *rest { return r.readRest(held) })
	for _, o := range objects {
		waker, known := r.hiddenWakers[o.objectKey]
		if !known {
			waker = r.newWakerSearch(o, partners[o][0].goroutine, theRest()).find()
			r.hiddenWakers[o.objectKey] = waker
		}
		if waker != "" {
			runtimes.LeaveOpen(&o.Resource.Resource, "A call of "+withoutShapes(waker))
		}
	}
}

// hasFreeAgent reports whether anything in the process will run again by itself.
func (r *reading) hasFreeAgent() bool {
	return r.anyone[0].Open || slices.ContainsFunc(r.goroutines, func(g *goroutine) bool { return !g.Wait.IsEndless() || g.Wait.Kind.IsStream() })
}

// heldUp returns, by their IDs, the goroutines that depend only on each other. It strikes out the rest, for some rounds.
func (r *reading) heldUp(unlessCancelled bool) (held map[string]bool) {
	const rounds = 16
	waiters := list.Filter(r.goroutines, func(g *goroutine) bool { return g.Wait.IsEndless() && (g.Wait.HeldBack || isDefinite(g.Wait.Resource)) })
	for range rounds {
		held = make(map[string]bool, len(waiters))
		for _, g := range waiters {
			held[g.ID] = true
		}
		unmet := map[*mutexstate.Resource]bool{} // thousands may wait for thousands
		isMet := func(resource *mutexstate.Resource) bool {
			if _, known := unmet[resource]; !known {
				unmet[resource] = isUnmet(resource, held)
			}
			return !unmet[resource]
		}
		waiters = list.Filter(waiters, func(g *goroutine) bool {
			if g.Wait.HeldBack {
				return held[g.Wait.BehindTask]
			}
			if g.Wait.Cancellable && unlessCancelled {
				return !isMet(g.Wait.Resource)
			}
			return !slices.ContainsFunc(g.Wait.Resources(), isMet)
		})
		if len(waiters) == len(held) {
			break
		}
	}
	return held
}

func isDefinite(r *mutexstate.Resource) bool { return len(r.Needs) > 0 && !r.Needs[0].Anyone }

func isUnmet(r *mutexstate.Resource, held map[string]bool) bool {
	return slices.ContainsFunc(r.Needs, func(n model.Need) bool {
		return !n.Anyone && !n.Open && !slices.ContainsFunc(n.Holders, func(h model.Holder) bool { return !held[h.Task] })
	})
}
