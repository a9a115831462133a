package static

import (
	"slices"

	"lockspy/disasm"
	"lockspy/internal/list"
)

// This file tells which threads cannot exist together, because the main thread joins one before it starts the other.

// lifetime is the part of the main thread's work during which another thread may exist.
type lifetime struct {
	// leadsToStart has the call that starts it, and all the calls that lead to that one's function.
	leadsToStart []uint64
	// spans has that function's instructions from the start up to the join.
	spans map[uint64]bool
}

func (l lifetime) spansAny(calls []uint64) bool {
	return slices.ContainsFunc(calls, func(pc uint64) bool { return l.spans[pc] })
}

// lifetimesOf returns one for each start of a thread's function. It returns nil unless all are known.
func (c *checker) lifetimesOf(entry uint64) []lifetime {
	lifetimes, known := c.lifetimes[entry]
	if known || !c.threadEntries[entry] {
		return lifetimes
	}
	for _, start := range list.Filter(c.starts, func(start *use) bool { return c.entryOf(start.other) == entry }) {
		l, ok := c.lifetimeOf(start)
		if !ok {
			lifetimes = nil
			break
		}
		lifetimes = append(lifetimes, l)
	}
	c.lifetimes[entry] = lifetimes
	return lifetimes
}

func (c *checker) lifetimeOf(start *use) (l lifetime, ok bool) {
	calls, ok := c.callsFromMain(start.trace())
	if !ok {
		return l, false
	}
	body := c.analyzer.Function(start.trace().Entry)
	if body == nil {
		return l, false
	}
	follow := func(joins []uint64) (escapes bool) {
		l.spans = map[uint64]bool{}
		return body.Walk(start.site.PC, false, func(pc uint64) bool {
			l.spans[pc] = true
			return slices.Contains(joins, pc)
		})
	}
	escapes := follow(c.joinsOf(start))
	if l.spans[start.site.PC] || c.mayRepeat(start.inner) { // a join is then for only one of several
		escapes = follow(nil)
	}
	ok = len(l.spans) > 0 && (!escapes || c.runsInMain(start))
	l.spans[start.site.PC], l.leadsToStart = true, append(calls, start.site.PC)
	return l, ok
}

// joinsOf returns the calls, in the function that starts a thread, that are sure to join it.
func (c *checker) joinsOf(start *use) (calls []uint64) {
	for _, join := range c.joins {
		isSure := join.trace() == start.trace() && join.other == start.other
		for inner := join.inner; isSure && inner != nil; inner = inner.inner {
			isSure = inner.site.IsCertain
		}
		if isSure {
			calls = append(calls, join.site.PC)
		}
	}
	return calls
}

// mayRepeat reports whether one of a use's calls may lie in a loop.
func (c *checker) mayRepeat(u *use) bool {
	if u == nil {
		return false
	}
	body := c.analyzer.Function(u.trace().Entry)
	return body == nil || body.At(u.site.PC) == nil || body.At(u.site.PC).InLoop() || c.mayRepeat(u.inner)
}

// callsFromMain returns the calls that lead to a function, and whether all the ways to it start in main.
func (c *checker) callsFromMain(t *disasm.Trace) (calls []uint64, ok bool) {
	const mostFunctions = 32
	traces := []*disasm.Trace{t}
	for i := 0; i < len(traces); i++ {
		if c.isMain(traces[i]) {
			continue
		}
		f, before := c.image.FunctionAt(traces[i].Entry), len(calls)
		if c.isEntryPoint(f) || len(traces)+len(f.Callers) > mostFunctions {
			return nil, false
		}
		for site := range c.callsOf(traces[i], f.Callers) {
			calls, traces = append(calls, site.PC), list.Distinct(append(traces, site.Trace))
		}
		if len(calls) == before {
			return nil, false
		}
	}
	return calls, slices.ContainsFunc(traces, c.isMain)
}

// mayCoexist reports whether the threads of two contexts, or of any that they stand for, may exist at one time.
func (c *checker) mayCoexist(one, other *use) bool {
	return slices.ContainsFunc(one.standsFor, func(a *use) bool {
		return slices.ContainsFunc(other.standsFor, func(b *use) bool { return !c.areApart(a, b) })
	})
}

// areApart reports whether the threads of two contexts never exist together, or one does not while main is at the other.
// Two contexts of one thread's function are never apart, since several threads may run that.
func (c *checker) areApart(one, other *use) bool {
	if c.runsInMain(one) {
		one, other = other, one
	}
	mine, theirs := c.lifetimesOf(one.trace().Entry), c.lifetimesOf(other.trace().Entry)
	if mine == nil || theirs == nil && !c.runsInMain(other) {
		return false
	}
	return !slices.ContainsFunc(mine, func(l lifetime) bool {
		return c.runsInMain(other) && l.spansAny(other.path()) || slices.ContainsFunc(theirs, func(m lifetime) bool {
			return l.spansAny(m.leadsToStart) || m.spansAny(l.leadsToStart)
		})
	})
}
