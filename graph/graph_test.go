package graph

import (
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func randomGraph(t *rapid.T) *Graph {
	g := &Graph{}
	nodes := rapid.IntRange(1, 9).Draw(t, "nodes")
	for range nodes {
		g.add(rapid.Bool().Draw(t, "any"))
	}
	node := rapid.Int32Range(0, int32(nodes-1))
	for range rapid.IntRange(0, 2*nodes).Draw(t, "edges") {
		g.edges = append(g.edges, edge{Node(node.Draw(t, "from")), Node(node.Draw(t, "to")), rapid.IntRange(0, 4).Draw(t, "vague") == 0})
	}
	return g
}

// blockedByBruteForce tries every set of nodes. A node is blocked if it is in a set whose
// members could not proceed even if everything outside the set did.
func blockedByBruteForce(g *Graph) (blocked uint) {
	for set := range uint(1) << len(g.needsAny) {
		closed := true
		for n, needsAny := range g.needsAny {
			inside, outside := false, false
			for _, e := range g.edges {
				if e.from == Node(n) {
					inside, outside = inside || set>>e.to&1 == 1, outside || set>>e.to&1 == 0
				}
			}
			if set>>n&1 == 1 && (needsAny && outside || !needsAny && !inside) {
				closed = false
			}
		}
		if closed {
			blocked |= set
		}
	}
	return blocked
}

// reachability returns for each node the set that it reaches over edges that blame.
func reachability(g *Graph, blocked uint) []uint {
	reaches := make([]uint, len(g.needsAny))
	for range reaches {
		for _, e := range g.edges {
			if !e.vague && blocked>>e.from&1 == 1 && blocked>>e.to&1 == 1 {
				reaches[e.from] |= 1<<e.to | reaches[e.to]
			}
		}
	}
	return reaches
}

func setOf(nodes []Node) (set uint) {
	for _, n := range nodes {
		set |= 1 << n
	}
	return set
}

func TestSolutionAgreesWithBruteForce(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		g := randomGraph(t)
		solution, blocked := g.Solve(), blockedByBruteForce(g)
		reaches := reachability(g, blocked)
		var want []uint
		for n := range reaches {
			if solution.Blocked(Node(n)) != (blocked>>n&1 == 1) {
				t.Fatalf("node %d: blocked is %v", n, solution.Blocked(Node(n)))
			}
			var knot uint
			for m := range reaches {
				if reaches[n]>>m&1 == 1 && reaches[m]>>n&1 == 1 || m == n && reaches[n] == 0 && blocked>>n&1 == 1 {
					knot |= 1 << m
				}
			}
			if knot != 0 && !slices.Contains(want, knot) {
				want = append(want, knot)
			}
		}

		var got []uint
		var placed []Node
		for _, knot := range solution.Knots() {
			members := setOf(knot.Nodes)
			got = append(got, members)
			placed = append(append(placed, knot.Nodes...), knot.Behind...)
			if knot.Cycle != (reaches[knot.Nodes[0]] != 0) {
				t.Fatalf("knot %v: cycle is %v", knot.Nodes, knot.Cycle)
			}
			for _, n := range knot.Behind {
				if reaches[n]&members == 0 {
					t.Fatalf("node %d does not wait for knot %v", n, knot.Nodes)
				}
			}
		}
		if !slices.Equal(got, want) {
			t.Fatalf("knots %b, want %b", got, want)
		}
		if setOf(placed) != blocked || len(slices.Compact(slices.Sorted(slices.Values(placed)))) != len(placed) {
			t.Fatalf("placed %v, want each of %b once", placed, blocked)
		}
	})
}

func TestSupportAloneKeepsAKnotBlocked(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		g := randomGraph(t)
		solution := g.Solve()
		for _, knot := range solution.Knots() {
			support := setOf(solution.Support(knot.Nodes))
			freed := &Graph{}
			for n, needsAny := range g.needsAny {
				freed.add(needsAny && support>>n&1 == 1)
			}
			freed.edges = slices.DeleteFunc(slices.Clone(g.edges), func(e edge) bool { return support>>e.from&1 == 0 })
			if !freed.Solve().Blocked(knot.Nodes[0]) {
				t.Fatalf("knot %v rests on more than %b", knot.Nodes, support)
			}
		}
	})
}

func TestLongRingComesInOrder(t *testing.T) {
	const size = 200_000
	g := &Graph{}
	for range size {
		g.All()
	}
	for n := range Node(size) {
		g.Wait(n, (n+size-1)%size)
	}
	knots := g.Solve().Knots()
	if len(knots) != 1 || len(knots[0].Nodes) != size {
		t.Fatalf("%d knots", len(knots))
	}
	for i, n := range knots[0].Nodes {
		if n != Node((size-i)%size) {
			t.Fatalf("place %d has node %d", i, n)
		}
	}
}
