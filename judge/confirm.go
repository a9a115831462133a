package judge

import (
	"slices"

	"lockspy/graph"
	"lockspy/internal/list"
	"lockspy/model"
)

// Hosts share no clock, and bytes may be on their way between them, so one look at each can show
// a cycle that never existed. If nothing of it differs in two looks, and every first look ended
// before any second one began, then all of it was true at the instant between.

// Confirm judges the later of two such observations, with the Motion of each connection that is waited for.
// What the earlier one lacks counts as moving.
func Confirm(before, after *model.Observation) *model.Report {
	earlier, was, is := model.NewIndex(&model.Report{Observation: *before}), newNetwork(before), newNetwork(after)
	confirmed := *after
	confirmed.Resources = list.Edit(after.Resources, func(r *model.Resource) {
		r.Motion = ""
		if now, then := is.connectionOf(r), was.connectionOf(r); now.far != nil {
			if r.Motion = model.Moving; then.far != nil && isUnchanged(then.near, now.near) && isUnchanged(then.far, now.far) {
				r.Motion = model.Still
			}
		}
	})
	still := map[string]*model.Resource{}
	for i, r := range confirmed.Resources {
		if r.Motion == model.Still {
			still[r.ID] = &confirmed.Resources[i]
		}
	}
	var r *model.Report
	for refuted := true; refuted; {
		refuted = false
		w := newWaitGraph(connected(&confirmed), asSeen)
		r = w.judge(&confirmed)
		for _, actors := range w.supportSets(r) {
			if !w.some(actors, func(a actor) bool { return a.hasRunSince(earlier) }) {
				continue
			}
			for _, n := range actors {
				for _, r := range w.awaited(w.actors[n]) {
					if still[r.ID] != nil {
						still[r.ID].Motion, refuted = model.Moving, true
						delete(still, r.ID)
					}
				}
			}
		}
	}
	return r
}

// supportSets returns the actors of each connection, finding and suspect cycle. If one of a set has run, the set is refuted.
func (w *waitGraph) supportSets(r *model.Report) (sets [][]graph.Node) {
	for n := range graph.Node(len(w.actors)) {
		if w.isConnected(w.actors[n]) {
			sets = append(sets, []graph.Node{n})
		}
	}
	hangs, _ := w.hangs()
	for _, h := range hangs {
		sets = append(sets, w.actorsAmong(h.support))
	}
	for _, f := range r.Findings {
		sets = append(sets, list.Map(f.Actors, w.nodeOf))
	}
	for _, s := range r.Suspects {
		if s.IsCycle() {
			sets = append(sets, list.Map(s.Actors, w.nodeOf))
		}
	}
	return sets
}

func isUnchanged(was, is *model.SocketEnd) bool {
	counts := func(s *model.SocketEnd) (counts [4]uint64) {
		if counts[0], counts[1] = uint64(s.Unsent), uint64(s.Unread); s.Traffic != nil {
			counts[2], counts[3] = s.Traffic.Acked, s.Traffic.Received
		}
		return counts
	}
	return was.Host == is.Host && was.Ends == is.Ends && was.Backlog == is.Backlog && slices.Equal(was.PIDs, is.PIDs) && counts(was) == counts(is)
}

func (a actor) hasRunSince(earlier *model.Index) bool {
	was := earlier.Actor(a.ID())
	if was.Wait == nil || a.Wait == nil {
		return !earlier.Has(a.ID()) || was.Wait != a.Wait || a.State == model.Running || a.Switches != was.Switches+was.OwnSwitches
	}
	r := earlier.Resource(was.Wait.Resource)
	if r.Key != a.resource.Key || r.HandOvers != a.resource.HandOvers {
		return true
	}
	return !r.Restless && a.Switches != was.Switches+was.OwnSwitches
}

func (a actor) isSeenApartFrom(other actor) bool {
	return a.Host != other.Host || !a.process.Taken.Equal(other.process.Taken)
}

// isConfirmed reports whether some actors wait on joined connections, and two looks have shown all of those to be still.
func (w *waitGraph) isConfirmed(actors []graph.Node) bool {
	wasStill := func(a actor) bool {
		return slices.ContainsFunc(w.awaited(a), func(r *resource) bool { return r.Motion == model.Still })
	}
	return w.some(actors, w.isConnected) && !w.some(actors, func(a actor) bool { return w.isConnected(a) && !wasStill(a) })
}

// isFromUnconfirmedLooks reports whether a finding comes from separate looks that nothing has confirmed.
func (w *waitGraph) isFromUnconfirmedLooks(f *model.Finding) bool {
	actors := list.Map(f.Actors, w.nodeOf)
	if len(actors) == 1 && !w.some(list.Map(f.Blocked, w.nodeOf), func(a actor) bool { return a.process == w.actors[actors[0]].process }) {
		actors = append(actors, list.Map(f.Blocked, w.nodeOf)...) // it is a finding only for those that it holds up
	}
	first := w.actors[actors[0]]
	return w.some(actors, func(a actor) bool { return a.isSeenApartFrom(first) }) && !w.isConfirmed(actors)
}
