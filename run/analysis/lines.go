package analysis

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"lockspy/model"
	"lockspy/run/predict"
)

// edge is where one thread of a cycle took the lock that is wanted of it, if any, and where it waits.
type edge struct{ held, wants model.Stack }

// lines identifies a deadlock by its set of source lines.
func (s *symbols) lines(d *predict.Deadlock) string { return linesOf(s.edges(d)) }

func (s *symbols) edges(d *predict.Deadlock) []edge {
	edges := make([]edge, len(d.Parties))
	for i, party := range d.Parties {
		if edges[i].wants = s.stack(party.Stack); party.Held != nil {
			edges[i].held = s.stack(party.Held.Stack)
		}
	}
	return edges
}

// linesOfHangs returns the lines of the cycles that have happened.
func linesOfHangs(x *model.Index) map[string]bool {
	lines := map[string]bool{}
	for _, finding := range x.Findings {
		threads := x.ActorsOf(finding.Actors)
		edges := make([]edge, len(threads))
		for i, t := range threads {
			edges[i].wants = x.Stack(t.Stack)
			for _, holder := range x.Blockers(threads[(i+len(threads)-1)%len(threads)]) {
				if holder.TID == t.TID && holder.TakenAt != nil {
					edges[i].held = x.Stack(*holder.TakenAt)
				}
			}
		}
		lines[linesOf(edges)] = true
	}
	return lines
}

// linesOf takes the innermost line of each stack that is not a wrapper's. Were it the innermost of all, the
// bugs behind one wrapper would be one; were it the whole stack, each caller of one faulty function would be a bug.
func linesOf(edges []edge) string {
	wrappers := wrappersOf(edges)
	var lines []string
	for _, e := range edges {
		for _, stack := range []model.Stack{e.held, e.wants} {
			if len(stack) > 0 {
				lines = append(lines, lineOf(wrappers.skip(stack).Site()))
			}
		}
	}
	slices.Sort(lines)
	return strings.Join(slices.Compact(lines), " ")
}

// wrappers are the lines of functions that lock for their callers. They are known by having returned with the lock held.
type wrappers map[string]bool

func wrappersOf(edges []edge) wrappers {
	w := wrappers{}
	for _, e := range edges {
		for _, f := range e.held[:returned(e.held, e.wants)] {
			w[lineOf(f)] = true
		}
	}
	return w
}

func (w wrappers) skip(stack model.Stack) model.Stack {
	return stack[max(slices.IndexFunc(stack, func(f model.Frame) bool { return !f.Runtime && !w[lineOf(f)] }), 0):]
}

// returned counts the calls of an earlier stack that had returned at a later one, or 0 if that cannot be told.
func returned(earlier, later model.Stack) int {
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
func agree(a, b model.Stack) bool {
	n := min(len(a), len(b))
	return slices.EqualFunc(a[:n], b[:n], func(a, b model.Frame) bool { return lineOf(a) == lineOf(b) })
}

func lineOf(f model.Frame) string {
	if f.Line > 0 {
		return fmt.Sprintf("%s:%d", f.File, f.Line)
	}
	return cmp.Or(f.BuildID, path.Base(f.Module)) + "+" + f.Offset.String()
}
