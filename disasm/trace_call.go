package disasm

import "slices"

// mostExits bounds the ways out of a callee that its callers keep apart.
const mostExits = 6

// callOn applies a call to a way, and returns the ways in which it comes back.
func (w *walk) callOn(on *way, in *located) []*way {
	entry := in.target
	if pointer, ok := on.get(in.via).Constant(); entry == 0 && ok {
		entry = pointer
	}
	to := w.target(entry)
	if status, ok := on.get(w.arguments[0]).Constant(); w.ends(to, 0) || to.endsUnlessZero && ok && status != 0 {
		return nil
	}
	// In a loop, what was learned of this call's last result does not hold of the next.
	if w.now.isAgain {
		on.facts = w.unlearn(on.facts, func(t *term) bool { return t.at == in.pc && t.origin != merged })
	}
	if to.Operation != NoOperation {
		return w.operate(on, to.Action, in.pc)
	}
	if to.UsesThreads {
		for _, register := range w.arguments {
			w.read(&on.state, register, in.pc)
		}
		w.record(on, &Site{PC: in.pc, Callee: to.resolved})
	}
	var callee *Trace
	if to.Level < w.level && (to.IsSmall || to.UsesThreads && w.tracer.takesLocks(to.resolved)) {
		callee = w.tracer.Trace(to.resolved)
	}
	if callee != nil && !callee.Failed && len(callee.Exits) <= mostExits && (len(callee.Exits) > 0 || !callee.Partial) {
		return w.applyTrace(on, callee, in.pc)
	}
	w.forgetGiven(on, func(c cell) bool { return !c.value.is(started) && on.find(c.value, false) < 0 })
	// Code that is not at hand may release a lock that it is given, as a cleanup handler does. A bare pointer is rather that of the lock's object.
	if given := on.get(w.arguments[0]); to.Level == 0 && given.offset != 0 && on.find(given, false) >= 0 {
		on.markMayBeReleased(on.find(given, false))
	}
	w.returnFrom(on, clobbered)
	if callee != nil && !callee.Failed {
		w.doubtAll(on)
	}
	return w.lists.append(nil, on)
}

// forgetGiven forgets some of the variables whose addresses a callee is given.
func (w *walk) forgetGiven(on *way, forgets func(cell) bool) {
	w.trace.writes = true
	for _, register := range w.arguments {
		if given := on.get(register); w.onStack(&on.state, given) {
			if c := on.cell(given); c != nil && forgets(*c) {
				on.forget(given, c.size)
			}
		}
	}
}

func (w *walk) returnFrom(on *way, result Value) {
	for _, register := range w.scratch {
		on.registers[register] = clobbered
	}
	on.registers[0], on.registers[temporary], on.compared[0] = result, Value{}, clobbered
}

// operate applies a call of the thread library. One that has no reason to fail is taken to succeed.
func (w *walk) operate(on *way, action Action, pc uint64) []*way {
	argument := func(n int) Value { return w.read(&on.state, w.arguments[n], pc) }
	site := &Site{PC: pc, Action: action, Object: argument(0)}
	switch action.Operation {
	case Waits:
		if action.Sort == Condvar {
			if site.Other = argument(1); action.IsMethod {
				site.Other = w.load(&on.state, site.Other, 8, pc, 0)
			}
		}
	case Initialises:
		if site.Other = argument(1); action.Sort == Semaphore && site.Other == (Value{}) {
			site.Other = argument(2)
		}
	case Joins:
		if site.Other = site.Object; action.IsMethod {
			site.Other = w.load(&on.state, site.Object, 8, pc, 0)
		} else if address, ok := site.Other.Source(); ok {
			site.Object = address
		}
	case Starts:
		site.Other = w.startThread(on, action, argument(2), pc)
	default:
	}
	if (action.Operation != Unlocks || on.find(site.Object, false) < 0) && action.Operation != WaitsAWhile {
		w.record(on, site)
	}
	w.trace.writes = true
	ways, result := w.lists.append(nil, on), Value{}
	switch action.Operation {
	case Attempts:
		failed, failure := w.fork(on), w.unknown(pc, registers)
		failed.facts = w.learn(failed.facts, failure)
		w.returnFrom(failed, failure)
		if ways = append(ways, failed); on.find(site.Object, false) >= 0 {
			return ways[1:] // this is how code asserts that it holds a lock
		}
		fallthrough
	case Acquires:
		if !w.takeOn(on, Hold{Lock: site.Object, Action: action, PC: pc}) {
			return ways[1:]
		}
	case Unlocks:
		w.releaseOn(on, Hold{Lock: site.Object, Action: action, PC: pc})
	case Waits, WaitsAWhile:
		// Other threads have run meanwhile, so what was known of memory may no longer hold.
		on.facts = w.unlearn(on.facts, func(t *term) bool { return t.origin == loaded && len(on.locks) == 0 })
		if action.Operation == WaitsAWhile || action.Sort == Semaphore { // a signal can interrupt sem_wait
			result = clobbered
		}
	case Starts:
		w.overwrite(&on.state, site.Object, 8)
		on.remember(cell{site.Object, site.Other, 8})
		result = clobbered
	case Signals:
	default:
		result = clobbered
	}
	w.returnFrom(on, result)
	return ways
}

// takeOn takes a lock, and reports whether the way goes on. One that has come round to the same call has nothing new to show.
func (w *walk) takeOn(on *way, h Hold) bool {
	c := change{pc: h.PC, lock: h.Lock}
	if i := on.find(h.Lock, true); i >= 0 {
		c.undoes = on.locks[i].PC
		on.remove(i)
	} else if i := on.find(h.Lock, false); i >= 0 && h.isInherited() {
		return true
	} else if len(on.locks) == mostTraced || slices.ContainsFunc(on.locks, func(held Hold) bool { return held.PC == h.PC && held.Lock == h.Lock }) {
		return false
	} else {
		on.locks = append(slices.Clip(on.locks), h)
	}
	w.now.changes = append(w.now.changes, c)
	return true
}

func (w *walk) releaseOn(on *way, h Hold) {
	c := change{pc: h.PC, lock: h.Lock, releases: true}
	if i := on.find(h.Lock, false); i >= 0 {
		c.undoes = on.locks[i].PC
		on.release(i)
		// A way that has taken a lock twice may be one that cannot be taken.
		if other := on.find(h.Lock, false); other >= 0 {
			on.markMayBeReleased(other)
		}
		if len(on.passed) < mostPassed && !slices.Contains(on.passed, h.Lock) {
			on.passed = append(w.facts.copy(on.passed, 1), h.Lock)
		}
	} else if !w.releaseAlias(on, h.Lock) && on.find(h.Lock, true) < 0 && len(on.locks) < mostTraced {
		on.locks = append(slices.Clip(on.locks), h)
	}
	w.now.changes = append(w.now.changes, c)
}

// releaseAlias lets go of the latest lock that may be the given one by another name, and reports whether there was one.
func (w *walk) releaseAlias(on *way, lock Value) bool {
	for i, h := range slices.Backward(on.locks) {
		if !h.IsDropped() && h.Lock.mayAlias(lock) && (h.Lock.term != nil && lock.term != nil || h.Lock.isPrivate() || lock.isPrivate()) {
			w.now.unsure = append(w.now.unsure, h.Lock, lock)
			on.release(i)
			return true
		}
	}
	return false
}

func (w *walk) doubtAll(on *way) {
	for _, h := range on.locks {
		w.now.unsure = append(w.now.unsure, h.Lock)
	}
	on.locks = nil
}
