package static

import (
	"slices"

	"lockspy/disasm"
	"lockspy/internal/list"
)

// This file tells which threads cannot exist together, because the main thread joins one before it starts the other.

// lifetime is the part of the main thread's work during which the threads of one start may exist.
type lifetime struct {
	start *use
	// leadsToStart has the call that starts them, and all the calls that lead to that one's function.
	leadsToStart []uint64
	// spans has the instructions of those calls' functions from the start up to the join.
	spans map[uint64]bool
	joinPoints
	// existsAt has the answers so far for the main thread's contexts.
	existsAt map[*use]bool
}

func (l *lifetime) spansAny(calls []uint64) bool {
	return slices.ContainsFunc(calls, func(pc uint64) bool { return l.spans[pc] })
}

// startsByFunction returns the starts of threads by the function that they run. A wrapper whose threads
// call through a pointer also counts, at each of its calls, as a start of the function that it is given.
func (c *checker) startsByFunction() map[uint64][]*use {
	starts := map[uint64][]*use{}
	for _, start := range c.starts {
		if start.call.KeepsID {
			continue
		}
		entry := c.entryOf(start.other)
		starts[entry] = append(starts[entry], start)
		if _, given, _ := start.other.Runs(); given != 0 || !c.callsIndirectly(c.image.FunctionAt(entry)) {
			continue
		}
		calls, _ := c.liftAll(start, c.image.FunctionAt(start.trace().Entry).Callers)
		for _, call := range calls {
			if _, given, _ := call.other.Runs(); given != 0 {
				starts[given] = append(starts[given], call)
			}
		}
	}
	return starts
}

// lifetimesOf returns one for each start of a thread's function. It returns nil unless all are known.
func (c *checker) lifetimesOf(entry uint64) []*lifetime {
	const mostStarts = 64
	lifetimes, known := c.lifetimes[entry]
	starts := c.startsOf()[entry]
	if known || len(starts) > mostStarts {
		return lifetimes
	}
	for _, start := range starts {
		l := c.lifetimeOf(start, len(starts) == 1)
		if l == nil {
			lifetimes = nil
			break
		}
		lifetimes = append(lifetimes, l)
	}
	c.lifetimes[entry] = lifetimes
	return lifetimes
}

// lifetimeOf returns nil unless only the main thread makes a start. isOnly says that nothing else starts the same function.
func (c *checker) lifetimeOf(start *use, isOnly bool) *lifetime {
	calls, ok := c.callsFromMain(start.trace())
	if !ok {
		return nil
	}
	l := &lifetime{start: start, leadsToStart: append(calls, start.site.PC), existsAt: map[*use]bool{}}
	// These tell where the ID is kept.
	stores := list.Filter(c.starts, func(other *use) bool {
		return other.trace() == start.trace() && other.other == start.other || isOnly && c.entryOf(other.other) == c.entryOf(start.other)
	})
	joinsArray := func(join *use) bool {
		return slices.ContainsFunc(stores, func(store *use) bool { return c.joinsArrayOf(join, store) })
	}
	joinsOne := func(join *use) bool {
		return join.trace() == start.trace() && join.other == start.other ||
			isOnly && join.object != nil && join.object.address != 0 && slices.ContainsFunc(stores, func(store *use) bool { return store.object == join.object })
	}
	l.joinPoints = c.joinPointsOf(start, joinsOne, joinsArray)
	if !c.span(l) {
		return nil
	}
	if l.spansAny(l.leadsToStart) || c.mayRepeat(start.inner) { // a join outside a loop is then for only one of several
		if l.joinPoints = c.joinPointsOf(start, func(*use) bool { return false }, joinsArray); !c.span(l) {
			return nil
		}
		l.spans[start.site.PC] = true
	}
	return l
}

// span follows the code from the start, and on in the callers if it returns before a join. It reports whether all of that could be read.
func (c *checker) span(l *lifetime) bool {
	l.spans = map[uint64]bool{}
	sites := []*disasm.Site{l.start.site}
	for i := 0; i < len(sites); i++ {
		t := sites[i].Trace
		body := c.analyzer.Function(t.Entry)
		if body == nil || body.At(sites[i].PC) == nil {
			return false
		}
		returns := body.Walk(sites[i].PC, false, func(pc uint64) bool {
			l.spans[pc] = !l.joined[pc]
			return l.ends(pc)
		})
		if returns && !c.isMain(t) {
			sites = list.Distinct(slices.AppendSeq(sites, c.callsOf(t, c.image.FunctionAt(t.Entry).Callers)))
		}
	}
	return true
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

// existsAt reports whether a thread of a lifetime may exist while the main thread is at a context.
func (c *checker) existsAt(l *lifetime, context *use) bool {
	exists, known := l.existsAt[context]
	if known {
		return exists
	}
	for u := context; u != nil; u = u.inner {
		if exists {
			body := c.analyzer.Function(u.trace().Entry)
			exists = body == nil || !l.joined[u.site.PC] && body.Walk(u.site.PC, true, l.ends)
		}
		exists = exists || l.spans[u.site.PC] || u.site.PC == l.start.site.PC
	}
	l.existsAt[context] = exists
	return exists
}

// areApart reports whether the threads of two contexts never exist together, or one does not while main is at the other.
// Two contexts of one thread's function are apart if only one thread at a time runs that.
func (c *checker) areApart(one, other *use) bool {
	if c.runsInMain(one) {
		one, other = other, one
	}
	if c.runsInMain(one) {
		return len(c.threadEntries) > 0
	}
	mine, theirs := c.lifetimesOf(one.trace().Entry), c.lifetimesOf(other.trace().Entry)
	if mine == nil || theirs == nil && !c.runsInMain(other) {
		return false
	}
	return !slices.ContainsFunc(mine, func(l *lifetime) bool {
		return c.runsInMain(other) && c.existsAt(l, other) || slices.ContainsFunc(theirs, func(m *lifetime) bool {
			return l.spansAny(m.leadsToStart) || m.spansAny(l.leadsToStart)
		})
	})
}
