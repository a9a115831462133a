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
	c.twoWay = c.twoWay || c.waiters[t] > 0
	if e.Claims() > 0 {
		t.Process.offersOf(t.Process.locks.of(e.Claim(0))).setCondition(c)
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

// newsFor returns what a thread that takes the mutex is taken to learn, or nil.
func (c *Channel) newsFor(t *Thread) clock {
	if !c.mayBeAwaitedBy(t) {
		return nil
	}
	c.seen++
	return c.news
}

// mayBeAwaitedBy reports whether a thread that takes the mutex may be looking whether it has to wait.
func (c *Channel) mayBeAwaitedBy(t *Thread) bool {
	isSignaller := c.signallers[t.threadID] > 0
	if c.waiters == nil { // who waits on it is not known yet
		return !isSignaller || len(c.signallers) > 1
	}
	return c.waiters[t] > 0 || isSignaller && c.twoWay
}
