package judge

import (
	"slices"
	"sync"

	"lockspy/graph"
	"lockspy/internal/list"
	"lockspy/model"
)

// waitGraph is the solved wait-for graph of an observation. Its first nodes are the actors.
type waitGraph struct {
	*graph.Solution
	observation *model.Observation
	assume      assumptions
	graph       graph.Graph

	actors []actor
	// threads and tasks are the actors' nodes. Most tasks are never looked up, so theirs are indexed on demand.
	threads   map[model.ID]graph.Node
	tasks     func() map[model.ID]graph.Node
	processes map[model.ProcessID]*process
	resources map[string]*resource
	needs     map[graph.Node]*need
	// anyActorOf is the process of each node that stands for any of its actors.
	anyActorOf map[graph.Node]*process
	// stopped is the actor of each dead end that stands for being stopped.
	stopped map[graph.Node]*actor
	free    graph.Node
	network func() *network
}

// assumptions say what counts as blocked though it was not seen to be.
type assumptions struct {
	// unexplored, if set, tells which absent processes have yet to be read. They count as
	// blocked, with all else that a look can still find out, to show what depends on them.
	unexplored func(model.ProcessID) bool
	// despiteDoubts leaves out the ways out that rest only on what was unreadable or unsteady.
	despiteDoubts bool
	// despiteBystanders leaves out those that rest on idle threads, and on the handlers of a forked child.
	despiteBystanders bool
	// lasting, if set, counts only the waits that have lasted so long, and stopped actors as blocked once they have been so as long.
	lasting model.Age
}

var asSeen assumptions

type actor struct {
	*model.Actor
	process  *process
	resource *resource // the first that it waits for, or nil
}

func (a actor) waitsForLock() bool { return a.resource != nil && a.resource.Kind.IsLock() }

type process struct {
	*model.Process
	anyActor graph.Node
	actors   int
}

type resource struct {
	*model.Resource
	needs []graph.Node // once it is in the graph
}

type need struct {
	*model.Need
	resource *resource
	unread   []model.ProcessID // that could meet it
}

func newWaitGraph(o *model.Observation, assume assumptions) *waitGraph {
	count := len(o.Threads) + len(o.Tasks)
	w := &waitGraph{
		observation: o, assume: assume, actors: make([]actor, 0, count), threads: make(map[model.ID]graph.Node, len(o.Threads)),
		processes: make(map[model.ProcessID]*process, len(o.Processes)), resources: make(map[string]*resource, len(o.Resources)),
		needs: map[graph.Node]*need{}, anyActorOf: map[graph.Node]*process{}, stopped: map[graph.Node]*actor{},
	}
	w.network = sync.OnceValue(func() *network { return newNetwork(o) })
	w.tasks = sync.OnceValue(w.indexTasks)
	for i := range o.Resources {
		w.resources[o.Resources[i].ID] = &resource{Resource: &o.Resources[i]}
	}
	var processes []*process
	add := func(p *model.Process) {
		if w.processes[p.ID()] == nil {
			w.processes[p.ID()] = &process{Process: p}
			processes = append(processes, w.processes[p.ID()])
		}
	}
	for i := range o.Processes {
		add(&o.Processes[i])
	}
	for a := range o.Actors() {
		if w.processes[a.Process()] == nil {
			add(&model.Process{Host: a.Host, PID: a.PID, Incomplete: true})
		}
		w.addActor(a)
	}
	w.free = w.graph.All()
	for _, p := range processes {
		p.anyActor = w.graph.Any()
		if w.anyActorOf[p.anyActor] = p; p.Incomplete || p.actors == 0 {
			w.graph.Wait(p.anyActor, w.free)
		}
	}
	for n, a := range w.actors {
		if !a.Internal && (!assume.despiteBystanders || !w.isBystander(a)) {
			w.graph.Wait(a.process.anyActor, graph.Node(n))
		}
		if assume.lasting > 0 && a.isHalted() && a.Asleep >= assume.lasting {
			deadEnd := w.graph.Any()
			w.stopped[deadEnd] = &w.actors[n]
			w.graph.Wait(graph.Node(n), deadEnd)
		} else if w.isEndless(a) {
			w.addWait(graph.Node(n), a)
		}
	}
	w.Solution = w.graph.Solve()
	return w
}

func (a actor) isHalted() bool { return a.State == model.Stopped || a.process.Frozen }

func (w *waitGraph) isEndless(a actor) bool {
	if a.Wait == nil || a.Unsettled && !w.assume.despiteDoubts || a.Wait.Age < w.assume.lasting {
		return false
	}
	return a.Wait.IsEndless() || a.Wait.Alarm && !w.heedsHandlers(a.process)
}

// heedsHandlers reports whether a process's signal handlers count as a way out.
func (w *waitGraph) heedsHandlers(p *process) bool {
	return p == nil || !w.assume.despiteBystanders || !p.Forked
}

// isBystander reports whether an actor only idles, and so is unlikely to do what the others wait for.
func (w *waitGraph) isBystander(a actor) bool {
	if a.Wait == nil {
		return a.IsIdle()
	}
	r := a.resource
	return !r.Kind.IsLock() && !a.isBlockedWrite() && (!w.isEndless(a) || a.Wait.Idle || !r.hasHolder(func(h model.Holder) bool { return !h.Vague && w.processes[h.Process()] != nil }))
}

