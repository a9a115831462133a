package predict

import (
	"cmp"
	"slices"
)

// Moment is a stretch of one thread, with what must have happened before it. It does not change.
type Moment struct {
	Thread *Thread
	Epoch  uint64
	clock  clock
}

// Knows returns the last epoch of another thread that must have ended before this moment, or 0.
func (m *Moment) Knows(other *Thread) uint64 {
	if i, found := m.clock.find(other); found {
		return m.clock[i].epoch
	}
	return 0
}

// after reports whether another moment must have ended before this one.
func (m *Moment) after(other *Moment) bool {
	if m.Thread == other.Thread {
		return m.Epoch > other.Epoch
	}
	return m.Knows(other.Thread) >= other.Epoch
}

// clock is a vector clock, ordered by thread number. It lacks the threads that it knows
// nothing of, and those that are forgotten, and is shared and so never changed.
type clock []tick

type tick struct {
	*threadID
	epoch uint64
}

// threadID is all that clocks refer to, so that they do not keep threads, and those threads' clocks, alive.
type threadID struct {
	Number uint32
	// forgotten is set once the thread has exited and no request of its is left.
	forgotten bool
}

func (c clock) find(t *Thread) (int, bool) {
	return slices.BinarySearchFunc(c, t.Number, func(a tick, number uint32) int { return cmp.Compare(a.Number, number) })
}

// with returns the clock that also knows that a moment has ended.
func (c clock) with(m *Moment) clock {
	if i, found := c.find(m.Thread); found && c[i].epoch >= m.Epoch && c.covers(m.clock) {
		return c
	}
	var room [8]tick
	own := [1]tick{{m.Thread.threadID, m.Epoch}}
	return c.union(m.clock.union(own[:], room[:0]), make(clock, 0, max(len(c), len(m.clock))+1))
}

// covers reports whether c knows all that other does.
func (c clock) covers(other clock) bool {
	if len(other) > 0 && len(c) == len(other) && &c[0] == &other[0] {
		return true
	}
	for _, wanted := range other {
		for len(c) > 0 && c[0].Number < wanted.Number {
			c = c[1:]
		}
		if !wanted.forgotten && (len(c) == 0 || c[0].threadID != wanted.threadID || c[0].epoch < wanted.epoch) {
			return false
		}
	}
	return true
}

func (c clock) merge(other clock) clock {
	if c.covers(other) {
		return c
	}
	if other.covers(c) {
		return other
	}
	return c.union(other, make(clock, 0, max(len(c), len(other))+1))
}

// union appends the later of each thread's epochs to merged.
func (c clock) union(other, merged clock) clock {
	for len(c) > 0 || len(other) > 0 {
		if len(c) == 0 || len(other) > 0 && other[0].Number < c[0].Number {
			c, other = other, c
		}
		next := c[0]
		if c = c[1:]; len(other) > 0 && other[0].threadID == next.threadID {
			next.epoch, other = max(next.epoch, other[0].epoch), other[1:]
		}
		if !next.forgotten {
			merged = append(merged, next)
		}
	}
	return merged
}
