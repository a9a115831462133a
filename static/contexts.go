package static

import (
	"slices"

	"lockspy/disasm"
	"lockspy/static/image"
)

// contexts returns a use as the outermost callers see it, once for each set of locks that those hold around it.
func (c *checker) contexts(u *use) []*use {
	const deepest, mostLifts, mostCallers, mostFound = 8, 200, 6, 16
	if u.contexts != nil {
		return u.contexts
	}
	found, lifts := []*use{}, 0
	var climb func(u *use, path []*image.Function)
	climb = func(u *use, path []*image.Function) {
		f := c.image.FunctionAt(u.trace().Entry)
		var lifted []*use
		isCalled := false
		if len(path) < deepest && lifts < mostLifts {
			path = append(path, f)
			callers := slices.DeleteFunc(slices.Clone(f.Callers), func(caller *image.Function) bool { return slices.Contains(path, caller) })
			lifted, isCalled = c.liftAll(u, callers[:min(len(callers), mostCallers)])
			lifts += len(lifted)
		}
		if !isCalled || c.threadEntries[f.Entry] {
			if len(found) < mostFound && !slices.ContainsFunc(found, func(other *use) bool { return c.overlapsAsMuch(other, u) }) {
				found = append(found, u)
			}
		}
		for _, outer := range lifted {
			climb(outer, path)
		}
	}
	if c.isFeasible(u) {
		climb(u, nil)
	}
	u.contexts = found
	return found
}

// overlapsAsMuch reports whether one context can run beside whatever another can.
func (c *checker) overlapsAsMuch(one, other *use) bool {
	isAnyThread := !c.runsInMain(one) && c.lifetimesOf(one.trace().Entry) == nil
	isSameThread := one.trace() == other.trace() && (!c.runsInMain(one) || one.site.PC == other.site.PC)
	return (isAnyThread || isSameThread) && !slices.ContainsFunc(one.held, func(h held) bool {
		return !slices.ContainsFunc(other.held, func(theirs held) bool { return theirs.object == h.object })
	})
}

func (c *checker) isMain(t *disasm.Trace) bool {
	return t.Entry == c.main || c.image.Name(t.Entry) == "main"
}

func (c *checker) runsInMain(u *use) bool { return c.isMain(u.trace()) }

// canOverlap reports whether two threads could stand at two uses at the same time.
func (c *checker) canOverlap(one, other *use) bool {
	if c.areApart(one, other) {
		return false
	}
	for _, mine := range one.held {
		for _, theirs := range other.held {
			isGate := mine.object == nil && theirs.object == nil || mine.object != nil && theirs.object != nil && mine.object.mayBe(theirs.object)
			if isGate && (!mine.Reads || !theirs.Reads) {
				return false
			}
		}
	}
	for _, mine := range one.guards {
		for _, theirs := range other.guards {
			if !one.trace().IsPassedIn(mine) && disasm.Contradicts(mine, theirs) {
				return false
			}
		}
	}
	return true
}
