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
	// holds are those that are part of a cycle.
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

func (o *order) target(r *Request) graph.Node {
	if r.Wait != nil {
		return o.node(&r.Wait.For.Thread.mark)
	}
	return o.node(&r.Lock.mark)
}

func (p *Process) lockOrder() *order {
	p.round++
	o := &order{round: p.round}
	waitsUnderLock := slices.ContainsFunc(p.requests, func(r Request) bool { return r.Wait != nil && r.Holds != nil })
	for i := range p.requests {
		r := &p.requests[i]
		if waitsUnderLock {
			o.Wait(o.node(&r.Thread.mark), o.target(r))
		}
		if r.Holds == nil {
			continue
		}
		// The holds are linked to one another, so that deep nesting costs no more than its depth.
		top := o.node(&r.Holds.Lock.mark)
		o.Wait(top, o.target(r))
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

func (p *Process) suspects() *suspects {
	o := p.lockOrder()
	cycles := map[graph.Node]int{}
	for i, knot := range o.Solve().Knots() {
		for _, node := range knot.Nodes {
			cycles[node] = i + 1
		}
	}
	if len(cycles) == 0 {
		return nil
	}
	cycleOf := func(m *mark) int {
		if m.round != o.round {
			return 0
		}
		return cycles[graph.Node(m.node)]
	}

	p.round++
	s := &suspects{holders: map[*Lock][]*habit{}, writers: map[*Lock][]*habit{}, threads: map[*Thread][]*habit{}}
	habits := map[uint64]*habit{}
	for i := range p.requests {
		r := &p.requests[i]
		cycle := cycles[o.target(r)]
		writes := r.Lock != nil && r.Lock.Sort == trace.RWLock && !r.Mode.Has(trace.Read)
		awaited := cycleOf(&r.Thread.mark) == cycle
		if cycle == 0 || r.Lock != nil && r.Lock.Disowned || !writes && !awaited && (r.Holds == nil || cycleOf(&r.Holds.Lock.mark) != cycle) {
			continue
		}
		key := mix(r.key(p.round, byNumber), uint64(r.Thread.Number))
		if r.Wait != nil {
			key = mix(key, uint64(r.Wait.For.Thread.Number))
		}
		h := habits[key]
		if h == nil {
			h = &habit{Request: r}
			habits[key] = h
			s.add(h, writes, awaited, func(lock *Lock) bool { return cycleOf(&lock.mark) == cycle })
		}
		h.times = append(h.times, r)
	}
	return s
}

func (s *suspects) add(h *habit, writes, awaited bool, onCycle func(*Lock) bool) {
	s.all = append(s.all, h)
	if writes {
		s.writers[h.Lock] = append(s.writers[h.Lock], h)
	}
	if awaited {
		s.threads[h.Thread] = append(s.threads[h.Thread], h)
	}
	for hold := h.Holds; hold != nil && onCycle(hold.Lock); hold = hold.below {
		if !hold.Lock.Disowned {
			h.holds = append(h.holds, hold)
			s.holders[hold.Lock] = append(s.holders[hold.Lock], h)
		}
	}
}
