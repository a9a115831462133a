package cpython

import (
	"slices"

	"lockspy/internal/list"
	"lockspy/runtimes/cpython/heap"
)

type sourceLine struct {
	code *heap.Code
	line int
}

// span is where a line stands among a function's calls of acquire and release on one expression.
type span struct {
	path    heap.Path
	release string // the method's name
	// holds is set after an acquire and before a release, and gaveUp after the release of what the function had not taken.
	holds, gaveUp bool
	// takes is set at an acquire that a release follows, and that does not follow another.
	takes bool
	// loop, if set, has acquired one object in each turn and kept them all.
	loop *heap.Loop
}

func (r *reading) spansOf(f heap.Frame) []span {
	at := sourceLine{f.Code, f.Line()}
	spans, known := r.spans[at]
	if known {
		return spans
	}
	calls := list.Filter(f.Code.Paths(), func(p heap.Path) bool { _, call := p.Split(); return acquires(call) || releases(call) })
	for _, same := range list.Partition(calls, func(p heap.Path) string { owner, _ := p.Split(); return owner.String() }) {
		var s span
		var first, last string
		var isAcquiring, willRelease bool
		for _, p := range same {
			owner, call := p.Split()
			if s.path = owner; releases(call) {
				s.release, willRelease = call, willRelease || p.Line >= at.line
			}
			if isAcquiring = isAcquiring || acquires(call) && p.Line == at.line; p.Line < at.line {
				if last = call; first == "" {
					first = call
				}
			}
		}
		s.holds, s.gaveUp, s.takes = acquires(last) && willRelease, releases(first) && releases(last), isAcquiring && willRelease && !acquires(last)
		spans = append(spans, s)
	}
	for _, loop := range f.Code.Loops(acquires) {
		if s, ok := spanOfLoop(loop, calls, at.line); ok {
			spans = append(spans, s)
		}
	}
	r.spans[at] = spans
	return spans
}

// spanOfLoop returns the span of a loop that acquires, if it releases nothing itself and a line lies between it and the first release after it.
// That may be in another loop, which has other names for the locks.
func spanOfLoop(loop heap.Loop, calls []heap.Path, line int) (s span, ok bool) {
	later := list.Filter(calls, func(p heap.Path) bool { _, call := p.Split(); return releases(call) && p.Line >= loop.Call.Line })
	if line < loop.Call.Line || len(later) == 0 || later[0].Line <= line || slices.ContainsFunc(later, loop.Has) {
		return s, false
	}
	s = span{holds: line > loop.Call.Line, takes: line == loop.Call.Line, loop: &loop}
	s.path, _ = loop.Call.Split()
	_, s.release = later[0].Split()
	return s, true
}
