package judge

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"lockspy/graph"
	"lockspy/internal/list"
	"lockspy/model"
)

// A server has live threads, so a cycle of calls through it cannot be proven: any of them might
// answer. But where a stalled holder waits for a process in which a thread has been stalled
// since the request came, that thread is most likely the one that is handling it.

// callGraph is the graph of stalled waits, with a step from each caller to its likely handlers.
type callGraph struct {
	*waitGraph
	x *model.Index
	// stalled are the actors of each process that could be handling a call.
	stalled map[model.ProcessID][]graph.Node
	// busy are those that have been as long in a sleep or a system call that is no wait for work.
	busy map[model.ProcessID][]graph.Node
	// readers are the TCP sockets that an actor waits to read from.
	readers map[address]bool
	next    [][]graph.Node // the most likely first
}

// stalledRings returns the cycles through locks and calls that have lasted. It also names the handler
// of every stalled call as the holder of its connection, so that a chain of waits leads on through it.
func (w *waitGraph) stalledRings(x *model.Index) (findings []model.Finding) {
	c := newCallGraph(w, x)
	var g graph.Graph
	for range w.actors {
		g.All()
	}
	for n, next := range c.next {
		for _, to := range next {
			g.Wait(graph.Node(n), to)
		}
	}
	onRing := map[graph.Node]graph.Node{}
	for _, knot := range g.Solve().Knots() {
		ring, members := c.ringIn(knot.Nodes), slices.Concat(knot.Nodes, knot.Behind)
		if !w.some(ring, actor.isCaller) || !w.some(members, func(a actor) bool { return !a.process.Followed }) {
			continue
		}
		for i, n := range ring {
			onRing[n] = ring[(i+1)%len(ring)]
		}
		findings = append(findings, model.Finding{
			Actors: w.ids(ring), Blocked: w.ids(list.Filter(members, func(n graph.Node) bool { _, is := onRing[n]; return !is })),
			Cause: "A thread holds a lock while it calls another process, and by the ages of the waits the calls come back round to a handler that needs that lock.",
			Cure:  "Release the lock before the call, or give the call a timeout.",
		})
	}
	for n, next := range c.next {
		if handler, is := onRing[graph.Node(n)]; is {
			c.nameHandler(w.actors[n], w.actors[handler])
		} else if len(next) > 0 && w.actors[next[0]].waitsForLock() {
			c.nameHandler(w.actors[n], w.actors[next[0]])
		}
	}
	return findings
}

func newCallGraph(w *waitGraph, x *model.Index) *callGraph {
	c := &callGraph{
		waitGraph: w, x: x, stalled: map[model.ProcessID][]graph.Node{},
		busy: map[model.ProcessID][]graph.Node{}, readers: map[address]bool{}, next: make([][]graph.Node, len(w.actors)),
	}
	isStalledLock := map[string]bool{}
	for _, lock := range x.AwaitedLocks() {
		isStalledLock[lock.ID] = x.HeldFor(lock) >= x.StalledAfter
	}
	for _, r := range x.Resources {
		if r.Key.Local.IsValid() && r.Key.Variant == string(model.Reading) && len(x.Waiters(&r)) > 0 {
			c.readers[address{host: r.Key.Host, Ends: r.Key.Ends}] = true
		}
	}
	var waiters []graph.Node
	for n, a := range w.actors {
		if a.Wait == nil && a.TID != a.PID && a.Asleep >= x.StalledAfter && (a.Sleeps() || !a.IsIdle()) {
			c.busy[a.Process()] = append(c.busy[a.Process()], graph.Node(n))
		}
		if a.Wait == nil || a.Wait.Woken || a.isStopped() || x.FindingOf(a.Actor) != nil {
			continue
		}
		isOld := a.Wait.Age >= x.StalledAfter && (a.waitsForLock() || !a.Wait.Idle)
		if a.waitsForLock() && isStalledLock[a.resource.ID] || !a.waitsForLock() && isOld {
			if waiters = append(waiters, graph.Node(n)); isOld && (a.waitsForLock() || a.isCaller()) {
				c.stalled[a.Process()] = append(c.stalled[a.Process()], graph.Node(n))
			}
		}
	}
	for _, n := range waiters {
		c.next[n] = c.awaitedBy(w.actors[n])
	}
	return c
}