// addActor gives an actor a node. A task that waits for nothing of its own is one with the thread that carries it.
func (w *waitGraph) addActor(a *model.Actor) {
	if _, isOne := w.carrierOf(a); isOne {
		return
	}
	added := actor{Actor: a, process: w.processes[a.Process()]}
	if a.Wait != nil {
		added.resource = w.resources[a.Wait.Resource]
	}
	added.process.actors++
	if n := w.graph.All(); a.Task == "" {
		w.threads[a.ID()] = n
	}
	w.actors = append(w.actors, added)
}

func (w *waitGraph) carrierOf(a *model.Actor) (carrier graph.Node, isOne bool) {
	if a.Task == "" || a.Carrier == 0 || a.Wait != nil {
		return 0, false
	}
	carrier, isOne = w.threads[model.ID{Host: a.Host, TID: a.Carrier}]
	return carrier, isOne
}

func (w *waitGraph) indexTasks() map[model.ID]graph.Node {
	nodes := make(map[model.ID]graph.Node, len(w.observation.Tasks))
	for n, a := range w.actors {
		if a.Task != "" {
			nodes[a.ID()] = graph.Node(n)
		}
	}
	for a := range w.observation.Actors() {
		if carrier, isOne := w.carrierOf(a); isOne {
			nodes[a.ID()] = carrier
		}
	}
	return nodes
}

// actorOf returns an actor of the observation, or the thread that it is one with.
func (w *waitGraph) actorOf(id model.ID) actor { return w.actors[w.nodeOf(id)] }

func (w *waitGraph) addWait(n graph.Node, a actor) {
	switch {
	case a.Wait.HeldBack:
		w.graph.Wait(n, w.nodeOf(a.Ahead()))
	case len(a.Wait.Or) == 0:
		w.await(n, a.resource)
	default:
		choice := w.graph.Any()
		w.graph.Wait(n, choice)
		isDefinite := func(id string) bool { return w.resources[id].hasHolder(func(h model.Holder) bool { return !h.Vague }) }
		hasDefinite := slices.ContainsFunc(a.Wait.Resources(), isDefinite)
		for _, id := range a.Wait.Resources() {
			option := w.graph.All()
			if hasDefinite && !isDefinite(id) {
				w.graph.WaitVaguely(choice, option)
			} else {
				w.graph.Wait(choice, option)
			}
			w.await(option, w.resources[id])
		}
	}
}

func (w *waitGraph) await(n graph.Node, r *resource) {
	for i := len(r.needs); i < len(r.Needs); i++ {
		r.needs = append(r.needs, w.addNeed(&need{Need: &r.Needs[i], resource: r}))
	}
	for _, need := range r.needs {
		w.graph.Wait(n, need)
	}
}

func (w *waitGraph) addNeed(n *need) graph.Node {
	node := w.graph.Any()
	w.needs[node] = n
	for i := range n.Holders {
		w.addHolder(node, n, &n.Holders[i])
	}
	p := w.processes[n.resource.Process()]
	isDoubtSetAside := w.assume.despiteDoubts && n.resource.Doubt.IsSet()
	isHandlerSetAside := !w.heedsHandlers(p) || w.assume.despiteBystanders && n.resource.Kind.IsStream()
	open := n.Open && !isDoubtSetAside || n.Signal && !isHandlerSetAside
	if n.Anyone && p != nil {
		w.graph.WaitVaguely(node, p.anyActor)
	} else {
		open = open || n.Anyone
	}
	if open || (n.resource.Partial || n.Remote) && w.assume.unexplored == nil {
		w.graph.Wait(node, w.free)
	}
	return node
}

func (w *waitGraph) addHolder(node graph.Node, n *need, holder *model.Holder) {
	wait := w.graph.Wait
	if holder.Vague {
		wait = w.graph.WaitVaguely
	}
	switch p := w.processes[holder.Process()]; {
	case holder.Gone:
	case p != nil && holder.IsProcess():
		wait(node, p.anyActor)
	case p == nil && w.assume.unexplored != nil && w.assume.unexplored(holder.Process()):
		n.unread = append(n.unread, holder.Process())
	default:
		wait(node, w.nodeOf(holder.ID()))
	}
}

func (w *waitGraph) nodeOf(id model.ID) graph.Node {
	nodes := w.threads
	if id.Task != "" {
		nodes = w.tasks()
	}
	if n, ok := nodes[id]; ok {
		return n
	}
	return w.free
}

// actorsAmong returns those of the nodes that are actors.
func (w *waitGraph) actorsAmong(nodes []graph.Node) []graph.Node {
	return slices.DeleteFunc(slices.Clone(nodes), func(n graph.Node) bool { return int(n) >= len(w.actors) })
}

func (w *waitGraph) ids(actors []graph.Node) []model.ID {
	return list.Map(actors, func(n graph.Node) model.ID { return w.actors[n].ID() })
}

func (w *waitGraph) anyBlocked() bool {
	for n := range graph.Node(len(w.actors)) {
		if w.Blocked(n) {
			return true
		}
	}
	return false
}

// suffers reports whether a blocked actor means that its process is hung. One that idles
// on a socket to a hung client, in a server that is otherwise at work, does not.
func (w *waitGraph) suffers(n graph.Node) bool {
	return w.actors[n].waitsForLock() || w.Blocked(w.actors[n].process.anyActor)
}
