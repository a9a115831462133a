package predict

import (
	"slices"

	"lockspy/trace"
)

const (
	// maxOthers bounds the posts and waits of a channel that are compared with one another.
	maxOthers = 8
	// maxBarrier bounds the threads of a barrier at which each is taken to wait for each.
	maxBarrier = 128
)

// Channel is where threads meet: a semaphore, a condition variable, a barrier, a once or a futex.
type Channel struct {
	Address uint64
	// Count is a semaphore's first value, or the number of a barrier's threads.
	Count  int
	opened bool

	// sent knows every signal, or every post that tokens had no room for.
	sent clock
	// waits are the last ones, which a later post could also have ended.
	waits []*openWait

	// Of a semaphore.
	spent  int // of Count
	tokens []token
	excess int // posts after tokens
	// Of a condition variable.
	signals []*Moment // the last of each of the last threads
	// news knows the first signal of each thread in newsFrom, since a waiter last saw any.
	news     clock
	newsFrom map[*threadID]bool
	// waiters counts the waits that each thread has ended, less its posts.
	waiters map[*Thread]int
	// Of a barrier.
	generation *generation
}

type openWait struct {
	at, by *Moment
	others []*Moment
}

// token is a post. One by a thread that took a token before only gives that back, as to a pool.
type token struct {
	*Moment
	givenBack bool
}

type generation struct {
	arrivals []*Moment
	clock    clock
}

func (p *Process) channel(address uint64) *Channel {
	c := p.channels[address]
	if c == nil {
		c = &Channel{Address: address}
		p.channels[address] = c
		p.work++
	}
	return c
}

// apply reads an event on the channel, and returns what the thread knows afterwards.
func (c *Channel) apply(t *Thread, e *trace.Event) clock {
	knows := t.now.clock
	switch e.Kind {
	case trace.Publish:
		c.sent = c.sent.with(t.now)
		return knows
	case trace.Observe:
		return knows.merge(c.sent)
	case trace.Post:
		c.post(t)
	case trace.Consumed:
		knows = c.consume(t, e)
	case trace.Signal:
		c.signal(t, e)
	case trace.Woken:
		knows = c.wake(t, e)
	case trace.Arrive:
		c.arrive(t)
	case trace.Passed:
		knows = c.pass(t, e)
	}
	t.step(e, Step{Channel: c})
	return knows
}

func (c *Channel) countWait(t *Thread) {
	if c.waiters == nil {
		c.waiters = map[*Thread]int{}
	}
	c.waiters[t]++
}

// waited notes a wait that one post or signal ended, and the others that were there for it.
func (c *Channel) waited(t *Thread, e *trace.Event, ended *Moment, others []*Moment) {
	if e.Timed {
		return
	}
	wait := &openWait{at: t.now, by: ended}
	t.waited(e, c, ended, &wait.others)
	for _, other := range others {
		wait.offer(other)
	}
	c.waits = append(c.waits[max(len(c.waits)+1-maxOthers, 0):], wait)
}

func (w *openWait) offer(m *Moment) {
	sameThread := func(other *Moment) bool { return other.Thread == m.Thread }
	if len(w.others) < maxOthers && !sameThread(w.by) && !sameThread(w.at) && !slices.ContainsFunc(w.others, sameThread) && !m.after(w.at) {
		w.others = append(w.others, m)
	}
}

func (c *Channel) offerToWaits(m *Moment) {
	for _, wait := range c.waits {
		wait.offer(m)
	}
}

func (c *Channel) post(t *Thread) {
	const maxTokens = 1 << 12
	givenBack := c.waiters[t] > 0
	if givenBack {
		c.waiters[t]--
	}
	c.offerToWaits(t.now)
	if len(c.tokens) < maxTokens && c.excess == 0 {
		c.tokens = append(c.tokens, token{t.now, givenBack})
	} else {
		c.excess++
		c.sent = c.sent.with(t.now)
	}
}

// consume pairs the n-th wait with the n-th token.
func (c *Channel) consume(t *Thread, e *trace.Event) clock {
	c.countWait(t)
	switch {
	case c.spent < c.Count:
		c.spent++
		return t.now.clock
	case len(c.tokens) == 0:
		c.opened = c.opened && c.excess > 0 // another process posts it too
		c.excess = max(c.excess-1, 0)
		return t.now.clock.merge(c.sent)
	}
	first := c.tokens[0]
	c.tokens = c.tokens[1:]
	if first.givenBack && c.Count > 0 {
		return t.now.clock
	}
	if c.opened && !first.givenBack && c.excess == 0 {
		var others []*Moment
		for _, later := range c.tokens[:min(len(c.tokens), 8*maxOthers)] {
			others = append(others, later.Moment)
		}
		c.waited(t, e, first.Moment, others)
	}
	return t.now.clock.with(first.Moment)
}

func (c *Channel) signal(t *Thread, e *trace.Event) {
	c.sent = c.sent.with(t.now)
	if c.newsFrom == nil {
		c.newsFrom = map[*threadID]bool{}
	}
	if !c.newsFrom[t.threadID] {
		c.news, c.newsFrom[t.threadID] = c.news.with(t.now), true
	}
	c.offerToWaits(t.now)
	c.signals = slices.DeleteFunc(c.signals, func(m *Moment) bool { return m.Thread == t })
	c.signals = append(c.signals[max(len(c.signals)+1-maxOthers, 0):], t.now)
	if e.Claims() > 0 {
		guard := e.Claim(0)
		t.Process.lockOf(&guard).offers().condition = c
	}
}

// wake comes after every signal so far: which of them the waiter needed is the program's secret.
func (c *Channel) wake(t *Thread, e *trace.Event) clock {
	c.countWait(t)
	clear(c.newsFrom)
	if last := len(c.signals) - 1; last >= 0 {
		c.waited(t, e, c.signals[last], slices.DeleteFunc(slices.Clone(c.signals), t.now.after))
	}
	return t.now.clock.merge(c.sent)
}

// newsFor returns what a thread that takes the mutex is taken to learn, or nil. That is so
// if it has waited on the condition before, or if nobody has and it is not a signaller.
func (c *Channel) newsFor(t *Thread) clock {
	signals := slices.ContainsFunc(c.signals, func(m *Moment) bool { return m.Thread == t })
	if c.waiters[t] == 0 && (c.waiters != nil || signals) {
		return nil
	}
	clear(c.newsFrom)
	return c.news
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
