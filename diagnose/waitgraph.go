package diagnose

import (
	"slices"

	"lockspy/graph"
	"lockspy/mutexstate"
	"lockspy/snapshot"
)

// member is a thread of a subject, as it was when the graph was built.
type member struct {
	*subject
	thread *snapshot.Thread
	wait   *mutexstate.Wait
}

// waitGraph is the wait-for graph of some subjects. Its first nodes are their threads.
type waitGraph struct {
	graph   graph.Graph
	members []member
	// free can proceed. unknown stands for all that has not been looked into: it is
	// blocked, to show what depends on it, until giveBenefitOfDoubt is called.
	free, unknown graph.Node

	processes    map[int]processNodes
	wholeProcess map[graph.Node]*subject // by their anyThread nodes
	able         map[int]bool
	needs        map[graph.Node]*need
	// Each process has its own reading of a shared resource, because that is what gets confirmed.
	resources map[*mutexstate.Resource][]graph.Node
}

// processNodes are a subject's first thread, and a node that can proceed if any of its threads can.
type processNodes struct {
	*subject
	first, anyThread graph.Node
}

// need is what a node that is not a thread or a process stands for.
type need struct {
	*mutexstate.Need
	resource *mutexstate.Resource
	waiter   *subject
	unread   []int // processes that could meet it
}

func buildWaitGraph(subjects []*subject, able map[int]bool) *waitGraph {
	w := &waitGraph{
		processes: map[int]processNodes{}, wholeProcess: map[graph.Node]*subject{}, able: able,
		needs: map[graph.Node]*need{}, resources: map[*mutexstate.Resource][]graph.Node{},
	}
	for _, s := range subjects {
		w.processes[s.PID] = processNodes{subject: s, first: graph.Node(len(w.members))}
		for _, t := range s.Threads {
			w.graph.All()
			w.members = append(w.members, member{s, t, s.waits[t.TID]})
		}
	}
	w.free, w.unknown = w.graph.All(), w.graph.Any()
	for _, s := range subjects {
		p := w.processes[s.PID]
		p.anyThread = w.graph.Any()
		for i := range graph.Node(len(s.Threads)) {
			w.graph.Wait(p.anyThread, p.first+i)
		}
		if s.Incomplete || len(s.Threads) == 0 {
			w.graph.Wait(p.anyThread, w.free)
		}
		w.processes[s.PID], w.wholeProcess[p.anyThread] = p, s
	}
	for n, m := range w.members {
		switch wait := m.wait; {
		case !wait.IsEndless() || m.unsettled[m.thread.TID]:
		case wait.HeldBack:
			w.graph.Wait(graph.Node(n), w.threadNode(m.PID, wait.Behind))
		default:
			for _, need := range w.resourceNodes(m.subject, wait.Resource) {
				w.graph.Wait(graph.Node(n), need)
			}
		}
	}
	return w
}

func (w *waitGraph) threadNode(pid, tid int) graph.Node {
	p := w.processes[pid]
	if i, found := p.ThreadIndex(tid); found {
		return p.first + graph.Node(i)
	}
	return w.free
}

// resourceNodes returns a node for each need of a resource.
func (w *waitGraph) resourceNodes(waiter *subject, r *mutexstate.Resource) []graph.Node {
	nodes, known := w.resources[r]
	for i := 0; !known && i < len(r.Needs); i++ {
		node, n := w.graph.Any(), &need{Need: &r.Needs[i], resource: r, waiter: waiter}
		w.needs[node], nodes = n, append(nodes, node)
		for _, holder := range n.Holders {
			w.addHolder(node, n, holder)
		}
		if n.Anyone {
			w.graph.WaitVaguely(node, w.processes[waiter.PID].anyThread)
		}
		if n.Open {
			w.graph.Wait(node, w.free)
		}
		if r.Partial || len(n.unread) > 0 {
			w.graph.Wait(node, w.unknown)
		}
	}
	w.resources[r] = nodes
	return nodes
}

func (w *waitGraph) addHolder(node graph.Node, n *need, holder mutexstate.Holder) {
	wait := w.graph.Wait
	if holder.Vague {
		wait = w.graph.WaitVaguely
	}
	switch p, isSubject := w.processes[holder.PID]; {
	case holder.Gone:
	case isSubject && holder.TID == 0:
		wait(node, p.anyThread)
	case isSubject:
		wait(node, w.threadNode(holder.PID, holder.TID))
	case w.able[holder.PID]:
		wait(node, w.free)
	default:
		n.unread = append(n.unread, holder.PID)
	}
}

func (w *waitGraph) giveBenefitOfDoubt() { w.graph.Wait(w.unknown, w.free) }

func (w *waitGraph) anyBlocked(solution *graph.Solution) bool {
	for n := range graph.Node(len(w.members)) {
		if solution.Blocked(n) {
			return true
		}
	}
	return false
}

// threadsAmong returns those of the nodes that are threads.
func (w *waitGraph) threadsAmong(nodes []graph.Node) []graph.Node {
	return slices.DeleteFunc(slices.Clone(nodes), func(n graph.Node) bool { return int(n) >= len(w.members) })
}

// suffers reports whether a blocked thread means that its process is hung. One that idles
// on a socket to a hung client, in a server that is otherwise at work, does not.
func (w *waitGraph) suffers(solution *graph.Solution, n graph.Node) bool {
	m := w.members[n]
	return m.wait.Kind.IsLock() || solution.Blocked(w.processes[m.PID].anyThread)
}
