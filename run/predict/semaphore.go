package predict

import (
	"slices"

	"lockspy/run/trace"
)

// maxOthers bounds the posts and waits of a semaphore that are compared with one another.
const maxOthers = 8

type openWait struct {
	at, by *Moment
	others []*Moment
}

// token is a post. One by a thread that took a token before only gives that back, as to a pool.
type token struct {
	*Moment
	givenBack bool
}

// waited notes a wait that one post ended, and the others that were there for it.
func (c *Channel) waited(t *Thread, e *trace.Event, post *Moment) {
	wait := &openWait{at: t.now, by: post}
	t.waited(e, c, post, &wait.others)
	for _, later := range c.tokens[:min(len(c.tokens), 8*maxOthers)] {
		wait.offer(later.Moment)
	}
	c.waits = append(c.waits[max(len(c.waits)+1-maxOthers, 0):], wait)
}

// offer is inlined, since most posts are of the thread whose post ended the wait.
func (w *openWait) offer(m *Moment) {
	if m.Thread != w.by.Thread {
		w.consider(m)
	}
}

func (w *openWait) consider(m *Moment) {
	sameThread := func(other *Moment) bool { return other.Thread == m.Thread }
	if len(w.others) < maxOthers && !sameThread(w.at) && !slices.ContainsFunc(w.others, sameThread) && !m.after(w.at) {
		w.others = append(w.others, m)
	}
}

func (c *Channel) post(t *Thread) {
	const maxTokens = 1 << 12
	givenBack := c.waiters[t] > 0
	if givenBack {
		c.waiters[t]--
	}
	for _, wait := range c.waits {
		wait.offer(t.now)
	}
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
	if c.opened && !first.givenBack && c.excess == 0 && !e.Timed {
		c.waited(t, e, first.Moment)
	}
	return t.now.clock.with(first.Moment)
}
