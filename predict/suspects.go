package predict

import (
	"slices"

	"lockspy/graph"
	"lockspy/trace"
)

// habit is the requests of one thread that differ only in when they were made, oldest first.
type habit struct {
	*Request // the first
	times    []*Request
	// holds are those that another thread wants.
	holds []*Hold

	next int  // the time that is being tried
	done bool // every cycle through it has been tried
}

// suspects are the habits that lie on a cycle of the lock order. Most programs have none.
type suspects struct {
	all     []*habit
	holders map[*Lock][]*habit
	writers map[*Lock][]*habit
	threads map[*Thread][]*habit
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
	s := &suspects{holders: map[*Lock][]*habit{}, writers: map[*Lock][]*habit{}, threads: map[*Thread][]*habit{}}
	habits := map[uint64]*habit{}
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
		if habits[key] == nil {
			habits[key] = s.add(r, writes, awaited)
		}
		habits[key].times = append(habits[key].times, r)
	}
	s.findHolders()
	return s
}

func (s *suspects) add(r *Request, writes, awaited bool) *habit {
	h := &habit{Request: r}
	s.all = append(s.all, h)
	if writes {
		s.writers[h.Lock] = append(s.writers[h.Lock], h)
	}
	if awaited {
		s.threads[h.Thread] = append(s.threads[h.Thread], h)
	}
	return h
}

// findHolders notes the holds that another thread's habit wants.
func (s *suspects) findHolders() {
	several := new(Thread)
	for _, h := range s.all {
		switch {
		case h.Lock == nil || h.Lock.wantedBy == h.Thread:
		case h.Lock.wantedBy == nil:
			h.Lock.wantedBy = h.Thread
		default:
			h.Lock.wantedBy = several
		}
	}
	for _, h := range s.all {
		for hold := range h.Holds.down() {
			if by := hold.Lock.wantedBy; by != nil && by != h.Thread {
				h.holds = append(h.holds, hold)
				s.holders[hold.Lock] = append(s.holders[hold.Lock], h)
			}
		}
	}
	for _, h := range s.all {
		if h.Lock != nil {
			h.Lock.wantedBy = nil
		}
	}
}
