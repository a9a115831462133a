package explore

import "slices"

// Object is something that threads synchronise by.
type Object struct {
	Sort    Sort
	Process int
	Address uint64
	// Thread is the one that an object of the sort OfThread stands for.
	Thread *Thread
	// Holds has an entry for each time that a lock has been taken and not released.
	Holds []Hold

	queued    int // writers that hold back new readers
	releasing int // unlocks that libc has done, and that are still to be scheduled
	// count is a semaphore's value, a barrier's arrivals, the stores to memory, or whether a once is done.
	count int

	// Waiters draw tickets. All up to woken have been woken. A signal is not given to one
	// of them at once: it is kept as the last ticket that it is good for, and the schedule
	// decides who uses it.
	tickets, woken, waiters int
	signals                 []int
}

// Hold is a lock being held.
type Hold struct {
	Thread *Thread
	Stack  uint64
	Shared bool
	robust bool
}

// The bits of a lock's level.
const writable, readable = 1, 2

// ended is the level of a thread that has ended. It is 1 once it may start.
const ended = 2

// level sums up which steps the object would let through. See Step.fits.
func (o *Object) level() int {
	switch o.Sort {
	case OfThread:
		if o.Thread.State == Ended {
			return ended
		}
		return o.count
	case Semaphore:
		return o.count
	case Condition, Futex, Barrier:
		if len(o.signals) > 0 {
			return o.signals[len(o.signals)-1]
		}
		return o.woken
	}
	level := 0
	if len(o.Holds) == 0 {
		level |= writable
	}
	if o.queued == 0 && (len(o.Holds) == 0 || o.Holds[0].Shared) {
		level |= readable
	}
	return level
}

func (o *Object) isOwnedBy(t *Thread) bool {
	return len(o.Holds) > 0 && o.Holds[0].Thread == t && !o.Holds[0].Shared
}

// release drops the thread's last hold, or else another's, since any thread may unlock a plain mutex.
func (o *Object) release(t *Thread) {
	i := len(o.Holds) - 1
	for i > 0 && o.Holds[i].Thread != t {
		i--
	}
	if i >= 0 {
		holder := o.Holds[i].Thread
		if at := slices.Index(holder.Held, o); at >= 0 {
			holder.Held = slices.Delete(holder.Held, at, at+1)
		}
		o.Holds = slices.Delete(o.Holds, i, i+1)
	}
}

func (o *Object) enqueue() (ticket int) {
	o.waiters++
	o.tickets++
	return o.tickets
}

// signal reports whether there was a waiter for it.
func (o *Object) signal(all bool) bool {
	if o.waiters == 0 {
		return false
	}
	if o.signals = append(o.signals, o.tickets); all {
		o.wakeAll()
	}
	o.settle()
	return true
}

// settle wakes the waiters if there is a signal for each, so that nothing is left to choose.
func (o *Object) settle() {
	if o.waiters > 0 && len(o.signals) == o.waiters {
		o.wakeAll()
	}
}

func (o *Object) wakeAll() { o.woken, o.waiters, o.signals = o.tickets, 0, o.signals[:0] }

// dequeue reports whether the waiter was woken. It uses the oldest signal that it can, which leaves one for each other.
func (o *Object) dequeue(ticket int) bool {
	if ticket <= o.woken {
		return true
	}
	o.waiters--
	i := slices.IndexFunc(o.signals, func(last int) bool { return ticket <= last })
	if i >= 0 {
		o.signals = slices.Delete(o.signals, i, i+1)
	}
	o.settle()
	return i >= 0
}

// observe brings an object into line with its memory, which may have been reused, or changed by someone unseen.
func (o *Object) observe(asker *Thread, r Request) {
	switch r.Op {
	case Take, Post, Once:
		o.count = int(r.Value)
	}
	// A thread that is on its way may have been given the lock, and not have taken it yet.
	isUnderWay := func(h Hold) bool { return h.Thread != asker && (h.Thread.State == Running || h.Thread.State == Away) }
	for r.Flags.Has(Vacant) && r.Op != Unlock && o.releasing == 0 && len(o.Holds) > 0 && !slices.ContainsFunc(o.Holds, isUnderWay) {
		o.release(nil)
	}
}
