package cpython

import (
	"slices"

	"lockspy/internal/list"
	"lockspy/runtimes/cpython/heap"
)

// started knows the calls that are under way. A frame that has started one still names its
// function, but will not call it again. The frames of that call then speak for it.
type started struct {
	// roots are the functions that threads and tasks began with, and calls the callers on their stacks with their callees.
	roots map[*heap.Code]bool
	calls map[[2]*heap.Code]bool
	// speaks has the functions that a search has passed over for that reason.
	speaks map[*heap.Code]bool
}

func startedBy(actors []*actor) started {
	s := started{map[*heap.Code]bool{}, map[[2]*heap.Code]bool{}, map[*heap.Code]bool{}}
	for _, a := range actors {
		frames := list.Filter(a.frames, func(f heap.Frame) bool { return !isLibraryInternal(f.Code) })
		for i, f := range frames {
			if i+1 < len(frames) {
				s.calls[[2]*heap.Code{frames[i+1].Code, f.Code}] = true
			} else {
				s.roots[f.Code] = true
			}
		}
	}
	return s
}

// isRoot reports whether a thread or a task began with a function, which then speaks for its starter.
func (s started) isRoot(code *heap.Code) bool {
	s.speaks[code] = s.speaks[code] || s.roots[code]
	return s.roots[code]
}

// has reports whether a path that a frame has passed names a root, or the frame's own callee.
func (s started) has(f heap.Frame, p heap.Path) bool {
	code := f.Value(p).Code()
	isCallee := s.calls[[2]*heap.Code{f.Code, code}]
	s.speaks[code] = s.speaks[code] || isCallee
	return isCallee || s.isRoot(code)
}

// isOnLine reports whether a line that a frame has passed names such a function, which has then been given the line's objects.
func (s started) isOnLine(f heap.Frame, line int) bool {
	return slices.ContainsFunc(f.Code.Paths(), func(p heap.Path) bool { return p.Line == line && s.has(f, p) })
}
