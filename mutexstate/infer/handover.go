package infer

import (
	"slices"

	"lockspy/disasm"
)

// A thread that has taken a lock, and has no release of it ahead, has either leaked it or left the release to other
// code. This file looks for signs of the latter, for then the thread may have ceased to be the holder long ago.

// taking is where a thread's code has taken a lock: the place of the activation, and its name for the lock.
type taking struct {
	activation int
	lock       disasm.Value
}

// willRelease reports whether one of a thread's frames has a release of a lock ahead. In the frame
// that took the lock, one that cannot be told from it counts too.
func (c *threadLocks) willRelease(lock uint64) bool {
	h := c.holdings[lock]
	for i, a := range c.activations {
		isTaker := h.takes > 0 && i == h.latest.activation
		for _, r := range a.ReleasesAhead(i < h.latest.activation) {
			if addr, ok := a.evaluate(r.Lock); addr == lock && ok || isTaker && r.Unlocks && (!ok || r.Lock == disasm.Value{}) {
				return true
			}
		}
	}
	return false
}

// hasDelegated reports whether a thread has made a callback, or has woken another thread, since a taking.
func (c *threadLocks) hasDelegated(t taking) bool {
	taker := c.activations[t.activation]
	return !taker.InLibc() && (taker.MayHaveHandedOver(t.lock) || slices.ContainsFunc(c.activations[t.activation+1:], func(a *activation) bool {
		return !a.InLibc() && a.MayHaveHandedOver(disasm.Value{})
	}))
}

// handOvers tells which takers may have left a lock to other code. It remembers who releases what.
type handOvers struct {
	threads     []*threadLocks
	hasReleaser map[uint64]bool
}

// mayHaveLeft reports whether a thread has no release of a lock ahead, and there is a sign that other code makes it.
func (ho *handOvers) mayHaveLeft(taker *threadLocks, lock uint64, upgrades bool) bool {
	h := taker.holdings[lock]
	if h.takes == 0 || h.awaited || taker.willRelease(lock) {
		return false
	}
	// Code that tries to upgrade a read lock often has one release for the two takings.
	return !upgrades && taker.hasDelegated(h.latest) || ho.isReleasedForOthers(lock)
}

// isReleasedForOthers reports whether some thread has the release of a lock ahead that it has not taken.
func (ho *handOvers) isReleasedForOthers(lock uint64) bool {
	is, known := ho.hasReleaser[lock]
	if !known {
		is = slices.ContainsFunc(ho.threads, func(c *threadLocks) bool { return !c.holdings[lock].possible && c.willRelease(lock) })
		ho.hasReleaser[lock] = is
	}
	return is
}
