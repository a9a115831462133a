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

// Confirm returns the later of two such observations with the Motion of each connection that is waited for.
// What the earlier one lacks counts as moving.
func Confirm(before, after *model.Observation) *model.Observation {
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
	for refuted := len(still) > 0; refuted; {
		refuted = false
		w := newWaitGraph(connected(&confirmed), asSeen)
		for _, actors := range w.restingTogether(&confirmed) {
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
	return &confirmed
}

// restingTogether returns the sets of actors of which none may have run, if some finding or suspect is to be real.
func (w *waitGraph) restingTogether(o *model.Observation) (sets [][]graph.Node) {
	for n := range graph.Node(len(w.actors)) {
		if w.isConnected(w.actors[n]) {
			sets = append(sets, []graph.Node{n})
		}
	}
	hangs, _ := w.hangs()
	for _, h := range hangs {
		sets = append(sets, w.actorsAmong(h.support))
	}
	r := Judge(o)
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

func (w *waitGraph) wasStill(a actor) bool {
	return slices.ContainsFunc(w.awaited(a), func(r *resource) bool { return r.Motion == model.Still })
}

// isPiecedTogether reports whether a finding comes from separate looks that nothing has confirmed.
func (w *waitGraph) isPiecedTogether(f *model.Finding) bool {
	actors := list.Map(slices.Concat(f.Actors, f.Blocked), w.nodeOf)
	first := w.actors[actors[0]]
	return w.some(actors, func(a actor) bool { return a.isSeenApartFrom(first) }) && !w.some(actors, w.wasStill)
}
