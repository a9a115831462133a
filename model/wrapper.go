package model

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"
)

// Edge is where one actor of a cycle took the lock that is wanted of it, if that is known, and where it waits.
type Edge struct{ Held, Wants Stack }

// Lines identifies a cycle within one build, by the innermost line of each stack that is not a wrapper's. Were it the innermost
// of all, the bugs behind one wrapper would be one; were it the whole stack, each caller of one faulty function would be a bug.
func Lines(edges []Edge) string {
	wrappers := WrappersOf(edges)
	var lines []string
	for _, e := range edges {
		for _, stack := range []Stack{e.Held, e.Wants} {
			if len(stack) > 0 {
				lines = append(lines, wrappers.Skip(stack).Site().Location())
			}
		}
	}
	return setOf(lines, " ")
}

func setOf(texts []string, separator string) string {
	slices.Sort(texts)
	return strings.Join(slices.Compact(texts), separator)
}

// Wrappers are the lines of functions that lock for their callers. They are known by having returned with the lock held.
type Wrappers map[string]bool

// WrappersOf finds the wrappers in the stacks of a cycle.
func WrappersOf(edges []Edge) Wrappers {
	w := Wrappers{}
	for _, e := range edges {
		for _, f := range e.Held[:returned(e.Held, e.Wants)] {
			w[f.Location()] = true
		}
	}
	return w
}

// Skip returns a stack from its innermost frame that is neither a wrapper's nor the runtime's.
func (w Wrappers) Skip(stack Stack) Stack {
	return stack[max(slices.IndexFunc(stack, func(f Frame) bool { return !f.Runtime && !w[f.Location()] }), 0):]
}

// returned counts the calls of an earlier stack that had returned at a later one, or 0 if that cannot be told.
func returned(earlier, later Stack) int {
	for i := range len(earlier) - 1 {
		for j := range len(later) - 1 {
			if earlier[i].Function == later[j].Function && earlier[i].BuildID == later[j].BuildID && agree(earlier[i+1:], later[j+1:]) {
				return i
			}
		}
	}
	return 0
}

// agree compares two stacks as far as both go, since a recorded one may be cut off.
func agree(a, b Stack) bool {
	n := min(len(a), len(b))
	return slices.EqualFunc(a[:n], b[:n], func(a, b Frame) bool { return a.Location() == b.Location() })
}

// Location identifies the frame's source line, or else its instruction, in any process.
func (f Frame) Location() string {
	if f.Line > 0 {
		return fmt.Sprintf("%s:%d", f.File, f.Line)
	}
	return cmp.Or(f.BuildID, path.Base(f.Module)) + "+" + f.Offset.String()
}
