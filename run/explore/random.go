package explore

import (
	"cmp"
	"math/rand/v2"
	"slices"
)

// priorities gives each thread a random one, when it is first seen.
type priorities struct {
	random *rand.Rand
	of     []float64
}

func (p *priorities) highest(m *Machine, enabled []*Thread) *Thread {
	for len(p.of) < len(m.Threads) {
		p.of = append(p.of, p.random.Float64())
	}
	return slices.MaxFunc(enabled, func(a, b *Thread) int { return cmp.Compare(p.of[a.ID], p.of[b.ID]) })
}

// pct is probabilistic concurrency testing. The thread with the highest priority goes on, and at d-1 random steps
// it falls to the lowest. With n threads and k steps, a bug that needs d orderings shows with a chance of 1/(n k^(d-1)).
type pct struct {
	priorities
	changes []int
}

func newPCT(random *rand.Rand, depth, steps int) *pct {
	p := &pct{priorities: priorities{random: random}}
	for range depth - 1 {
		p.changes = append(p.changes, random.IntN(steps+1))
	}
	return p
}

func (p *pct) Choose(m *Machine, enabled []*Thread) *Thread {
	t := p.highest(m, enabled)
	if i := slices.Index(p.changes, len(m.Steps)); i >= 0 {
		p.of[t.ID] = float64(-1 - i)
	}
	return t
}

// pos is partial-order sampling. Each step has a random priority, which is drawn again when a step that conflicts
// with it is taken. That spreads the runs over the distinct schedules, and not over orders that change nothing.
type pos struct {
	priorities
	// hurried takes the steps that do nothing at once, which lets one thread get further ahead.
	hurried bool
}

func (p *pos) Choose(m *Machine, enabled []*Thread) *Thread {
	t := p.highest(m, enabled)
	if i := slices.IndexFunc(enabled, isOnItsWay); p.hurried && i >= 0 {
		return enabled[i]
	}
	for _, other := range m.live {
		if other == t || other.State == Parked && other.Next().Object == t.Next().Object && t.Next().Object != nil {
			p.of[other.ID] = p.random.Float64()
		}
	}
	return t
}

func isOnItsWay(t *Thread) bool { return t.Next().Op == Start && t.Next().Object == nil }

// roadblock holds all the threads of one kind before their nth step, while any other can go on. In a pool of alike
// threads, the other methods leave a window open only until the first of them gets through it.
type roadblock struct {
	pos
	kind, nth int
	// gathers lets threads be created before anything else is done.
	gathers bool
	free    []*Thread
}

func (r *roadblock) Choose(m *Machine, enabled []*Thread) *Thread {
	r.free = r.free[:0]
	for _, t := range enabled {
		switch {
		case t.Kind == r.kind && t.taken == r.nth:
		case r.gathers && (t.Next().Op == Create || isOnItsWay(t)):
			return t
		default:
			r.free = append(r.free, t)
		}
	}
	if len(r.free) > 0 {
		enabled = r.free
	}
	return r.pos.Choose(m, enabled)
}

// randomStrategy takes turns between the methods. A run has about so many steps, and a thread of each kind so many.
func randomStrategy(random *rand.Rand, round, steps int, byKind []int) Strategy {
	const methods, deepest = 3, 4
	switch turn := round / methods; {
	case round%methods == 0:
		return newPCT(random, 1+turn%deepest, steps)
	case round%methods == 1 || len(byKind) == 0:
		return &pos{priorities{random: random}, turn%2 == 0}
	default:
		kind := random.IntN(len(byKind))
		return &roadblock{pos: pos{priorities: priorities{random: random}}, kind: kind, nth: random.IntN(byKind[kind] + 1), gathers: random.IntN(2) == 0}
	}
}
