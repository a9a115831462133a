package graph

import (
	"iter"
	"slices"
)

// Cycles numbers, from 1, the strongly connected parts of a plain graph that have a cycle, and gives 0 to every
// other node. It is for graphs of millions: it reads the edges twice, and keeps four bytes of each.
func Cycles(nodes int, edges iter.Seq2[Node, Node]) (parts []int32, count int) {
	return newAdjacency(nodes, edges).cycles()
}

func (a adjacency) cycles() (parts []int32, count int) {
	nodes := len(a.start) - 2
	// This is Gabow's search. Until a node's part is known, place has its place in open, from 1, and then the inverted part.
	type visit struct {
		node Node
		next int32
	}
	place, open := make([]int32, nodes), make([]Node, 0, nodes)
	path, roots := make([]visit, 0, nodes), make([]int32, 0, nodes)
	enter := func(n Node) {
		open, path = append(open, n), append(path, visit{n, a.start[n]})
		place[n] = int32(len(open))
		roots = append(roots, place[n])
	}
	for first := range Node(nodes) {
		if place[first] == 0 {
			enter(first)
		}
		for len(path) > 0 {
			top := &path[len(path)-1]
			if top.next < a.start[top.node+1] {
				n := a.neighbours[top.next]
				if top.next++; place[n] == 0 {
					enter(n)
				}
				for place[n] > 0 && roots[len(roots)-1] > place[n] {
					roots = roots[:len(roots)-1]
				}
				continue
			}
			path = path[:len(path)-1]
			if root := place[top.node]; roots[len(roots)-1] == root {
				part := 0
				if int(root) < len(open) || slices.Contains(a.of(top.node), top.node) {
					count++
					part = count
				}
				for _, n := range open[root-1:] {
					place[n] = ^int32(part)
				}
				open, roots = open[:root-1], roots[:len(roots)-1]
			}
		}
	}
	for n := range place {
		place[n] = ^place[n]
	}
	return place, count
}
