package disasm

import "lockspy/snapshot"

// isLockedState reports whether a constant could mark a lock as held. The top two bits are for marking waiters.
func (v Value) isLockedState() bool { return v.term == nil && 0 < v.offset && v.offset < 1<<30 }

// atomic reads an atomic action as one on a lock word. If it compares and then writes a constant, or adds one
// reader, it takes the lock. Any other may release it. It returns what the action leaves in its register.
func (f *Function) atomic(s *state, e effect, pc uint64) Value {
	address, written, result := f.operand(s, e), s.get(e.source), f.unknown(pc, none)
	s.forget(address, e.size)
	takes, surely, failure := false, e.action != compareAndSwap, result
	sets := written.isLockedState() && (e.action == swap || e.action == compareAndSwap && s.get(e.register) == Value{})
	switch e.action {
	case compareAndSwap:
		expected := s.get(e.register)
		takes = written == expected.Plus(1) || written.isLockedState()
		surely = written == Value{} && expected.isLockedState() // if it fails, a call finishes the release
		succeeded := f.equal(result, expected)
		s.set(flags, succeeded)
		failure = f.equal(succeeded, Value{})
	case swap:
		takes = e.size == 1 && written == constant(1) // a test-and-set
	case storeExclusive:
		takes = written.isLockedState() || written.is(loaded) && written.term.left == address && written.offset == 1
	default:
	}
	// Rust unlocks so. A 64-bit word is a reference count, and a global's address always tells what it was.
	lowers := e.action == fetchAdd && e.source != none && (written.term != nil || written.offset < 0)
	unlocks := e.size == 4 && address.term != nil && (lowers || e.action == swap && written == Value{})
	if takes {
		s.take(address, false, attempt{failure: failure})
	} else {
		s.release(address, surely, unlocks)
	}
	f.note(pc, event{lock: address, takes: takes, surely: surely, atomic: e.action, written: written, sets: takes && sets, unlocks: unlocks})
	return result
}

// outlinedAtomic recognises the likes of __aarch64_cas4_acq: a test for the processor's features, the instruction, and a return.
func (a *Analyzer) outlinedAtomic(entry uint64) []effect {
	if a.arch != snapshot.ARM64 {
		return nil
	}
	for _, pc := range []uint64{entry + 12, entry + 16} { // it may begin with a landing pad
		in := a.decode(pc)
		if len(in.effects) == 1 && in.effects[0].action.isAtomic() && a.decode(pc-4).flow == flowBranch && a.decode(pc+4).flow == flowReturn {
			return in.effects
		}
	}
	return nil
}

// exchange applies a call of a function that compares and swaps, and returns a Result: 0 for success.
func (f *Function) exchange(s *state, pc uint64) (failure Value) {
	word, expected, written := f.arguments[0], f.arguments[1], f.arguments[2]
	f.atomic(s, effect{action: compareAndSwap, size: 4, register: expected, base: word, index: none, source: written}, pc)
	return f.equal(s.get(flags), Value{})
}
