package code

import (
	"slices"

	"lockspy/disasm"
	"lockspy/runtimes/golang/image"
)

// LockState is what a frame has done, and will do, to one lock that its function names.
type LockState struct {
	Lock   disasm.Value
	Shared bool
	// Taking is set if its present call takes the lock. That call is left out of what follows.
	Taking bool
	// Taken is set if every way here has taken it, and Released if some way has released it since.
	// Dropped is set if that was a caller's hold, for the function had not taken it itself.
	Taken, Released, Dropped bool
	// MayRelease is set if some way on releases it before taking it, and WillRelease if every way does.
	MayRelease, WillRelease bool
}

// LockStates returns those of a frame at pc.
func (r *Reader) LockStates(f *image.Func, pc uint64) (lockStates []LockState) {
	if known, ok := r.lockStates[pc]; ok {
		return known
	}
	all, seen := r.operationsOf(f, locking, lockDepth), map[LockState]bool{}
	for _, o := range all {
		s := LockState{Lock: o.object, Shared: o.Action&(RLock|RUnlock) != 0}
		if seen[s] || o.Action == tryLock {
			continue
		}
		seen[s] = true
		if s = r.lockState(r.analyzer.Function(f.Entry), all, pc, s); s.Taken || s.Released || s.MayRelease {
			lockStates = append(lockStates, s)
		}
	}
	r.lockStates[pc] = lockStates
	return lockStates
}

func (r *Reader) lockState(body *disasm.Function, all []operation, here uint64, s LockState) LockState {
	take, release := Lock, Unlock
	if s.Shared {
		take, release = RLock, RUnlock
	}
	// walk returns the actions that the ways from an instruction meet first, and the releases among them.
	walk := func(operations []operation, from uint64, back bool, wanted Action) (met Action, releases []uint64, escapes bool) {
		escapes = body.Walk(from, back, func(pc uint64) bool {
			actions := actionsAt(operations, pc, s.Lock) & wanted
			if met |= actions; actions&release != 0 {
				releases = append(releases, pc)
			}
			return actions != 0
		})
		return met, releases, escapes
	}
	// What has been tried and given back has changed nothing.
	past := slices.DeleteFunc(slices.Clone(all), func(o operation) bool {
		if o.Action != release || o.object != s.Lock {
			return false
		}
		met, _, escapes := walk(all, o.pc, true, take|tryLock)
		return met == tryLock && !escapes
	})
	if i := slices.IndexFunc(all, func(o operation) bool { return r.isCallAt(o.pc, here) && o.object == s.Lock && o.Action == take }); i >= 0 {
		s.Taking, past = true, slices.DeleteFunc(past, func(o operation) bool { return o.call == all[i].call })
	}
	met, releases, escapes := walk(past, here, true, take|release)
	s.Taken, s.Released = met == take && !escapes, met&release != 0
	s.Dropped = slices.ContainsFunc(releases, func(pc uint64) bool {
		_, _, fromEntry := walk(all, pc, true, take)
		return fromEntry
	})
	met, _, escapes = walk(all, here, false, take|tryLock|release)
	s.MayRelease, s.WillRelease = met&release != 0, met == release && !escapes && !s.Taking
	return s
}
