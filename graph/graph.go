// Package graph solves AND/OR wait-for graphs. It knows nothing of Linux.
//
// A lock needs all its holders to move; a pipe needs any one thread that could feed it.
// Solving strikes out every node that can proceed, then all that those release, and so on.
// What is left is blocked for good. All of it takes linear time and no recursion.
package graph

import (
	"iter"
	"slices"
	"sync"
)

// Node is a node of a Graph. Nodes are numbered from 0 in the order in which they were added.
type Node int32

// Graph is a set of nodes that wait for one another. The zero value is empty.
type Graph struct {
	needsAny []bool
	edges    []edge
}

type edge struct {
	from, to Node
	vague    bool
}

// Grow makes room for more nodes and edges.
func (g *Graph) Grow(nodes, edges int) {
	g.needsAny, g.edges = slices.Grow(g.needsAny, nodes), slices.Grow(g.edges, edges)
}

// All adds a node that can proceed once all that it waits for can; so at once, if that is nothing.
func (g *Graph) All() Node { return g.add(false) }

// Any adds a node that can proceed once any that it waits for can; so never, if that is nothing.
func (g *Graph) Any() Node { return g.add(true) }

func (g *Graph) add(needsAny bool) Node {
	g.needsAny = append(g.needsAny, needsAny)
	return Node(len(g.needsAny) - 1)
}

// Wait makes one node wait for another.
func (g *Graph) Wait(from, to Node) { g.edges = append(g.edges, edge{from, to, false}) }

// WaitVaguely is Wait for a node that could end the wait but is not to blame for it, as any
// thread could signal a condition variable. Such an edge is never part of a Knot.
func (g *Graph) WaitVaguely(from, to Node) { g.edges = append(g.edges, edge{from, to, true}) }

// Solution tells which nodes of a Graph can never proceed.
type Solution struct {
	graph   *Graph
	blocked []bool
	awaited func() adjacency // the blocked nodes that each node waits for
}

// Solve finds the nodes that can never proceed.
func (g *Graph) Solve() *Solution {
	missing := make([]int32, len(g.needsAny))
	for _, e := range g.edges {
		missing[e.from]++
	}
	blocked := make([]bool, len(missing))
	var free []Node
	for n, needsAny := range g.needsAny {
		if needsAny {
			missing[n] = 1
		}
		if blocked[n] = missing[n] > 0; !blocked[n] {
			free = append(free, Node(n))
		}
	}
	waiters := g.adjacency(func(e edge) (Node, Node, bool) { return e.to, e.from, true })
	for i := 0; i < len(free); i++ {
		for _, waiter := range waiters.of(free[i]) {
			if missing[waiter]--; missing[waiter] == 0 {
				blocked[waiter] = false
				free = append(free, waiter)
			}
		}
	}
	return &Solution{graph: g, blocked: blocked, awaited: sync.OnceValue(func() adjacency {
		return g.adjacency(func(e edge) (Node, Node, bool) { return e.from, e.to, blocked[e.to] })
	})}
}

// Blocked reports whether a node can never proceed.
func (s *Solution) Blocked(n Node) bool { return s.blocked[n] }

// Support returns the given blocked nodes and all the blocked nodes that they wait for,
// however indirectly or vaguely. If these stay as they are, the given ones stay blocked.
func (s *Solution) Support(nodes []Node) []Node {
	seen := make(map[Node]bool, len(nodes))
	var support []Node
	for queue := slices.Clone(nodes); len(queue) > 0; queue = queue[1:] {
		if n := queue[0]; !seen[n] {
			seen[n] = true
			support, queue = append(support, n), append(queue, s.awaited().of(n)...)
		}
	}
	return support
}

// adjacency lists each node's neighbours in one array.
type adjacency struct {
	start      []int32
	neighbours []Node
}

func (a adjacency) of(n Node) []Node { return a.neighbours[a.start[n]:a.start[n+1]] }

func newAdjacency(nodes int, edges iter.Seq2[Node, Node]) adjacency {
	a := adjacency{start: make([]int32, nodes+2)}
	for from := range edges {
		a.start[from+2]++
	}
	for n := 2; n < len(a.start); n++ {
		a.start[n] += a.start[n-1]
	}
	a.neighbours = make([]Node, a.start[nodes+1])
	for from, to := range edges {
		a.neighbours[a.start[from+1]] = to
		a.start[from+1]++
	}
	return a
}

func (g *Graph) adjacency(pick func(edge) (node, neighbour Node, keep bool)) adjacency {
	return newAdjacency(len(g.needsAny), func(yield func(Node, Node) bool) {
		for _, e := range g.edges {
			if node, neighbour, keep := pick(e); keep && !yield(node, neighbour) {
				return
			}
		}
	})
}
