package graph

import "slices"

// Knot is a cause of blocking: nodes that wait for one another, or one node that is blocked
// with nobody to blame.
type Knot struct {
	// Nodes start with the lowest. In a simple cycle each waits for the next.
	Nodes []Node
	Cycle bool
	// Behind are the nodes outside any knot that this is the nearest knot of, nearest first.
	Behind []Node
}

// Knots returns every knot, ordered by lowest node. Each blocked node is in one, or behind one.
func (s *Solution) Knots() []Knot {
	blames := func(e edge) bool { return !e.vague && s.blocked[e.from] && s.blocked[e.to] }
	awaited := s.graph.adjacency(func(e edge) (Node, Node, bool) { return e.from, e.to, blames(e) })
	waiters := s.graph.adjacency(func(e edge) (Node, Node, bool) { return e.to, e.from, blames(e) })
	cycleOf, _ := awaited.cycles()

	const none = -1
	knotOf := slices.Repeat([]int{none}, len(s.blocked))
	var knots []Knot
	var reached []Node
	for n := range Node(len(s.blocked)) {
		cycle := cycleOf[n] != 0
		if !s.blocked[n] || knotOf[n] != none || !cycle && len(awaited.of(n)) > 0 {
			continue
		}
		knot := Knot{Cycle: cycle}
		for stack := []Node{n}; len(stack) > 0; {
			m := stack[len(stack)-1]
			stack = stack[:len(stack)-1]
			if knotOf[m] == none && cycleOf[m] == cycleOf[n] {
				knotOf[m] = len(knots)
				knot.Nodes = append(knot.Nodes, m)
				stack = append(stack, awaited.of(m)...)
			}
		}
		knots = append(knots, knot)
		reached = append(reached, knot.Nodes...)
	}
	for i := 0; i < len(reached); i++ {
		for _, waiter := range waiters.of(reached[i]) {
			if knotOf[waiter] == none {
				k := knotOf[reached[i]]
				knotOf[waiter] = k
				knots[k].Behind = append(knots[k].Behind, waiter)
				reached = append(reached, waiter)
			}
		}
	}
	return knots
}
