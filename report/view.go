// Package report words a report, alike for every view: text, dot and package tui lay its phrases out.
package report

import (
	"slices"

	"lockspy/model"
)

// View is a report as every view sees it: with all its text Plain, and its actors ready to be grouped.
type View struct {
	*model.Index

	nameCounts map[string]int // how many actors bear each name
	classes    map[model.ID]int
	sites      []int // by stack

	spansProcesses bool
}

// NewView prepares a report for showing. It does not change the report.
func NewView(r *model.Report) *View {
	x := &View{Index: model.NewIndex(plain(r)), nameCounts: map[string]int{}}
	for _, a := range x.AllActors() {
		x.spansProcesses = x.spansProcesses || a.Process() != x.AllActors()[0].Process()
		x.nameCounts[a.Name]++
	}
	x.classify()
	return x
}

// SpansProcesses reports whether a view must say which process an actor is in.
func (x *View) SpansProcesses() bool { return x.spansProcesses }

// IsUnread reports whether nothing of an actor's stack could be read.
func (x *View) IsUnread(t *model.Actor) bool { return t.Gap != "" && len(x.Stack(t.Stack)) == 0 }

// Awaited returns the resources: locks before the other kinds, and the most waited-for first.
func (x *View) Awaited() []*model.Resource {
	var locks, others []*model.Resource
	for i := range x.Resources {
		if r := &x.Resources[i]; r.Kind.IsLock() {
			locks = append(locks, r)
		} else {
			others = append(others, r)
		}
	}
	mostWaiters := func(a, b *model.Resource) int { return len(x.Waiters(b)) - len(x.Waiters(a)) }
	slices.SortStableFunc(locks, mostWaiters)
	slices.SortStableFunc(others, mostWaiters)
	return append(locks, others...)
}

// Contended returns the locks for which a thread outside every finding waits, the most waited-for first.
func (x *View) Contended() []*model.Resource {
	return slices.DeleteFunc(x.Awaited(), func(r *model.Resource) bool {
		return !r.Kind.IsLock() || !slices.ContainsFunc(x.Waiters(r), func(t *model.Actor) bool { return x.FindingOf(t) == nil })
	})
}
