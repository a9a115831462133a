package predict

import "lockspy/run/trace"

// maxBarrier bounds the threads of a barrier at which each is taken to wait for each.
const maxBarrier = 128

type generation struct {
	arrivals []*Moment
	clock    clock
}

func (c *Channel) arrive(t *Thread) {
	if c.generation == nil {
		c.generation = new(generation)
	}
	g := c.generation
	t.barrier, g.clock = g, g.clock.with(t.now)
	if c.opened {
		g.arrivals = append(g.arrivals, t.now)
	}
	if len(g.arrivals) == c.Count && c.opened {
		c.generation = nil
	}
}

func (c *Channel) pass(t *Thread, e *trace.Event) clock {
	g := t.barrier
	if g == nil {
		return t.now.clock
	}
	t.barrier = nil
	if t.Holds() != nil && len(g.arrivals) <= maxBarrier {
		for _, arrival := range g.arrivals {
			t.waited(e, c, arrival, nil)
		}
	}
	return t.now.clock.merge(g.clock)
}
