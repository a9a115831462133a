package disasm

import (
	"sync"

	"lockspy/snapshot"
)

// Image is a whole Program, as the loader would lay it out.
type Image interface {
	Program
	// IsEntry reports whether a function starts at addr.
	IsEntry(addr uint64) bool
	// CallInfo returns what the call graph tells of a function.
	CallInfo(entry uint64) CallInfo
	// Table returns the signed number of size bytes at addr, if it lies in memory that nothing writes.
	Table(addr uint64, size int64) (int64, bool)
}

// CallInfo is a function's place in the call graph.
type CallInfo struct {
	// Level is 1 more than that of its highest callee, where one call of each recursion is left out. It is 0 for
	// a function without code, one of the thread library, and one that is not in the graph.
	Level int
	// UsesThreads is set if it may lead to a function for which IsThreadFunction holds.
	UsesThreads bool
	// IsSmall is set if it is worth tracing for any caller, and NeverReturns if that is known without reading its code.
	IsSmall, NeverReturns bool
	// IsOutermost is set if nothing calls it directly.
	IsOutermost bool
}

// Tracer follows whole functions. Where Analyzer merges all the ways to a point, it keeps apart those that hold
// different locks, each with the conditions that lead to it.
//
// It is safe for concurrent use, and so are its traces. A trace rests only on those of
// functions of a lower level, so it does not depend on what else has been traced, and no two wait for each other.
type Tracer struct {
	analyzer   *Analyzer
	image      Image
	takesLocks func(entry uint64) bool
	traces     sync.Map // func() *Trace by entry
	targets    sync.Map // *target by entry
	// Small functions have workers of their own, so that few workers grow large.
	workers, smallWorkers sync.Pool
}

// worker is what the tracing of one function needs for itself, and leaves for the next.
type worker struct {
	arena
	tracer *Tracer
	code   *Code
	slots  pool[*term]
	recent [4096]struct {
		entry  uint64
		target *target
	}
}

// NewTracer returns a tracer for an image. It follows the callees that are small, and those that takesLocks
// holds for. That may ask for the traces of functions of a lower level than its argument.
func NewTracer(arch *snapshot.Arch, image Image, takesLocks func(entry uint64) bool) *Tracer {
	t := &Tracer{analyzer: NewAnalyzer(arch, image), image: image, takesLocks: takesLocks}
	t.workers.New = func() any { return &worker{tracer: t, code: New(arch, image)} }
	t.smallWorkers.New = t.workers.New
	return t
}

// Trace follows the function that starts at entry, once.
func (t *Tracer) Trace(entry uint64) *Trace {
	once, ok := t.traces.Load(entry)
	if !ok {
		once, _ = t.traces.LoadOrStore(entry, sync.OnceValue(func() *Trace { return t.TraceWith(entry, Arguments{}) }))
	}
	return once.(func() *Trace)()
}

// Arguments are the small numbers, such as flags and commands, that a call is known to pass.
type Arguments [6]struct {
	n       int64
	isKnown bool
}

// Arguments returns those of the call here.
func (s *Site) Arguments() (given Arguments) {
	for i := range given {
		if v := s.state.get(s.Trace.function.arguments[i]); v.isSmall() {
			given[i].n, given[i].isKnown = v.offset, true
		}
	}
	return given
}

// TraceWith follows a function anew, on only those ways that some arguments allow.
func (t *Tracer) TraceWith(entry uint64, given Arguments) *Trace {
	workers := &t.workers
	if t.image.CallInfo(entry).IsSmall {
		workers = &t.smallWorkers
	}
	w := workers.Get().(*worker)
	defer workers.Put(w)
	return w.follow(entry, given)
}
