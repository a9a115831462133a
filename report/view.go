// Package report words a report, alike for every view: text, dot and package tui lay its phrases out.
package report

import (
	"slices"
	"sync"

	"lockspy/internal/list"
	"lockspy/model"
)

// View is a report as every view sees it: with all its text Plain, and its actors ready to be grouped.
type View struct {
	*model.Index

	nameCounts map[string]int // how many actors bear each name
	// classes numbers what the actors of a group have in common, and sites the place to blame in each stack.
	classes map[*model.Actor]int
	sites   []int

	spansProcesses bool
	hung           func() []*model.Actor
}

// NewView prepares a report for showing. It does not change the report.
func NewView(original *model.Report) *View {
	r, x := plain(original), &View{}
	var shapes map[string]int
	var indexing sync.WaitGroup // with 100,000 tasks each of these takes tens of milliseconds
	indexing.Go(func() { x.Index = model.NewIndex(r) })
	x.nameCounts, shapes, x.sites = countNames(r), numberShapes(r.Resources), numberSites(r.Stacks)
	indexing.Wait()

	all := x.AllActors()
	x.spansProcesses = slices.ContainsFunc(all, func(a *model.Actor) bool { return a.Process() != all[0].Process() })
	x.classes, x.hung = x.classify(shapes), sync.OnceValue(x.Index.Hung)
	return x
}

func countNames(r *model.Report) map[string]int {
	counts := make(map[string]int, len(r.Tasks))
	for a := range r.Actors() {
		counts[a.Name]++
	}
	return counts
}

// Hung returns the actors that cause a finding or are blocked by one. The caller must not change the list.
func (x *View) Hung() []*model.Actor { return x.hung() }

// SpansProcesses reports whether a view must say which process an actor is in.
func (x *View) SpansProcesses() bool { return x.spansProcesses }

// IsUnread reports whether nothing of an actor's stack could be read.
func (x *View) IsUnread(t *model.Actor) bool { return t.Gap != "" && len(x.Stack(t.Stack)) == 0 }

// Awaited returns the resources: locks before the other kinds, and the most waited-for first.
func (x *View) Awaited() []*model.Resource {
	return append(x.Locks(), x.mostAwaited(func(r *model.Resource) bool { return !r.Kind.IsLock() })...)
}

// Locks returns the locks, the most waited-for first.
func (x *View) Locks() []*model.Resource {
	return x.mostAwaited(func(r *model.Resource) bool { return r.Kind.IsLock() })
}

func (x *View) mostAwaited(keep func(*model.Resource) bool) []*model.Resource {
	type counted struct {
		*model.Resource
		waiters int
	}
	var kept []counted
	for i := range x.Resources {
		if r := &x.Resources[i]; keep(r) {
			kept = append(kept, counted{r, len(x.Waiters(r))})
		}
	}
	slices.SortStableFunc(kept, func(a, b counted) int { return b.waiters - a.waiters })
	return list.Map(kept, func(c counted) *model.Resource { return c.Resource })
}

// Contended returns the locks for which a thread outside every finding waits, the most waited-for first.
func (x *View) Contended() []*model.Resource {
	return slices.DeleteFunc(x.Locks(), func(r *model.Resource) bool {
		return !slices.ContainsFunc(x.Waiters(r), func(t *model.Actor) bool { return x.FindingOf(t) == nil })
	})
}
