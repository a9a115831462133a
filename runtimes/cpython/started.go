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
}

func startedBy(actors []*actor) started {
	s := started{map[*heap.Code]bool{}, map[[2]*heap.Code]bool{}}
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

// has reports whether a path that a frame has passed names a root, or the frame's own callee.
func (s started) has(f heap.Frame, p heap.Path) bool {
	code := f.Value(p).Code()
	return s.roots[code] || s.calls[[2]*heap.Code{f.Code, code}]
}

// isOnLine reports whether a line that a frame has passed names such a function, which has then been given the line's objects.
func (s started) isOnLine(f heap.Frame, line int) bool {
	return slices.ContainsFunc(f.Code.Paths(), func(p heap.Path) bool { return p.Line == line && s.has(f, p) })
}
