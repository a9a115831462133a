package judge

import (
	"slices"

	"lockspy/graph"
	"lockspy/internal/list"
	"lockspy/model"
)

// adviseRestarts names, for each finding that spans processes, the one whose end would free the most of the others' actors.
func (w *waitGraph) adviseRestarts(r *model.Report) {
	const mostCandidates = 8
	if len(w.processes) < 2 || len(r.Findings) == 0 {
		return
	}
	resources := make(map[string]*model.Resource, len(r.Resources))
	for i := range r.Resources {
		resources[r.Resources[i].ID] = &r.Resources[i]
	}
	for i := range r.Findings {
		f := &r.Findings[i]
		members := list.Map(slices.Concat(f.Actors, f.Blocked), func(id model.ID) actor { return w.actorOf(id) })
		size := map[*process]int{}
		for _, a := range members {
			size[a.process]++
		}
		if len(size) == 1 {
			continue
		}
		// Try the small processes first: ending one of those leaves the most actors to be freed.
		candidates := list.Distinct(list.Map(members[:len(f.Actors)], func(a actor) *process { return a.process }))
		slices.SortStableFunc(candidates, func(a, b *process) int { return size[a] - size[b] })
		g := newRestartGraph(members, resources)
		for _, p := range candidates[:min(len(candidates), mostCandidates)] {
			if f.Restart != nil && f.Restart.Frees >= len(members)-size[p] {
				break
			}
			if freed := g.freedBy(p); freed > 0 && (f.Restart == nil || freed > f.Restart.Frees) {
				f.Restart = &model.Restart{Host: p.Host, PID: p.PID, Frees: freed}
			}
		}
	}
}

// restartGraph has the members of a finding as its first nodes, and none of them can proceed until a process ends.
type restartGraph struct {
	graph.Graph
	members []actor
	// released are the holds that end with each process: its descriptors and file locks, but not a lock in shared memory.
	released map[model.ProcessID][]graph.Node
}

func newRestartGraph(members []actor, resources map[string]*model.Resource) *restartGraph {
	g := &restartGraph{members: members, released: map[model.ProcessID][]graph.Node{}}
	nodes, waits := make(map[model.ID]graph.Node, len(members)), map[*model.Resource]graph.Node{}
	for _, a := range members {
		nodes[a.ID()] = g.Any()
	}
	for n, a := range members {
		if a.Wait == nil || a.isStopped() {
			continue
		}
		r := resources[a.Wait.Resource]
		if _, known := waits[r]; !known {
			waits[r] = g.addResource(r, nodes)
		}
		g.Wait(graph.Node(n), waits[r])
	}
	return g
}

func (g *restartGraph) addResource(r *model.Resource, actors map[model.ID]graph.Node) graph.Node {
	add := g.All
	if r.Any || len(r.Holders) == 0 {
		add = g.Any
	}
	node := add()
	for _, h := range r.Holders {
		hold := g.Any()
		g.Wait(node, hold)
		if n, isMember := actors[h.ID()]; isMember {
			g.Wait(hold, n)
		}
		if r.Kind.IsStream() || r.Kind == model.FileLock || r.Kind == model.Child {
			g.released[h.Process()] = append(g.released[h.Process()], hold)
		}
	}
	return node
}

// freedBy counts the members of other processes that could go on if one ended.
func (g *restartGraph) freedBy(ended *process) (freed int) {
	assumed := g.Graph // what is added to the copy is no part of g
	free := assumed.All()
	for _, hold := range g.released[ended.ID()] {
		assumed.Wait(hold, free)
	}
	solution := assumed.Solve()
	for n, a := range g.members {
		if a.process != ended && !solution.Blocked(graph.Node(n)) {
			freed++
		}
	}
	return freed
}
