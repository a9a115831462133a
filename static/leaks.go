package static

import (
	"slices"
	"strings"

	"lockspy/model"
	"lockspy/static/image"
)

// leaks returns the paths that return with a lock that their function's other paths release, unless someone else does.
func (c *checker) leaks() (faults []fault) {
	handedOver := c.releasedForOthers()
	for _, t := range c.traces {
		if t.HandsOver.Load() || t.Partial || t.IsBalanced() || c.isMain(t) || c.forks(c.image.FunctionAt(t.Entry), 2) {
			continue
		}
		reported := map[*object]bool{}
		for _, exit := range t.Exits {
			for i := range exit.Holds {
				h := &exit.Holds[i]
				if !h.Kept || h.Inner != nil && h.Inner.Kept {
					continue
				}
				if lock := c.names.ofHold(t, h); lock != nil && !reported[lock] && !slices.ContainsFunc(handedOver, lock.mayBe) {
					reported[lock] = true
					faults = append(faults, fault{model.LeakedLock, []party{{lock, lock, pathOf(h), []uint64{h.LastBranch}, t.Entry}}})
				}
			}
		}
	}
	return faults
}

// forks reports whether a function calls fork within some calls. A child may keep a lock, for it has no other thread.
func (c *checker) forks(f *image.Function, calls int) bool {
	return calls > 0 && slices.ContainsFunc(f.Callees, func(callee *image.Function) bool {
		return strings.TrimLeft(c.image.Name(callee.Entry), "_") == "fork" || c.forks(callee, calls-1)
	})
}

// releasedForOthers returns the locks that some function releases though none of its known callers has taken them.
func (c *checker) releasedForOthers() (locks []*object) {
	// A program keeps unused copies of a pair of wrappers that have been inlined.
	wrapped := map[*object]bool{}
	for _, t := range c.traces {
		if len(t.Exits) == 1 && len(t.Exits[0].Holds) == 1 && len(c.image.FunctionAt(t.Entry).Callers) == 0 && !c.image.Main().IsShared() {
			if h := &t.Exits[0].Holds[0]; !h.IsDropped() && !h.Kept {
				wrapped[c.names.ofHold(t, h)] = true
			}
		}
	}
	for _, t := range c.traces {
		f := c.image.FunctionAt(t.Entry)
		isOutermost := len(f.Callers) == 0 || c.isEntryPoint(f)
		for i := range t.Dropped {
			h := &t.Dropped[i]
			if lock := c.names.ofHold(t, h); lock != nil && !slices.Contains(locks, lock) && (isOutermost && !wrapped[lock] || t.IsPrivate(h.Lock) || h.Doubtful) {
				locks = append(locks, lock)
			}
		}
	}
	return locks
}
