package disasm

import "slices"

// This file applies the trace of a callee to a way of its caller.

// outcome is a way out of a callee, with what the caller knows after it, and the place of a lock of the caller's that it releases, or -1.
type outcome struct {
	*Exit
	facts    []Value
	releases int
}

// outcomes returns the exits of a callee that the caller's facts allow.
func (w *walk) outcomes(on *way, callee *Trace, pc uint64) (possible []outcome) {
	if len(callee.Exits) == 1 {
		return []outcome{{callee.Exits[0], on.facts, -1}}
	}
exits:
	for _, exit := range callee.Exits {
		o, isSure := outcome{exit, on.facts, -1}, len(exit.state.facts) > 0
		for _, fact := range exit.state.facts {
			fact = w.inCaller(&on.state, fact, pc)
			if holds, known := on.decide(o.facts, fact); known && !holds {
				continue exits
			} else if !known {
				o.facts, isSure = w.learn(o.facts, fact), false
			}
		}
		for _, h := range exit.Holds {
			if h.IsDropped() {
				o.releases = max(o.releases, on.find(w.inCaller(&on.state, h.Lock, pc), false))
			}
		}
		// The ways on which a guard has nothing to release are joined, and so have lost their conditions.
		if isSure && o.releases >= 0 {
			return []outcome{o}
		}
		possible = append(possible, o)
	}
	return possible
}

// applyTrace does to a way what a callee does on each of its ways out that the caller's facts allow.
func (w *walk) applyTrace(on *way, callee *Trace, pc uint64) (ways []*way) {
	lift := func(v Value) Value { return w.inCaller(&on.state, v, pc) }
	outcomes := w.outcomes(on, callee, pc)
	for _, this := range outcomes {
		after, exit, possible := w.fork(on), this.Exit, true
		after.facts = this.facts
		for _, other := range outcomes {
			if other.releases >= 0 && this.releases < 0 {
				after.markMayBeReleased(other.releases)
			}
		}
		for _, lock := range callee.unsure {
			if i := after.find(lift(lock), false); i >= 0 {
				w.now.unsure = append(w.now.unsure, after.locks[i].Lock)
				after.remove(i)
			}
		}
		for i := range exit.Holds {
			inner := &exit.Holds[i]
			h := Hold{Lock: lift(inner.Lock), Action: inner.Action, PC: pc, Callee: callee, Inner: inner, wrappers: inner.wrappers + 1}
			lacksIt := func(o outcome) bool {
				return !slices.ContainsFunc(o.Holds, func(other Hold) bool { return other.Lock == inner.Lock })
			}
			if h.conditional = inner.conditional || !h.IsDropped() && slices.ContainsFunc(outcomes, lacksIt); h.conditional && h.Operation == Acquires {
				h.wrappers += 2 // so that it is passed up through fewer callers
			}
			if !callee.isSmall && (inner.conditional || h.IsDropped() && len(outcomes) > 1 && h.Lock.is(loaded)) {
				if h.wrappers += 3; h.conditional && h.wrappers >= mostWrappers {
					continue // after so many large callees it is too uncertain to be worth more ways
				}
			}
			if h.IsDropped() {
				w.releaseOn(after, h)
			} else {
				possible = possible && w.takeOn(after, h)
			}
		}
		if callee.writes {
			w.forgetGiven(after, func(c cell) bool { return c.value.isSmall() })
		}
		for _, c := range exit.state.cells {
			if !callee.IsPrivate(c.address) {
				value := w.withGivenFunction(&on.state, lift(c.value), w.tracer.image)
				after.mention(value)
				w.storeOn(after, cell{lift(c.address), value, c.size}, pc)
			}
		}
		w.returnFrom(after, w.withGivenFunction(&on.state, lift(exit.state.registers[0]), w.tracer.image))
		// gcc keeps values in the registers that it knows a callee to leave alone.
		for _, register := range w.scratch {
			if exit.state.registers[register].isEntry(register) {
				after.registers[register] = on.registers[register]
			}
		}
		if possible {
			ways = w.lists.append(ways, after)
		}
	}
	return ways
}
