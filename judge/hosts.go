package judge

import (
	"slices"
	"time"

	"lockspy/graph"
	"lockspy/internal/list"
	"lockspy/model"
)

// This file tells a look at several hosts what one of them must send, and what to ask them next.

// peersBlocked assumes that no remote peer can proceed, and that every absent process of this host can.
func peersBlocked() assumptions {
	return assumptions{unexplored: func(model.ProcessID) bool { return false }}
}

// Exposed returns the actors that may be part of a hang which runs through another
// network namespace, and whether any of them waits for a peer there.
func Exposed(o *model.Observation) (actors []*model.Actor, reachesOut bool) {
	w := newWaitGraph(o, peersBlocked())
	limit := o.StalledAfter
	var roots []graph.Node
	for n := range graph.Node(len(w.actors)) {
		a := w.actors[n]
		isOld := limit > 0 && a.Age() >= limit
		if w.Blocked(n) && w.meansProcessIsHung(n) || isOld && a.isStopped() || limit > 0 && a.waitsForLock() ||
			w.waitsForRemote(a) && (a.isBlockedWrite() || isOld && !a.Wait.Idle) {
			roots = append(roots, n)
		}
	}
	support := w.actorsAmong(w.Support(roots))
	return list.Map(support, func(n graph.Node) *model.Actor { return w.actors[n].Actor }), w.some(support, w.waitsForRemote)
}

func (w *waitGraph) waitsForRemote(a actor) bool {
	return a.resource != nil && a.resource.Kind.IsStream() && slices.ContainsFunc(w.awaited(a), func(r *resource) bool { return r.IsRemote() })
}

// OpenEnd is a connection that a process waits on, and whose far end is not in sight.
type OpenEnd struct {
	Process model.ProcessID
	// Ends are as they are outside its host.
	model.Ends
}

// OpenEnds returns those worth following: not the ones on which a working server waits for its clients.
func OpenEnds(o *model.Observation) (ends []OpenEnd) {
	const young = model.Age(200 * time.Millisecond)
	w := newWaitGraph(o, peersBlocked())
	for _, a := range w.actors {
		if !w.waitsForRemote(a) || a.Wait.Age > 0 && a.Wait.Age < young || a.Wait.Idle && !w.Blocked(a.process.anyActor) {
			continue
		}
		for _, r := range w.awaited(a) {
			c := w.network().connectionOf(r.Resource)
			if !r.IsRemote() || c.near == nil || c.far != nil || c.ambiguous {
				continue
			}
			if outside := c.near.Outside(); outside.Local.IsValid() && outside.Remote.IsValid() {
				ends = append(ends, OpenEnd{a.Process(), outside})
			}
		}
	}
	return list.Distinct(ends)
}
