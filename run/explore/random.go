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

// randomStrategy takes turns between the methods.
func randomStrategy(random *rand.Rand, round, steps int) Strategy {
	const deepest = 4
	if round%2 == 0 {
		return newPCT(random, 1+round/2%deepest, steps)
	}
	return &pos{priorities{random: random}, round/2%2 == 0}
}
