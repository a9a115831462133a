package judge

import (
	"slices"

	"lockspy/graph"
	"lockspy/internal/list"
	"lockspy/model"
)

// This file tells a live look what else to read before its observation is judged.

// Questions are what the answer still depends on.
type Questions struct {
	// Unread are the processes that could meet a need, a list for each need. One that can proceed settles its list.
	Unread [][]model.ProcessID
	// Partial are the resources that need a search of the system.
	Partial []*model.Resource
	// Dependent are the processes that are hung unless a peer on another machine can proceed.
	Dependent []model.ProcessID
}

// Ask returns what would settle the waits that matter. A thread that merely idles on a pipe is
// not worth a search. unexplored tells the absent processes that reading has not yet been tried on.
func Ask(o *model.Observation, unexplored func(model.ProcessID) bool) (q Questions) {
	leadsOut := func(n model.Need) bool {
		return n.Remote || slices.ContainsFunc(n.Holders, func(h model.Holder) bool { return !h.Gone && unexplored(h.Process()) })
	}
	if !slices.ContainsFunc(o.Resources, func(r model.Resource) bool { return r.Partial || slices.ContainsFunc(r.Needs, leadsOut) }) {
		return q
	}
	w := newWaitGraph(o, assumptions{unexplored: unexplored, ignoreSignals: true})
	var roots []graph.Node
	for n, a := range w.actors {
		if n := graph.Node(n); !a.process.Followed && w.Blocked(n) && (w.meansProcessIsHung(n) || a.resource.Kind == model.Child) {
			roots = append(roots, n)
		}
	}
	for _, node := range w.Support(roots) {
		n := w.needs[node]
		if n == nil {
			continue
		}
		if len(n.unread) > 0 {
			q.Unread = append(q.Unread, n.unread)
		}
		if n.resource.Partial {
			q.Partial = append(q.Partial, n.resource.Resource)
		}
		if n.Remote {
			q.Dependent = append(q.Dependent, n.resource.Process())
		}
	}
	q.Dependent = list.Distinct(q.Dependent)
	return q
}

// MayBeHung reports whether some actor is blocked if all that the observation lacks is.
func MayBeHung(o *model.Observation) bool {
	return newWaitGraph(o, assumptions{unexplored: func(model.ProcessID) bool { return true }, ignoreSignals: true}).anyBlocked()
}
