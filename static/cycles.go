package static

import (
	"slices"

	"lockspy/model"
)

// These bound the search for cycles.
const (
	mostWitnesses = 12 // of one edge
	mostSteps     = 10_000
)

// edge is all the orders from one lock to another.
type edge struct {
	from, to *object
	orders   []*order
	// isUsed is set once it is part of a finding, so that one misplaced call makes one.
	isUsed bool
}

// lockGraph is the edges, in the order in which they were found and by the lock that is held.
type lockGraph struct {
	edges []*edge
	from  map[*object][]*edge
	to    map[*object][]*edge
}

func (c *checker) lockGraph() *lockGraph {
	g, byEnds := &lockGraph{from: map[*object][]*edge{}, to: map[*object][]*edge{}}, map[[2]*object]*edge{}
	for _, o := range c.orders {
		ends := [2]*object{o.holds.object.same, o.object.same}
		if ends[0] == ends[1] || c.nested[[2]*object{o.holds.object, o.object}] {
			continue
		}
		e := byEnds[ends]
		if e == nil {
			e = &edge{from: ends[0], to: ends[1]}
			byEnds[ends], g.edges, g.from[e.from], g.to[e.to] = e, append(g.edges, e), append(g.from[e.from], e), append(g.to[e.to], e)
		}
		if len(e.orders) < mostWitnesses {
			e.orders = append(e.orders, o)
		}
	}
	return g
}

// distancesTo returns the fewest edges that lead from each lock to one.
func (g *lockGraph) distancesTo(goal *object) map[*object]int {
	distances := map[*object]int{goal: 0}
	for queue := []*object{goal}; len(queue) > 0; queue = queue[1:] {
		for _, e := range g.to[queue[0]] {
			if _, seen := distances[e.from]; !seen && !e.isUsed {
				distances[e.from], queue = distances[queue[0]]+1, append(queue, e.from)
			}
		}
	}
	return distances
}

// cycles returns the lock-order cycles that threads could close, the shortest first. No two share an edge.
func (c *checker) cycles() (faults []fault) {
	g := c.lockGraph()
	candidates := slices.Clone(g.edges)
	for length := 2; len(candidates) > 0 && length <= len(g.from); length++ {
		distances := map[*object]map[*object]int{}
		candidates = slices.DeleteFunc(candidates, func(e *edge) bool {
			if distances[e.from] == nil {
				distances[e.from] = g.distancesTo(e.from)
			}
			back, closes := distances[e.from][e.to]
			if e.isUsed || !closes || back >= length {
				return e.isUsed || !closes
			}
			s := cycleSearch{checker: c, graph: g, distances: distances[e.from], length: length}
			if !s.extend(e) {
				const longestDetour = 2 // beyond the shortest way back
				return length > back+longestDetour
			}
			f := fault{kind: model.LockOrder}
			for _, link := range s.links {
				link.isUsed, f.parties = true, append(f.parties, link.party(link.context))
			}
			faults = append(faults, f)
			return true
		})
	}
	return faults
}

// cycleSearch looks for a cycle of one length, all of whose threads can be where it needs them at once.
type cycleSearch struct {
	*checker
	graph     *lockGraph
	distances map[*object]int
	length    int
	links     []link
	steps     int
}

type link struct {
	*edge
	*order
	context *use
}

// extend adds an edge to the links so far, and reports whether that leads to a cycle.
func (s *cycleSearch) extend(e *edge) bool {
	back, closes := s.distances[e.to]
	left := s.length - len(s.links) - 1
	if e.isUsed || !closes || back > left || back == 0 && left > 0 || slices.ContainsFunc(s.links, func(l link) bool { return l.to == e.to }) {
		return false
	}
	for _, o := range e.orders {
		// A reader does not wait for a reader.
		if n := len(s.links); n > 0 && (s.links[n-1].call.Reads && o.holds.Reads || left == 0 && o.call.Reads && s.links[0].holds.Reads) {
			continue
		}
		// Of two first uses, one has nearly always been made at the start, before there were threads.
		if o.isFirstUse() && slices.ContainsFunc(s.links, func(l link) bool { return l.isFirstUse() }) {
			continue
		}
		for _, context := range s.contextsOf(o) {
			if s.steps++; s.steps > mostSteps {
				return false
			}
			if slices.ContainsFunc(s.links, func(l link) bool { return !s.canOverlap(l.context, context) }) {
				continue
			}
			if s.links = append(s.links, link{e, o, context}); left == 0 || slices.ContainsFunc(s.graph.from[e.to], s.extend) {
				return true
			}
			s.links = s.links[:len(s.links)-1]
		}
	}
	return false
}
