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
	// speaks has the functions that has was true of.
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

// has reports whether a path of a frame names a function only to have started it.
func (s started) has(f heap.Frame, p heap.Path) bool {
	code := f.Value(p).Code()
	if !s.roots[code] && !s.calls[[2]*heap.Code{f.Code, code}] || !f.HasPassed(p) {
		return false
	}
	s.speaks[code] = true
	return true
}

// wasGiven reports whether a path of a frame is on the line of such a start, and so is the started call's to use.
func (s started) wasGiven(f heap.Frame, p heap.Path) bool {
	return f.HasPassed(p) && slices.ContainsFunc(f.Code.Paths(), func(callee heap.Path) bool { return callee.Line == p.Line && s.has(f, callee) })
}
