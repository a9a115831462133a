package static

import (
	"slices"
	"sync"

	"lockspy/disasm"
	"lockspy/internal/list"
	"lockspy/internal/parallel"
	"lockspy/static/image"
)

// tracingShare is the percentage of the time that traceLockers takes, roughly.
const tracingShare = 50

// traceLockers traces the functions that call the thread library, or a function that returns with a new thread or with other locks.
func (c *checker) traceLockers() (traces []*disasm.Trace) {
	users := list.Filter(c.image.Functions, func(f *image.Function) bool { return f.UsesThreads })
	c.lockers = make(map[uint64]func() bool, len(users))
	for _, f := range users {
		c.lockers[f.Entry] = sync.OnceValue(func() bool {
			return slices.ContainsFunc(f.Callees, func(callee *image.Function) bool {
				return callee.InThreadLibrary || callee.Level < f.Level && c.changesLocks(callee)
			})
		})
	}
	// In this order a function seldom has to wait for a callee that is being traced.
	byLevel := slices.SortedFunc(slices.Values(users), func(a, b *image.Function) int { return a.Level - b.Level })
	parallel.ForWaiting(len(byLevel), 1, func(i int) {
		if c.progress(tracingShare * i / len(byLevel)); c.takesLocks(byLevel[i].Entry) {
			c.tracer.Trace(byLevel[i].Entry)
		}
	})
	for _, f := range users {
		if c.takesLocks(f.Entry) {
			traces = append(traces, c.tracer.Trace(f.Entry))
		}
	}
	return traces
}

// addResolvedCalls adds to the call graph the calls through pointers that tracing has worked out, as from a constant table.
func (c *checker) addResolvedCalls() {
	for _, t := range c.traces {
		caller := c.image.FunctionAt(t.Entry)
		for _, site := range t.Sites {
			if callee := c.image.FunctionAt(site.Callee); callee != nil && !slices.Contains(caller.Callees, callee) {
				caller.Callees, callee.Callers = append(caller.Callees, callee), append(callee.Callers, caller)
			}
		}
	}
}

func (c *checker) takesLocks(entry uint64) bool { return c.lockers[entry] != nil && c.lockers[entry]() }

func (c *checker) changesLocks(f *image.Function) bool {
	if !f.UsesThreads || !c.takesLocks(f.Entry) {
		return false
	}
	t := c.tracer.Trace(f.Entry)
	return !t.IsBalanced() || t.GivesThread
}
