package infer

import (
	"cmp"
	"slices"

	"lockspy/internal/list"
	"lockspy/internal/parallel"
	"lockspy/model"
	"lockspy/mutexstate"
	"lockspy/snapshot"
)

// Holders infers the holders of one process's locks. It remembers what it has learned of the code.
type Holders struct {
	*mutexstate.Target
	routes  map[routeKey]route
	unclear map[int]bool // the answers of WantsRegisters, by TID
}

// New prepares inference for a process. It reads nothing yet.
func New(t *mutexstate.Target) *Holders {
	return &Holders{Target: t, routes: map[routeKey]route{}, unclear: map[int]bool{}}
}

// WantsRegisters reports whether all of a thread's registers might show that it holds a lock that others wait for.
func (hs *Holders) WantsRegisters(thread *snapshot.Thread) bool { return hs.unclear[thread.TID] }

// Infer names the holders of the locks that record none: the threads whose code stands
// between taking and releasing them. The waits are in the order of the threads.
func (hs *Holders) Infer(waits []*mutexstate.Wait) {
	locks := map[uint64]*mutexstate.Resource{}
	for _, wait := range waits {
		if wait != nil && wait.Ownerless {
			locks[wait.At()] = wait.Resource
		}
	}
	if len(locks) == 0 {
		return
	}
	parallel.For(len(hs.Threads), 32, func(i int) { hs.Stack(hs.Threads[i]) })
	a := hs.Analyse()
	defer a.Unlock()
	suspects := map[*mutexstate.Resource][]model.Holder{}
	threads := list.Map(hs.Threads, func(t *snapshot.Thread) *threadLocks { return hs.locksOf(a, t) })
	handOvers := handOvers{threads, map[uint64]bool{}}
	for i, t := range hs.Threads {
		own := threads[i]
		if own.wantsRegisters || hs.Stack(t).NeedsRegisters {
			hs.unclear[t.TID] = true
		}
		for addr, h := range own.holdings {
			lock := locks[addr]
			if lock == nil {
				continue
			}
			waitsForIt := waits[i] != nil && waits[i].Resource == lock
			if handOvers.mayHaveLeft(own, addr, waitsForIt && lock.Kind == model.RWLock) {
				h.takes = 0
			}
			if holder, ok := hs.suspect(t, h, lock, waitsForIt); ok {
				suspects[lock] = append(suspects[lock], holder)
			}
		}
	}
	for lock, holders := range suspects {
		if lock.Needs = needsOf(lock, holders); lock.Kind == model.RWLock && len(holders) > 1 {
			lock.HandOvers = hs.progressOf(holders)
		}
	}
}

// progressOf returns a number that stays the same from look to look only while one of some readers has not run.
// Readers that overlap can be found holding the lock in every look, although each lets go of it all the time.
func (hs *Holders) progressOf(readers []model.Holder) uint64 {
	threads := list.Map(readers, func(h model.Holder) *snapshot.Thread { return hs.Thread(h.TID) })
	return slices.MaxFunc(threads, func(a, b *snapshot.Thread) int { return cmp.Compare(a.Asleep, b.Asleep) }).Switches
}

// suspect returns a thread as a holder, which is vague unless the code leaves no doubt.
func (hs *Holders) suspect(t *snapshot.Thread, h holding, lock *mutexstate.Resource, waitsForIt bool) (holder model.Holder, ok bool) {
	holder = model.Holder{PID: hs.PID, TID: t.TID, Evidence: model.Inferred}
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
func needsOf(lock *mutexstate.Resource, suspects []model.Holder) (needs []model.Need) {
	sure := slices.DeleteFunc(slices.Clone(suspects), func(h model.Holder) bool { return h.Vague })
	switch {
	case len(sure) == 0:
		return lock.Needs
	case lock.Kind == model.RWLock: // every reader has to leave, so one that cannot is enough
		for _, reader := range sure {
			needs = append(needs, mutexstate.HeldBy(reader)...)
		}
		return needs
	default: // only one can be right, so any that can proceed clears the wait
		return []model.Need{{Holders: suspects}}
	}
}
