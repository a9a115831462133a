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
	// threads and tasks are the actors' nodes, the first by host and TID. Most tasks are never looked up, so theirs are indexed on demand.
	threads   map[string]map[int]graph.Node
	tasks     func() map[model.ID]graph.Node
	processes map[model.ProcessID]*process
	resources map[string]*resource
	needs     map[graph.Node]*need
	// anyActorOf is the process of each node that stands for any of its actors.
	anyActorOf map[graph.Node]*process
	// stopped has the actor that each such dead end blocks. See assumptions.lasting.
	stopped map[graph.Node]*actor
	free    graph.Node
	network func() *network
}

// assumptions change what counts as blocked, to answer questions of the form "what if".
type assumptions struct {
	// unexplored, if set, tells which absent processes have yet to be read. They count as
	// blocked, and so do partial and remote needs. That shows which of them the answer depends on.
	unexplored func(model.ProcessID) bool
	// ignoreDoubts leaves out the ways out that rest only on what was unreadable or unsteady.
	ignoreDoubts bool
	// ignoreSignals leaves out the ways out that rest on an alarm that may have been set, on a handler that interrupts semop, or on a cancellation.
	ignoreSignals bool
	// ignoreBystanders leaves out the ways out that rest on idle threads, or on the handlers of a forked child.
	ignoreBystanders bool
	// lasting, if set, leaves out younger waits. An actor that has been stopped for that long counts as blocked.
	lasting model.Age
}

// asSeen assumes nothing.
var asSeen assumptions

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
	unread   []model.ProcessID // could meet it, and have yet to be read
}

func newWaitGraph(o *model.Observation, assume assumptions) *waitGraph {
	count := len(o.Threads) + len(o.Tasks)
	w := &waitGraph{
		observation: o, assume: assume, actors: make([]actor, 0, count), threads: map[string]map[int]graph.Node{},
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
	w.graph.Grow(count+len(o.Resources), 2*count)
	var in *process // of the actor before, and so most likely of this one
	for a := range o.Actors() {
		if in == nil || in.PID != a.PID || in.Host != a.Host {
			add(&model.Process{Host: a.Host, PID: a.PID, Incomplete: true})
			if in = w.processes[a.Process()]; w.threads[a.Host] == nil {
				w.threads[a.Host] = make(map[int]graph.Node, len(o.Threads)/len(processes))
			}
		}
		w.addActor(a, in)
	}
	w.free = w.graph.All()
	for _, p := range processes {
		p.anyActor = w.graph.Any()
		if w.anyActorOf[p.anyActor] = p; p.Incomplete || p.actors == 0 {
			w.graph.Wait(p.anyActor, w.free)
		}
	}
	for n, a := range w.actors {
		if !a.Internal && (!assume.ignoreBystanders || !w.isBystander(a)) {
			w.graph.Wait(a.process.anyActor, graph.Node(n))
		}
		if assume.lasting > 0 && a.isStopped() && a.Asleep >= assume.lasting {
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

func (w *waitGraph) isEndless(a actor) bool {
	if a.Wait == nil || a.Unsettled && !w.assume.ignoreDoubts || a.Wait.Age < w.assume.lasting {
		return false
	}
	return a.Wait.IsEndless() || a.Wait.Alarm && w.assume.ignoreSignals
}

// isBystander reports whether an actor only idles, and so is unlikely to do what the others wait for.
func (w *waitGraph) isBystander(a actor) bool {
	if a.Wait == nil {
		return a.IsIdle()
	}
	r := a.resource
	return !r.Kind.IsLock() && !a.isBlockedWrite() && (!w.isEndless(a) || a.Wait.Idle || !r.hasHolder(func(h model.Holder) bool { return !h.Vague && w.processes[h.Process()] != nil }))
}

// addActor gives an actor a node. A task without a wait of its own shares the node of the thread that carries it.
func (w *waitGraph) addActor(a *model.Actor, in *process) {
	if _, isMerged := w.carrierOf(a); isMerged {
		return
	}
	added := actor{Actor: a, process: in}
	if a.Wait != nil {
		added.resource = w.resources[a.Wait.Resource]
	}
	added.process.actors++
	if n := w.graph.All(); a.Task == "" {
		w.threads[a.Host][a.TID] = n
	}
	w.actors = append(w.actors, added)
}

func (w *waitGraph) carrierOf(a *model.Actor) (carrier graph.Node, isMerged bool) {
	if a.Task == "" || a.Carrier == 0 || a.Wait != nil {
		return 0, false
	}
	carrier, isMerged = w.threads[a.Host][a.Carrier]
	return carrier, isMerged
}

func (w *waitGraph) indexTasks() map[model.ID]graph.Node {
	nodes := make(map[model.ID]graph.Node, len(w.observation.Tasks))
	for n, a := range w.actors {
		if a.Task != "" {
			nodes[a.ID()] = graph.Node(n)
		}
	}
	for a := range w.observation.Actors() {
		if carrier, isMerged := w.carrierOf(a); isMerged {
			nodes[a.ID()] = carrier
		}
	}
	return nodes
}

// actorOf returns an actor of the observation, or the thread whose node it shares.
func (w *waitGraph) actorOf(id model.ID) actor { return w.actors[w.nodeOf(id)] }

func (w *waitGraph) addWait(n graph.Node, a actor) {
	switch {
	case a.Wait.HeldBack && (!w.assume.ignoreDoubts || !a.isPerhapsHeldBack()):
		w.graph.Wait(n, w.nodeOf(a.Ahead()))
	case len(a.Wait.Or) == 0 || a.Wait.Cancellable && w.assume.ignoreSignals:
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
	ignoresDoubt := w.assume.ignoreDoubts && n.resource.Doubt.IsSet()
	ignoresHandler := w.assume.ignoreBystanders && (p != nil && p.Forked || n.resource.Kind.IsStream()) ||
		w.assume.ignoreSignals && n.resource.isSemaphoreLock()
	open := n.Open && !ignoresDoubt || n.Signal && !ignoresHandler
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
	n, known := w.threads[id.Host][id.TID]
	if id.Task != "" {
		n, known = w.tasks()[id]
	}
	if !known {
		return w.free
	}
	return n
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

// meansProcessIsHung reports whether a blocked actor means that its process is hung. One that idles
// on a socket to a hung client, in a server that is otherwise at work, does not.
func (w *waitGraph) meansProcessIsHung(n graph.Node) bool {
	return w.actors[n].waitsForLock() || w.Blocked(w.actors[n].process.anyActor)
}

func (r *resource) hasHolder(is func(model.Holder) bool) bool {
	return slices.ContainsFunc(r.Needs, func(n model.Need) bool { return slices.ContainsFunc(n.Holders, is) })
}

// isSemaphoreLock reports whether it is a semaphore that only the process which took it gives back.
func (r *resource) isSemaphoreLock() bool {
	return r.Kind == model.Semaphore && len(r.Needs) == 1 && !r.Needs[0].Anyone && r.hasHolder(func(h model.Holder) bool { return h.IsProcess() })
}

func isGone(h model.Holder) bool { return h.Gone }
