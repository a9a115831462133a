package predict

import "lockspy/run/trace"

func (c *Channel) signal(t *Thread, e *trace.Event) {
	c.sent = c.sent.with(t.now)
	if c.signallers == nil {
		c.signallers = map[*threadID]int{}
	}
	if c.signallers[t.threadID] <= c.seen {
		c.news, c.signallers[t.threadID] = c.news.with(t.now), c.seen+1
	}
	if e.Claims() > 0 {
		t.Process.offersOf(t.Process.locks.of(e.Claim(0))).condition = c
	}
}

// wake comes after every signal so far: which of them the waiter needed is the program's secret.
//
// For the same reason it is no Wait. A thread often waits, under a lock, only for those
// that have registered under that lock, as at a garbage collector's safepoint.
func (c *Channel) wake(t *Thread) clock {
	c.countWait(t)
	c.seen++
	return t.now.clock.merge(c.sent)
}

// newsFor returns what a thread that takes the mutex is taken to learn, or nil. That is so
// if it has waited on the condition before, or if nobody has and it is not a signaller.
func (c *Channel) newsFor(t *Thread) clock {
	if c.waiters[t] == 0 && (c.waiters != nil || c.signallers[t.threadID] > 0) {
		return nil
	}
	c.seen++
	return c.news
}