func (c *callGraph) awaitedBy(a actor) (next []graph.Node) {
	for _, r := range c.awaited(a) {
		for _, need := range r.Needs {
			for _, h := range need.Holders {
				switch n := c.nodeOf(h.ID()); {
				case h.Vague || h.Gone || r.Motion == model.Moving:
				case h.IsProcess() && !r.Kind.IsLock():
					next = append(next, c.handlers(a, r, h.Process())...)
				case n != c.free:
					next = append(next, n)
				}
			}
		}
	}
	return next
}

// handlers returns the actors of a process that may keep it from answering a caller, the most likely first.
func (c *callGraph) handlers(caller actor, r *resource, p model.ProcessID) []graph.Node {
	const mostHandlers, slack = 4, model.Age(time.Second)
	asked, isQueued, isKnown := caller.Wait.Age, caller.isBlockedWrite(), false
	if link := c.network().connectionOf(r.Resource); link.far != nil {
		if !link.far.OwesAnswer() || !link.holdsUp(isQueued) {
			return nil
		}
		if isQueued = link.far.IsQueued(); link.far.Traffic != nil {
			asked, isKnown = link.far.Traffic.SinceReceived, true // by the handler's own clock
		}
	}
	if c.isListening(p, r) {
		return nil
	}
	found := list.Filter(c.stalled[p], func(n graph.Node) bool {
		// One that has waited since before the request can only be what it is queued behind.
		a := c.actors[n]
		return a.Wait.Age <= asked+slack || isQueued || !isKnown && a.waitsForLock()
	})
	distance := func(n graph.Node) model.Age { return max(c.actors[n].Age()-asked, asked-c.actors[n].Age()) }
	if c.some(found, actor.waitsForLock) {
		found = list.Filter(found, func(n graph.Node) bool { return c.actors[n].waitsForLock() })
	} else if !isQueued {
		// A call that it passes on follows the request at once. So does a handler's sleep, which is then the likelier cause.
		followsRequest := func(n graph.Node) bool { return distance(n) <= slack }
		if found = list.Filter(found, followsRequest); slices.ContainsFunc(c.busy[p], followsRequest) {
			return nil
		}
	}
	slices.SortStableFunc(found, func(a, b graph.Node) int { return cmp.Compare(distance(a), distance(b)) })
	alike := list.Partition(found, func(n graph.Node) *resource { return c.actors[n].resource })
	return list.Map(alike[:min(len(alike), mostHandlers)], func(same []graph.Node) graph.Node { return same[0] })
}

// isListening reports whether the process that a reader waits for is itself waiting to read from that connection.
func (c *callGraph) isListening(p model.ProcessID, r *resource) bool {
	ends := r.Key.Reversed()
	if far := c.network().connectionOf(r.Resource).far; far != nil {
		ends = far.Ends
	}
	return r.Key.Variant == string(model.Reading) && c.readers[address{host: p.Host, Ends: ends}]
}

// ringIn returns a shortest cycle through a lock among nodes that all lead to one another, starting at its holder.
func (c *callGraph) ringIn(nodes []graph.Node) []graph.Node {
	i := slices.IndexFunc(nodes, func(n graph.Node) bool { return c.actors[n].waitsForLock() })
	if i < 0 {
		return nil
	}
	const unreached = -1
	start, from := nodes[i], make(map[graph.Node]graph.Node, len(nodes))
	for _, n := range nodes {
		from[n] = unreached
	}
	for queue := []graph.Node{start}; len(queue) > 0 && from[start] == unreached; queue = queue[1:] {
		for _, n := range c.next[queue[0]] {
			if previous, within := from[n]; within && previous == unreached {
				from[n], queue = queue[0], append(queue, n)
			}
		}
	}
	ring := []graph.Node{start}
	for n := from[start]; n != start && n != unreached; n = from[n] {
		ring = append(ring, n)
	}
	slices.Reverse(ring)
	return ring
}

// nameHandler makes one actor the holder of what a caller waits for, in place of its whole process.
func (c *callGraph) nameHandler(caller, handler actor) {
	for _, r := range c.awaited(caller) {
		for _, need := range r.Needs {
			if i := slices.IndexFunc(need.Holders, func(h model.Holder) bool { return h.IsProcess() && h.Process() == handler.Process() }); i >= 0 && caller.isCaller() {
				h := need.Holders[i]
				h.TID, h.Task, h.Evidence = handler.TID, handler.Task, model.Inferred
				h.Source = strings.TrimPrefix(fmt.Sprintf("%s; its %s has waited %v for %s", h.Source, handler.Name, handler.Wait.Age, handler.resource.Name), "; ")
				need.Holders, r.Resource = []model.Holder{h}, new(*r.Resource)
				r.Needs = []model.Need{need}
				return
			}
		}
	}
}
