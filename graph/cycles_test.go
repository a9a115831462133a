package graph

import (
	"math/rand/v2"
	"testing"
)

func TestCyclesAgreeWithKnots(t *testing.T) {
	for seed := range uint64(2000) {
		random := rand.New(rand.NewPCG(seed, 0))
		var g Graph
		nodes := 1 + random.IntN(12)
		for range nodes {
			g.All()
		}
		for range random.IntN(2 * nodes) {
			g.Wait(Node(random.IntN(nodes)), Node(random.IntN(nodes)))
		}
		parts, count := Cycles(nodes, func(yield func(Node, Node) bool) {
			for _, e := range g.edges {
				yield(e.from, e.to)
			}
		})
		sizes, knots := map[int32]int{}, g.Solve().Knots()
		for _, part := range parts {
			sizes[part]++
		}
		if count != len(knots) {
			t.Fatalf("seed %d: %d parts, want %d", seed, count, len(knots))
		}
		for _, knot := range knots {
			for _, n := range knot.Nodes {
				if parts[n] == 0 || parts[n] != parts[knot.Nodes[0]] || sizes[parts[n]] != len(knot.Nodes) {
					t.Fatalf("seed %d: the parts are %v, but one knot is %v", seed, parts, knot.Nodes)
				}
			}
		}
	}
}
