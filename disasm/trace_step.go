package disasm

import (
	"slices"
)

// This file takes ways through the instructions of one block.

// run takes some ways through a block.
func (w *walk) run(b *block, ways []*way) {
	if !b.continues() {
		ways = w.lists.copy(ways, 0)
		for i, on := range ways {
			ways[i] = w.fork(on)
		}
	}
	for i := range b.instructions {
		in := &b.instructions[i]
		for _, on := range ways {
			for n := range in.effects {
				w.applyOn(on, &in.effects[n], in.pc, n)
			}
			if in.flow == flowNext {
				on.registers[temporary] = Value{}
			}
		}
		if in.flow != flowCall {
			continue
		}
		after := w.lists.copy(nil, len(ways))
		for _, on := range ways {
			after = append(after, w.callOn(on, in)...)
		}
		if ways = after; len(ways) > 1 {
			ways = w.merge(in.pc+in.size-1, nil, after, false)
		}
	}
	for _, on := range ways {
		w.leave(b, on)
	}
}

// threadLocal stands for the start of thread-local storage, so that two tests of a variable there agree.
const threadLocal = 1 << 62

// applyOn carries out an effect on a way. Atomic instructions only overwrite memory here, since locks are known by their calls.
func (w *walk) applyOn(on *way, e *effect, pc uint64, n int) {
	if e.register == flags {
		on.compared[0] = clobbered
	}
	switch {
	case e.action == clobber && e.register == segment:
		on.set(segment, constant(threadLocal))
	case e.action == clobber:
		on.set(e.register, clobbered) // it gets a name if it is read
	case e.isAtomic():
		w.overwrite(&on.state, w.operand(&on.state, *e), e.size)
		on.set(e.register, clobbered)
		on.set(flags, clobbered)
		on.compared[0], w.trace.writes = clobbered, true
	case e.action == store:
		w.read(&on.state, e.base, pc)
		w.read(&on.state, e.index, pc)
		w.storeOn(on, cell{w.operand(&on.state, *e), w.read(&on.state, e.register, pc), e.size}, pc)
	case e.action == isEqual && e.register == flags:
		w.read(&on.state, e.base, pc)
		w.read(&on.state, e.index, pc)
		on.compared = [2]Value{w.read(&on.state, e.source, pc), w.operand(&on.state, *e)}
		on.set(flags, w.equal(on.compared[0], on.compared[1]))
	default:
		w.apply(&on.state, *e, pc, n)
		on.mention(on.get(e.register))
	}
}

// storeOn remembers the function's variables, what it puts in its arguments' objects, and the flags that it sets.
func (w *walk) storeOn(on *way, c cell, pc uint64) {
	if c.value.is(onEntry) && w.onStack(&on.state, c.address) && slices.Contains(w.arch.CalleeSaved, int(c.value.term.n)) {
		return // it is only kept for the caller
	}
	if flag, isGlobal := c.address.Constant(); isGlobal && len(on.locks) > 0 && c.value != (Value{}) && !c.value.is(loaded) && !slices.Contains(w.trace.SetsOnce, flag) &&
		slices.ContainsFunc(on.facts, func(fact Value) bool { return slices.Contains(fact.ZeroGlobals(), flag) }) {
		w.trace.SetsOnce = append(w.trace.SetsOnce, flag)
	}
	isCounter := c.value.is(loaded) && c.value.term.left == c.address
	isLocal := w.onStack(&on.state, c.address)
	w.trace.writes = w.trace.writes || !isLocal
	if c.size <= 8 && (isLocal || isCounter || c.address.is(onEntry) || c.address.term == nil || c.value.term == nil && (c.size < 8 || c.value.offset == 0) || c.value.is(started)) {
		on.forget(c.address, c.size)
		on.remember(c)
	} else {
		w.overwrite(&on.state, c.address, c.size)
	}
	if c.value.is(started) && !isLocal {
		w.record(on, &Site{PC: pc, Action: Action{Operation: Starts, Sort: Thread}, Object: c.address, Other: c.value, KeepsID: true})
	}
}

func (w *walk) overwrite(s *state, address Value, size uint8) {
	if s.forget(address, size); !w.onStack(s, address) {
		s.facts = w.unlearn(s.facts, func(t *term) bool { return t.origin == loaded && t.left == address })
	}
}

// leave sends a way on from the end of a block.
func (w *walk) leave(b *block, on *way) {
	last := b.last()
	switch {
	case last.flow == flowReturn:
		w.now.exits = append(w.now.exits, on)
	case last.flow == flowBranch:
		w.branch(b, on)
	case last.flow == flowLost && last.slot == 0:
		w.jump(b, on)
	case len(b.next) > 0:
		w.send(b, 0, on)
	}
}

func (w *walk) send(b *block, n int, on *way) {
	if b.next[n] != nil {
		w.now.out[n] = w.lists.append(w.now.out[n], on)
	} else {
		w.now.exits = append(w.now.exits, w.callOn(on, b.last())...)
	}
}

func (w *walk) branch(b *block, on *way) {
	last, taken := b.last(), clobbered
	switch {
	case last.condition == ifNonzero:
		taken = w.read(&on.state, last.test, last.pc)
	case last.condition == ifZero:
		taken = w.equal(w.read(&on.state, last.test, last.pc), Value{})
	case last.relation != 0 && on.compared[0] != clobbered:
		taken = w.ordered(last.relation, on.compared[0], on.compared[1])
	}
	if holds, known := on.decide(on.facts, taken); known {
		if holds {
			w.send(b, 0, on)
		} else {
			w.send(b, 1, on)
		}
		return
	}
	if !slices.ContainsFunc(b.next, (*block).isDeadEnd) {
		on.lastBranch, on.retested = last.pc, w.retested(on, taken)
	}
	other := w.fork(on)
	if taken != clobbered {
		other.facts, on.facts = w.learn(on.facts, taken), w.learn(on.facts, w.opposite(taken))
	}
	w.send(b, 0, other)
	w.send(b, 1, on)
}

// retested returns what a condition is on, if that was tested before any lock was taken and the way has kept
// no fact of it. That is what becomes of "a || b" where its two ways meet.
func (w *walk) retested(on *way, condition Value) *term {
	for condition.term != nil && condition.term.origin >= equality {
		condition = condition.term.left
	}
	subject := condition.term
	if len(on.locks) == 0 {
		w.tested[subject], on.flag = true, nil
		return nil
	}
	isAbout := func(fact Value) bool { return fact.has(func(t *term) bool { return t == subject }) }
	if on.flag == nil && condition.is(loaded) && subject.n == 1 && subject.left.term == nil && !slices.ContainsFunc(on.facts, isAbout) {
		on.flag = subject
	}
	if subject == on.retested || w.tested[subject] && condition != clobbered && !slices.ContainsFunc(on.facts, isAbout) {
		return subject
	}
	return nil
}

func (b *block) isDeadEnd() bool { return b != nil && len(b.next) == 0 && b.last().flow != flowReturn }

// record keeps a site, with what is known there.
func (w *walk) record(on *way, s *Site) {
	s.Trace, s.Holds, s.Passed, s.state = w.trace, on.locks, on.passed, &w.fork(on).state
	w.now.sites = append(w.now.sites, s)
}
