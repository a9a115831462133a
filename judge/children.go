package judge

import (
	"slices"

	"lockspy/graph"
	"lockspy/internal/list"
	"lockspy/model"
)

// A thread that waits for one child, or for its output, gets nowhere while that child hangs. The wait-for
// graph alone does not show this, because a live thread in either process could still end the wait.

// awaitedChildren returns the followed processes that a process which was asked about waits for in
// that way, directly or through others such as a shell. Each has its waiters, the outermost first.
func (w *waitGraph) awaitedChildren() map[*process][]graph.Node {
	waiters := map[*process][]graph.Node{}
	var queue []graph.Node
	for n := range graph.Node(len(w.actors)) {
		switch a := w.actors[n]; {
		case w.awaitedChild(a) == nil:
		case a.process.Followed:
			waiters[a.process] = append(waiters[a.process], n)
		default:
			queue = append(queue, n)
		}
	}
	const deepest = 8
	chains := map[*process][]graph.Node{}
	for ; len(queue) > 0; queue = queue[1:] {
		a := w.actors[queue[0]]
		if child := w.awaitedChild(a); chains[child] == nil && len(chains[a.process]) < deepest {
			chains[child] = append(slices.Clone(chains[a.process]), queue[0])
			queue = append(queue, waiters[child]...)
		}
	}
	return chains
}

// awaitedChild returns the one followed process whose exit, result or end of a pipe an actor waits for, or nil.
// Only a main thread's pipe counts: another thread may be one of many that each serve a client.
func (w *waitGraph) awaitedChild(a actor) *process {
	if a.Wait == nil || a.resource.Kind != model.Child && a.resource.Kind != model.Future && (a.resource.Kind != model.Pipe || !a.isMain()) {
		return nil
	}
	if a.Unsettled || a.Wait.Idle || a.Wait.Woken || a.Wait.HasTimeout() {
		return nil
	}
	var holders []model.ProcessID
	for _, r := range w.awaited(a) {
		for _, need := range r.Needs {
			holders = append(holders, list.Map(need.Holders, func(h model.Holder) model.ProcessID { return h.Process() })...)
		}
	}
	if holders = list.Distinct(holders); len(holders) == 1 && w.processes[holders[0]] != nil && w.processes[holders[0]].Followed {
		return w.processes[holders[0]]
	}
	return nil
}

// addParents puts the waiters for a hung child behind its hang, and returns them. A child that
// only waits for a wake-up may be idle, and has none, unless that is for a lock which fork may have copied.
func (w *waitGraph) addParents(h *hang, children map[*process][]graph.Node) []graph.Node {
	mayIdle := func(a actor) bool { return a.awaitsAnyone() && (!a.waitsForLock() || !a.process.Forked) }
	if w.some(h.causes, mayIdle) && h.kind == model.Stuck {
		return nil
	}
	for _, n := range slices.Concat(h.causes, h.blocked) {
		if parents := children[w.actors[n].process]; parents != nil {
			h.parent = w.actors[parents[0]].Actor
			h.blocked = list.Distinct(append(h.blocked, list.Filter(parents, func(p graph.Node) bool { return !slices.Contains(h.causes, p) })...))
			return parents
		}
	}
	return nil
}
