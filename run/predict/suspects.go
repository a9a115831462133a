package predict

import (
	"slices"

	"lockspy/graph"
	"lockspy/run/trace"
)

// dependency is the requests of one thread that differ only in when they were made, oldest first.
type dependency struct {
	*Request // the first
	times    []*Request
	// holds are those that another thread wants.
	holds []*Hold

	next int  // the time that is being tried
	done bool // every cycle through it has been tried
}

// suspects are the dependencies that lie on a cycle of the lock order. Most programs have none.
type suspects struct {
	all     []*dependency
	holders map[*Lock][]*gated
	writers map[*Lock][]*dependency
	threads map[*Thread][]*dependency
}

// gated are dependencies of one thread that all hold one lock. A path with either can pass them over at once.
type gated struct {
	barred
	dependencies []*dependency
}

type barred struct {
	thread *Thread
	gate   *Lock // or nil
}

// order is a graph of locks, and of threads that are waited for. A lock leads to what is asked
// for under it, and a thread to all that it asks for.
type order struct {
	graph.Graph
	round uint32
}

func (o *order) node(m *mark) graph.Node {
	if m.round != o.round {
		*m = mark{o.round, int32(o.All())}
	}
	return graph.Node(m.node)
}

func targetOf(r *Request) *mark {
	if r.Wait != nil {
		return &r.Wait.For.Thread.mark
	}
	return &r.Lock.mark
}

func (p *Process) lockOrder() *order {
	p.round++
	o := &order{round: p.round}
	waitsUnderLock := slices.ContainsFunc(p.requests, func(r Request) bool { return r.Wait != nil && r.Holds != nil })
	for i := range p.requests {
		r := &p.requests[i]
		if waitsUnderLock {
			o.Wait(o.node(&r.Thread.mark), o.node(targetOf(r)))
		}
		if r.Holds == nil {
			continue
		}
		// The holds are linked to one another, so that deep nesting costs no more than its depth.
		top := o.node(&r.Holds.Lock.mark)
		o.Wait(top, o.node(targetOf(r)))
		for h := r.Holds; h.below != nil && h.round != o.round; h = h.below {
			h.round = o.round
			o.Wait(o.node(&h.below.Lock.mark), o.node(&h.Lock.mark))
		}
		for _, other := range r.Wait.alternatives() {
			o.Wait(top, o.node(&other.Thread.mark))
		}
	}
	return o
}

// cycles numbers the strongly connected parts of an order, from 1.
type cycles struct {
	round  uint32
	ofNode map[graph.Node]int
}

func (c cycles) of(m *mark) int {
	if m.round != c.round {
		return 0
	}
	return c.ofNode[graph.Node(m.node)]
}

func (p *Process) suspects() *suspects {
	o := p.lockOrder()
	c := cycles{o.round, map[graph.Node]int{}}
	for i, knot := range o.Solve().Knots() {
		for _, node := range knot.Nodes {
			c.ofNode[node] = i + 1
		}
	}
	if len(c.ofNode) == 0 {
		return nil
	}

	p.round++
	s := &suspects{holders: map[*Lock][]*gated{}, writers: map[*Lock][]*dependency{}, threads: map[*Thread][]*dependency{}}
	dependencies := map[uint64]*dependency{}
	for i := range p.requests {
		r := &p.requests[i]
		cycle := c.of(targetOf(r))
		writes := r.Lock != nil && r.Lock.Sort == trace.RWLock && !r.Mode.Has(trace.Read)
		awaited := c.of(&r.Thread.mark) == cycle
		if cycle == 0 || r.Lock != nil && r.Lock.Disowned || !writes && !awaited && (r.Holds == nil || c.of(&r.Holds.Lock.mark) != cycle) {
			continue
		}
		key := mix(r.key(p.round, byNumber), uint64(r.Thread.Number))
		if r.Wait != nil {
			key = mix(key, uint64(r.Wait.For.Thread.Number))
		}
		if dependencies[key] == nil {
			dependencies[key] = s.add(r, writes, awaited)
		}
		dependencies[key].times = append(dependencies[key].times, r)
	}
	s.findHolders()
	return s
}

func (s *suspects) add(r *Request, writes, awaited bool) *dependency {
	h := &dependency{Request: r}
	s.all = append(s.all, h)
	if writes {
		s.writers[h.Lock] = append(s.writers[h.Lock], h)
	}
	if awaited {
		s.threads[h.Thread] = append(s.threads[h.Thread], h)
	}
	return h
}

// interest is how the suspects use a lock.
type interest struct {
	dependencies int     // that hold it
	wantedBy     *Thread // one that wants it
	several      bool    // others do too
}

func (s *suspects) measureInterest() {
	for _, h := range s.all {
		for hold := range h.Holds.down() {
			hold.Lock.interest = nil
		}
	}
	for _, h := range s.all {
		for hold := range h.Holds.down() {
			if hold.Lock.interest == nil {
				hold.Lock.interest = new(interest)
			}
			hold.Lock.dependencies++
		}
	}
	for _, h := range s.all {
		if h.Lock != nil && h.Lock.interest != nil {
			h.Lock.several = h.Lock.several || h.Lock.wantedBy != nil && h.Lock.wantedBy != h.Thread
			h.Lock.wantedBy = h.Thread
		}
	}
}

// findHolders notes the holds that another thread's dependency wants.
func (s *suspects) findHolders() {
	s.measureInterest()
	type group struct {
		held *Lock
		barred
	}
	groups := map[group]*gated{}
	for _, h := range s.all {
		gate := likelyGate(h)
		for hold := range h.Holds.down() {
			if by := hold.Lock.wantedBy; by == nil || by == h.Thread && !hold.Lock.several {
				continue
			}
			key := group{hold.Lock, barred{h.Thread, gate}}
			if groups[key] == nil {
				groups[key] = &gated{barred: key.barred}
				s.holders[hold.Lock] = append(s.holders[hold.Lock], groups[key])
			}
			h.holds, groups[key].dependencies = append(h.holds, hold), append(groups[key].dependencies, h)
		}
	}
}

// likelyGate returns the lock that most dependencies hold, of those that this one has to itself.
func likelyGate(h *dependency) (gate *Lock) {
	for hold := range h.Holds.down() {
		if !hold.Mode.Has(trace.Read) && (gate == nil || hold.Lock.dependencies >= gate.dependencies) {
			gate = hold.Lock
		}
	}
	return gate
}
