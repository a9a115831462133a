package predict

import "lockspy/graph"

// order is a graph of locks, and of threads that are waited for. A lock leads to what is asked
// for under it, and a thread to all that it asks for. A lock's node is its number.
type order struct {
	process *Process
	// threads follow the locks. They have no edges unless some thread waits under a lock.
	threads        map[*Thread]graph.Node
	waitsUnderLock bool
	// cycles numbers the strongly connected parts, from 1.
	cycles []int32
}

// noteOrder is told of each lock that a thread takes or wants above its holds, and of each wait there, as nil.
func (t *Thread) noteOrder(lock *Lock) {
	if len(t.holds) > 0 && (lock == nil || lock.Address <= t.holds[len(t.holds)-1].Lock.Address) {
		t.Process.unsorted = true
	}
}

// lockOrder returns nil if there is no cycle.
func (p *Process) lockOrder() *order {
	if !p.unsorted {
		return nil
	}
	o := &order{process: p, threads: map[*Thread]graph.Node{}}
	nodes := graph.Node(p.locks.byNumber.len)
	number := func(m *Moment) {
		if o.threads[m.Thread] == 0 {
			o.threads[m.Thread] = nodes
			nodes++
		}
	}
	for i := range p.requests.entries.len {
		if e := p.requests.entries.at(i); e.wanted == 0 {
			wait := p.requests.forms.at(e.form).wait
			o.waitsUnderLock = o.waitsUnderLock || e.held != 0
			number(wait.For)
			for _, other := range wait.alternatives() {
				number(other)
			}
		}
	}
	var count int
	if o.cycles, count = graph.Cycles(int(nodes), o.edges); count == 0 {
		return nil
	}
	return o
}

func (o *order) edges(yield func(from, to graph.Node) bool) {
	p := o.process
	p.round++
	for i := range p.requests.entries.len {
		e := p.requests.entries.at(i)
		f := p.requests.forms.at(e.form)
		target, held := o.target(e), graph.Node(e.held)
		if o.waitsUnderLock && o.threads[f.Thread] != 0 {
			yield(o.threads[f.Thread], target)
		}
		if held == 0 {
			continue
		}
		yield(held, target)
		for _, other := range f.wait.alternatives() {
			yield(held, o.threads[other.Thread])
		}
		// The holds are linked to one another, so that deep nesting costs no more than its depth.
		for h := f.below; h != nil; h = h.below {
			yield(graph.Node(h.Lock.number), held)
			if h.round == p.round {
				break
			}
			h.round, held = p.round, graph.Node(h.Lock.number)
		}
	}
}

// target returns the node of what a request wants.
func (o *order) target(e *entry) graph.Node {
	if e.wanted != 0 {
		return graph.Node(e.wanted)
	}
	return o.threads[o.process.requests.forms.at(e.form).wait.For.Thread]
}
