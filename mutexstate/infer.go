package mutexstate

import (
	"slices"

	"lockspy/internal/parallel"
	"lockspy/model"
	"lockspy/snapshot"
)

// inferHolders names the holders of the locks that record none: the threads whose code stands
// between taking and releasing them. See docs/holders.md.
func (d *Decoder) inferHolders(waits []*Wait) {
	locks := map[uint64]*Resource{}
	for _, wait := range waits {
		if wait != nil && wait.Ownerless {
			locks[wait.At()] = wait.Resource
		}
	}
	if len(locks) == 0 {
		return
	}
	parallel.For(len(d.Threads), 32, func(i int) { d.Stack(d.Threads[i]) })
	a := d.analyse()
	defer a.Unlock()
	suspects := map[*Resource][]model.Holder{}
	for i, t := range d.Threads {
		held, wantsRegisters := d.holdingsOf(a, t)
		if wantsRegisters || d.Stack(t).NeedsRegisters {
			d.unclear.Store(t.TID, true)
		}
		for addr, h := range held {
			if lock := locks[addr]; lock != nil {
				if holder, ok := d.suspect(t, h, lock, waits[i] != nil && waits[i].Resource == lock); ok {
					suspects[lock] = append(suspects[lock], holder)
				}
			}
		}
	}
	for lock, holders := range suspects {
		lock.Needs = needsOf(lock, holders)
	}
}

// WantsRegisters reports whether all of a thread's registers might show that it holds a lock that others wait for.
func (t *Target) WantsRegisters(thread *snapshot.Thread) bool {
	_, unclear := t.unclear.Load(thread.TID)
	return unclear
}

// suspect returns a thread as a holder, which is vague unless the code leaves no doubt.
func (d *Decoder) suspect(t *snapshot.Thread, h holding, lock *Resource, waitsForIt bool) (holder model.Holder, ok bool) {
	holder = model.Holder{PID: d.PID, TID: t.TID, Evidence: model.Inferred}
	switch {
	case h.initialises && lock.Kind == model.Once:
		holder.Source = "it is running the routine that the others wait for"
	case h.interrupted && h.possible && waitsForIt:
		holder.Source = "a signal interrupted the code that had taken the lock"
	case h.takes > 0:
		holder.Source = "its code stands between taking and releasing the lock"
	default:
		holder.Vague = true
	}
	return holder, !holder.Vague || h.possible
}

// needsOf turns a lock's suspects into what its waiters need.
func needsOf(lock *Resource, suspects []model.Holder) (needs []model.Need) {
	sure := slices.DeleteFunc(slices.Clone(suspects), func(h model.Holder) bool { return h.Vague })
	switch {
	case len(sure) == 0:
		return lock.Needs
	case lock.Kind == model.RWLock: // every reader has to leave, so one that cannot is enough
		for _, reader := range sure {
			needs = append(needs, heldBy(reader)...)
		}
		return needs
	default: // only one can be right, so any that can proceed clears the wait
		return []model.Need{{Holders: suspects}}
	}
}
