// Package judge turns an observation into findings, each with its certainty, cause and cure.
// It is pure: a look that was saved, or merged with others, is judged like one just taken.
//
// A lock needs all its holders to move, and a pipe needs any actor that could feed it. What
// was not read counts as able to proceed. Cycles among the actors that can never proceed are
// deadlocks, dead ends are stuck, and the rest is blocked behind them.
package judge

import (
	"slices"
	"sync"

	"lockspy/internal/list"
	"lockspy/model"
)

// Judge returns an observation with its verdict, and leaves it as it is.
func Judge(o *model.Observation) *model.Report { return newWaitGraph(connected(o), asSeen).judge(o) }

// judge makes the report. o must be the observation as it was before its connections were joined.
func (w *waitGraph) judge(o *model.Observation) *model.Report {
	r := &model.Report{Verdict: model.Clear, Observation: *o}
	hangs, beside := w.hangs()
	for _, h := range hangs {
		r.Findings = append(r.Findings, w.finding(h))
	}
	r.Notes = list.Distinct(slices.Concat(o.Notes, beside, w.hungBeyondSignals(hangs)))
	if r.StalledAfter > 0 {
		w.listHolders(r)
		w.addStalls(r)
	}
	r.Suspects = w.suspects(r)
	w.listHolders(r)
	w.adviseRestarts(r)
	if w.isContended(r) {
		r.Verdict = model.Contended
	}
	r.SortFindings()
	orderCycles(r)
	return r
}

// isContended reports whether a process that was asked about waits for a lock. A lone thread that is parked at one does not count.
func (w *waitGraph) isContended(r *model.Report) bool {
	index := sync.OnceValue(func() *model.Index { return model.NewIndex(r) })
	return slices.ContainsFunc(w.actors, func(a actor) bool {
		return a.waitsForLock() && !a.process.Followed && (!a.Wait.Idle || !isParking(index(), index().Resource(a.Wait.Resource)))
	})
}

// orderCycles lists the actors of each deadlock so that each waits for the next, as far as they form one ring.
func orderCycles(r *model.Report) {
	index := sync.OnceValue(func() *model.Index { return model.NewIndex(r) })
	for i := range r.Findings {
		if f := &r.Findings[i]; f.Kind == model.Deadlock && len(f.Actors) > 2 {
			path, backTo := index().Follow(index().Actor(f.Actors[0]))
			ring := list.Filter(list.Map(path[max(backTo, 0):], (*model.Actor).ID), index().IsCause)
			f.Actors = list.Distinct(slices.Concat(ring, f.Actors))
		}
	}
}

// Join merges reports and judges them together.
func Join(reports ...*model.Report) (*model.Report, error) {
	merged, err := model.Merge(reports...)
	if err != nil || len(reports) == 1 {
		return merged, err
	}
	return Again(merged), nil
}

// Again judges the observation of a report anew. It keeps the findings that this does not give
// again: those of a recording, and those that were saved without their needs.
func Again(before *model.Report) *model.Report {
	r := Judge(&before.Observation)
	covered := map[model.ID]bool{}
	for _, f := range r.Findings {
		for _, id := range slices.Concat(f.Actors, f.Blocked) {
			covered[id] = true
		}
	}
	for _, f := range before.Findings {
		if f.Kind.IsFromRecording() || f.Kind != model.Stalled && !slices.ContainsFunc(f.Actors, func(id model.ID) bool { return covered[id] }) {
			r.Findings = append(r.Findings, f)
		}
	}
	r.SortFindings()
	return r
}
