package judge

import (
	"slices"

	"lockspy/graph"
	"lockspy/internal/list"
	"lockspy/model"
)

// adviseRestarts names, for each finding that spans processes, the one whose end would free the most of the others' actors.
func adviseRestarts(r *model.Report) {
	const mostCandidates = 16
	if len(r.Processes) < 2 || len(r.Findings) == 0 {
		return
	}
	x := model.NewIndex(r)
	for i := range r.Findings {
		f := &r.Findings[i]
		members := x.ActorsOf(slices.Concat(f.Actors, f.Blocked))
		size := map[model.ProcessID]int{}
		for _, a := range members {
			size[a.Process()]++
		}
		if len(size) == 1 {
			continue
		}
		// Of two that would undo a cycle, the smaller leaves more to be freed.
		candidates := list.Distinct(list.Map(x.ActorsOf(f.Actors), (*model.Actor).Process))
		slices.SortStableFunc(candidates, func(a, b model.ProcessID) int { return size[a] - size[b] })
		for _, p := range candidates[:min(len(candidates), mostCandidates)] {
			if freed := freedBy(x, members, p); freed > 0 && (f.Restart == nil || freed > f.Restart.Frees) {
				f.Restart = &model.Restart{Host: p.Host, PID: p.PID, Frees: freed}
			}
		}
	}
}

// freedBy counts the members of a finding that could go on if a process ended. That closes its
// descriptors and drops its file locks, but does not release a lock that it has in shared memory.
func freedBy(x *model.Index, members []*model.Actor, ended model.ProcessID) (freed int) {
	var g graph.Graph
	nodes := make(map[model.ID]graph.Node, len(members))
	for _, a := range members {
		nodes[a.ID()] = g.Any()
	}
	free := g.All()
	for _, a := range members {
		if a.Wait == nil || a.Process() == ended || a.State == model.Stopped {
			continue
		}
		r, wait := x.Resource(a.Wait.Resource), g.Any()
		blockers := x.Blockers(a)
		if !r.Any && len(blockers) > 0 {
			wait = g.All()
		}
		g.Wait(nodes[a.ID()], wait)
		for _, h := range blockers {
			n, isMember := nodes[h.ID()]
			switch {
			case h.Process() == ended && (r.Kind.IsStream() || r.Kind == model.FileLock || r.Kind == model.Child):
				n = free
			case !isMember:
				n = g.Any()
			}
			g.Wait(wait, n)
		}
	}
	solution := g.Solve()
	return len(list.Filter(members, func(a *model.Actor) bool { return !solution.Blocked(nodes[a.ID()]) }))
}
