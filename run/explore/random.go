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
	if i := slices.IndexFunc(enabled, isNoOp); p.hurried && i >= 0 {
		return enabled[i]
	}
	for _, other := range m.live {
		if other == t || other.State == Parked && other.Next().Object == t.Next().Object && t.Next().Object != nil {
			p.of[other.ID] = p.random.Float64()
		}
	}
	return t
}

// isNoOp reports whether a thread's next step only lets it go on.
func isNoOp(t *Thread) bool { return t.Next().Op == Start && t.Next().Object == nil }

// roadblock holds all the threads of one kind before their nth step, while any other can go on. In a pool of alike
// threads, the other methods seldom keep all of them out of a critical window at once.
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
		case r.gathers && (t.Next().Op == Create || isNoOp(t)):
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

// kind is what runs have shown of the threads that start in one routine.
type kind struct {
	steps  int // the most that one has taken
	isPool bool
}

// newRoadblock first tries each of the early steps of each pool in turn, and then any step of any kind.
func newRoadblock(random *rand.Rand, turn int, kinds []kind) *roadblock {
	const early = 32
	r := &roadblock{pos: pos{priorities: priorities{random: random}}, gathers: true}
	for r.nth = 1; r.nth < early; r.nth++ {
		for r.kind = range kinds {
			if k := kinds[r.kind]; k.isPool && r.nth < k.steps {
				if turn--; turn < 0 {
					return r
				}
			}
		}
	}
	r.kind = random.IntN(len(kinds))
	r.nth, r.gathers = random.IntN(kinds[r.kind].steps+1), random.IntN(2) == 0
	return r
}

// randomStrategy takes turns between the methods, for a run of about so many steps.
func randomStrategy(random *rand.Rand, round, steps int, kinds []kind) Strategy {
	const methods, deepest = 3, 4
	switch turn := round / methods; {
	case round%methods == 0:
		return newPCT(random, 1+turn%deepest, steps)
	case round%methods == 1 || len(kinds) == 0:
		return &pos{priorities{random: random}, turn%2 == 0}
	default:
		return newRoadblock(random, turn, kinds)
	}
}
