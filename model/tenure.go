package model

import (
	"cmp"
	"slices"
	"time"

	"lockspy/internal/list"
)

// tenure is a time for which a lock has had a waiter and the same holders.
type tenure struct {
	since     time.Time
	holders   []ID
	handOvers uint64
	// witness is the oldest waiter, and so the first that a release would wake.
	witness ID
}

// HeldFor returns for how long, at least, a lock has had a waiter and the same holders. One look
// shows that only if the holders sleep, for none of them can have taken it meanwhile.
func (x *Index) HeldFor(lock *Resource) Age {
	held := x.OldestWaiter(lock).Wait.Age
	for _, holder := range lock.Holders {
		held = min(held, x.Actor(holder.ID()).Asleep)
	}
	// Some readers may not have been found, and a process may stand for several.
	if len(lock.Holders) == 0 || lock.Any || lock.Kind == FileLock {
		held = 0
	}
	return max(held, lock.Held)
}

// OldestWaiter returns the actor that has waited longest for a resource, which must have a waiter.
func (x *Index) OldestWaiter(r *Resource) *Actor {
	return slices.MaxFunc(x.Waiters(r), func(a, b *Actor) int { return cmp.Compare(a.Wait.Age, b.Wait.Age) })
}

// AwaitedLocks returns the locks that have a waiter.
func (x *Index) AwaitedLocks() (locks []*Resource) {
	for i := range x.Resources {
		if r := &x.Resources[i]; r.Kind.IsLock() && len(x.Waiters(r)) > 0 {
			locks = append(locks, r)
		}
	}
	return locks
}

// addTenures carries on the tenures that a look shows to be unbroken, and starts the others anew.
func (h History) addTenures(x *Index, before History) {
	for _, lock := range x.AwaitedLocks() {
		is := tenure{
			since: h.Taken.Add(-time.Duration(x.HeldFor(lock))), handOvers: lock.HandOvers, witness: x.OldestWaiter(lock).ID(),
			holders: list.Map(lock.Holders, func(h Holder) ID { return h.ID() }),
		}
		was, seen := before.tenures[lock.Key]
		witness := h.threads[was.witness]
		stillWaits := witness.hang.resource == lock.Key && (!witness.Moved || x.runsWhileWaiting(x.Actor(was.witness)))
		if seen && stillWaits && was.handOvers == is.handOvers && slices.Equal(was.holders, is.holders) && was.since.Before(is.since) {
			is.since, is.witness = was.since, was.witness
		}
		h.tenures[lock.Key] = is
	}
}

// Lengthened returns the observation of the last look with the ages that only earlier looks can
// show: those of waiters that keep running, and the tenures of holders that do.
func (h History) Lengthened(x *Index) *Observation {
	since := func(t time.Time) Age { return AgeOf(h.Taken.Sub(cmp.Or(t, h.Taken))) }
	lengthen := func(a *Actor) {
		past := h.threads[a.ID()]
		if a.Asleep = max(a.Asleep, since(past.StillSince)); a.Wait == nil {
			return
		}
		age := a.Asleep
		if x.Resource(a.Wait.Resource).Restless {
			age = since(past.WaitingSince)
		}
		a.Wait = new(*a.Wait)
		a.Wait.Age = max(a.Wait.Age, age)
	}
	o := x.Observation
	o.Threads, o.Tasks = list.Edit(o.Threads, lengthen), list.Edit(o.Tasks, lengthen)
	o.Resources = list.Edit(o.Resources, func(r *Resource) { r.Held = max(r.Held, since(h.tenures[r.Key].since)) })
	return &o
}
