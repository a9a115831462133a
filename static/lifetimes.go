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
}

// joinPoints are where the threads of one start are known to have ended.
type joinPoints struct {
	// joins are the calls that do not return before that, and joined the instructions after a loop that joins an array.
	joins, joined map[uint64]bool
}

func (j joinPoints) ends(pc uint64) bool { return j.joins[pc] || j.joined[pc] }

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
	lifetimes, known := c.lifetimes[entry]
	if known {
		return lifetimes
	}
	starts := c.startsOf()[entry]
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
	l := &lifetime{start: start, leadsToStart: append(calls, start.site.PC)}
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

// joinPointsOf finds the joins of a start's one thread, the loops that join its array of threads, and the calls that are sure to lead to either.
func (c *checker) joinPointsOf(start *use, joinsOne, joinsArray func(*use) bool) joinPoints {
	const mostJoiners = 32
	points := joinPoints{map[uint64]bool{}, map[uint64]bool{}}
	var joiners []*disasm.Trace
	hasLoop := map[*disasm.Trace]bool{}
	for _, join := range c.joins {
		switch {
		case !join.isCertainBelow():
			continue
		case joinsOne(join):
			points.joins[join.site.PC] = true
		case joinsArray(join):
			hasLoop[join.trace()] = c.markAfterLoop(join.site, start.site.PC, points.joined) || hasLoop[join.trace()]
		default:
			continue
		}
		joiners = append(joiners, join.trace())
	}
	for i := 0; i < min(len(joiners), mostJoiners); i++ {
		t := joiners[i]
		body := c.analyzer.Function(t.Entry)
		if t == start.trace() || body == nil || !hasLoop[t] && !points.ends(t.Entry) && body.Walk(t.Entry, false, points.ends) {
			continue
		}
		for site := range c.callsOf(t, c.image.FunctionAt(t.Entry).Callers) {
			points.joins[site.PC], joiners = true, list.Distinct(append(joiners, site.Trace))
		}
	}
	return points
}

// isCertainBelow reports whether none of the callees on a use's path can return without making its call.
func (u *use) isCertainBelow() bool {
	return u.inner == nil || u.inner.site.IsCertain && u.inner.isCertainBelow()
}

// joinsArrayOf reports whether a join and a start both work on the elements of one array.
func (c *checker) joinsArrayOf(join, start *use) bool {
	const idSize = 8 // a compiler may count from 1
	address, ok := join.other.Source()
	mine, myOffset, isElement := c.arrayOf(join.trace(), address)
	theirs, theirOffset, fillsArray := c.arrayOf(start.trace(), start.value)
	isSame := mine == theirs && (mine == disasm.Value{} || join.trace() == start.trace()) && max(myOffset-theirOffset, theirOffset-myOffset) <= idSize
	return ok && isElement && fillsArray && (isSame || join.object != nil && join.object == start.object)
}

// arrayOf returns where an address would be in the first element, if it has an index or a loop moves it. The base of a global is zero.
func (c *checker) arrayOf(t *disasm.Trace, address disasm.Value) (base disasm.Value, offset int64, isElement bool) {
	first := t.FirstOf(address)
	if _, offset = first.Split(); c.image.ModuleAt(uint64(offset)) == nil {
		base = first.Unindexed()
	}
	return base, offset, base.Plus(offset) != address
}

// markAfterLoop marks the instructions that follow the loop around a join, and cannot come back to it but by way of the start.
// The way around the loop leads there too, but is taken only if there is no thread. It reports whether there is a loop.
func (c *checker) markAfterLoop(join *disasm.Site, start uint64, marks map[uint64]bool) bool {
	body := c.analyzer.Function(join.Trace.Entry)
	if body == nil || body.At(join.PC) == nil || !body.At(join.PC).InLoop() {
		return false
	}
	before := map[uint64]bool{}
	body.Walk(join.PC, true, func(pc uint64) bool {
		before[pc] = true
		return pc == start
	})
	body.Walk(join.PC, false, func(pc uint64) bool {
		marks[pc] = marks[pc] || !before[pc]
		return pc == start
	})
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
func (c *checker) existsAt(l *lifetime, context *use) (exists bool) {
	for u := context; u != nil; u = u.inner {
		if exists {
			body := c.analyzer.Function(u.trace().Entry)
			exists = body == nil || !l.joined[u.site.PC] && body.Walk(u.site.PC, true, l.ends)
		}
		exists = exists || l.spans[u.site.PC] || u.site.PC == l.start.site.PC
	}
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
