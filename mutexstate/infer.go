package mutexstate

import (
	"slices"

	"lockspy/internal/parallel"
	"lockspy/snapshot"
)

// inferHolders names the possible holders of the locks that record none.
//
// A holder usually keeps the lock's address, to unlock it. But so do threads that hold nothing,
// and some holders keep nothing. So it takes strong signs to blame a blocked thread, while
// weaker ones in a thread that can proceed are enough to clear the wait.
func (d *Decoder) inferHolders(waits []*Wait) {
	var locks []*Resource
	listed := map[*Resource]bool{}
	for _, wait := range waits {
		if wait != nil && wait.Ownerless && !listed[wait.Resource] {
			listed[wait.Resource] = true
			locks = append(locks, wait.Resource)
		}
	}
	if len(locks) == 0 {
		return
	}
	addresses := make([]uint64, len(locks))
	for i, lock := range locks {
		addresses[i] = lock.Address
	}
	slices.Sort(addresses)
	found := make([]map[uint64]signs, len(waits))
	parallel.For(len(waits), 16, func(i int) { found[i] = d.signsOfHolding(d.Threads[i], waits[i], addresses) })

	suspects := map[uint64][]suspect{}
	unread := d.Incomplete
	for i, t := range d.Threads {
		unread = unread || t.Regs.PC == 0
		for addr, signs := range found[i] {
			suspects[addr] = append(suspects[addr], suspect{t, waits[i], signs})
		}
	}
	for _, lock := range locks {
		need, weak := d.weigh(suspects[lock.Address])
		for i := 0; weak && !need.Open && i < len(waits); i++ {
			need.Open = !waits[i].IsEndless() && d.Stack(d.Threads[i]).Gap != "" // its signs may lie beyond
		}
		if len(need.Holders) > 0 {
			need.Open = need.Open || unread // a thread whose registers are unknown may hold it
			lock.Needs = []Need{need}
		}
	}
}

// suspect is a thread with some sign of holding a lock.
type suspect struct {
	thread *snapshot.Thread
	wait   *Wait
	signs  signs
}

// weigh turns the suspects into a need that any of them can meet.
//
// A thread that waits for another lock is blamed on good signs. One that joins or idles has often
// merely handed the lock to the others, so it is blamed only if nobody else is. The case is then
// weak, and the faintest sign in a thread that can proceed clears the wait.
func (d *Decoder) weigh(suspects []suspect) (need Need, weak bool) {
	isBlamed := func(s suspect) bool {
		return s.wait.IsEndless() && s.wait.Kind.IsLock() && s.signs&(keepsAddress|isBetweenUses|reenters) != 0
	}
	anyBlamed := slices.ContainsFunc(suspects, isBlamed)
	need.Anyone = true // until there is someone to name
	for _, s := range suspects {
		var named bool
		switch {
		case isBlamed(s):
			named = true
		case anyBlamed && s.signs&(keepsAddress|namesAround) == 0:
			continue
		case s.wait.IsEndless():
			named = !anyBlamed && s.signs&keepsAddress != 0
			weak = weak || named
		default:
			named = s.signs&(keepsAddress|namesAround) != 0
		}
		need.Anyone = need.Anyone && !named
		need.Holders = append(need.Holders, Holder{PID: d.PID, TID: s.thread.TID, Vague: !named, Inferred: true, Source: s.signs.String()})
	}
	return need, weak
}
