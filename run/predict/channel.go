package predict

import "lockspy/run/trace"

// Channel is where threads meet: a semaphore, a condition variable, a barrier, a once, a futex or a stream.
type Channel struct {
	Address uint64
	// Count is a semaphore's first value, or the number of a barrier's threads.
	Count  int
	opened bool

	// sent knows every signal, or every post that tokens had no room for.
	sent clock
	// waiters counts the waits that each thread has ended, less its posts.
	waiters map[*Thread]int

	// Of a semaphore.
	spent  int // of Count
	tokens []token
	excess int         // posts after tokens
	waits  []*openWait // the last ones, which a later post could also have ended

	// Of a condition variable. A waiter that looks sees the news: the first signal of each thread since the last look.
	news       clock
	seen       int               // counts the looks
	signallers map[*threadID]int // with the look that their last news was for
	twoWay     bool              // a waiter has signalled it too, as when it serves for both "go" and "done"

	// Of a stream: the writes that nobody has read yet, by offset.
	unread []write

	// Of a barrier.
	generation *generation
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
		c.publish(t, e.Value)
		return knows
	case trace.Observe:
		return c.observe(t, e.Value)
	case trace.Post:
		c.post(t)
	case trace.Consumed:
		knows = c.consume(t, e)
	case trace.Signal:
		c.signal(t, e)
	case trace.Woken:
		knows = c.wake(t)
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
