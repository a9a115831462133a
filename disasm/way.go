package disasm

import (
	"cmp"
	"slices"
)

// These bound the tracing of one function.
const (
	largestTraced  = 30_000 // instructions
	mostWays       = 12     // into one block
	mostTraced     = 10     // locks on one way
	mostWrappers   = 8
	mostPassed     = 4
	visitsPerBlock = 16
	mostVisits     = 30_000
)

// way is all the paths to a point on which the same locks are held.
type way struct {
	state
	// These are shared with other ways, and so are never changed in place.
	locks  []Hold
	passed []Value
	// compared is the operands of the latest comparison, or spoiled.
	compared [2]Value
	// mentioned is the latest addresses that the code has named, the newest first.
	mentioned [8]uint64
	turn      uint64
	// retested is what that branch tests, if it may have decided to take a lock too.
	retested *term
	// flag is the first global flag that it has tested under a lock without knowing it.
	flag *term
}

// fork copies a way. The two share their cells until one changes them.
func (a *arena) fork(w *way) *way {
	other := &a.ways.take(1)[0]
	w.sharesWithOthers, w.room = true, &a.cells
	*other = *w
	return other
}

func (w *way) holdsAsDoes(other *way) bool {
	return slices.EqualFunc(w.locks, other.locks, func(a, b Hold) bool {
		return a.Lock == b.Lock && a.Action == b.Action && a.chancy == b.chancy && a.isInherited() == b.isInherited()
	})
}

func (w *way) offer(i int) {
	w.locks = slices.Clone(w.locks)
	w.locks[i].offered = true
}

// decide is decide for one who also knows that no lock lies in an object at 0.
func (w *way) decide(facts []Value, condition Value) (holds, known bool) {
	core, negated := positive(condition)
	if core.term != nil && slices.ContainsFunc(w.locks, func(h Hold) bool {
		return h.Lock.term == core.term && h.Lock.offset >= core.offset && h.Lock.offset < smallestAddress<<8
	}) {
		return !negated, true
	}
	return decide(facts, condition)
}

func sameWays(first, second []*way) bool {
	return slices.EqualFunc(first, second, func(a, b *way) bool {
		return a == b || a.holdsAsDoes(b) && a.equals(&b.state) && a.compared == b.compared && slices.Equal(a.passed, b.passed)
	})
}

// walk is the tracing of one function.
type walk struct {
	*Function
	*worker
	trace  *Trace
	level  int
	blocks []*block
	flows  []blockFlow // by the order of the blocks
	// tables has the cases of each indirect jump, and grown is set if some are not yet in the graph.
	tables map[uint64][]uint64
	grown  bool
	// tested has what was tested while no lock was held.
	tested map[*term]bool
	now    *blockFlow
}

// blockFlow is what passes through a block.
type blockFlow struct {
	entered, in []*way
	out         [][]*way
	exits       []*way
	sites       []*Site
	changes     []change
	unsure      []Value
	lost        bool
	// isStale is set if a loop has brought something new since it was followed.
	isStale bool
	// isAgain is set if it has been followed before.
	isAgain bool
}

// change is the taking or the release of a lock by one call on one way.
type change struct {
	pc   uint64
	lock Value
	// undoes is the call whose work it reverses, or 0.
	undoes   uint64
	releases bool
}

func (k *worker) follow(entry uint64) *Trace {
	own := *k.tracer.analyzer
	own.Code = k.code
	trace := &Trace{Entry: entry, Failed: true, isSmall: k.target(entry).IsSmall, function: &Function{Analyzer: &own, entry: entry, traces: true}}
	w := &walk{Function: trace.function, worker: k, trace: trace, level: k.target(entry).Level, tables: map[uint64][]uint64{}, tested: map[*term]bool{}}
	// A jump table is found by following the code, and its cases may have more.
	const deepestSwitch = 6
	k.slots.reset()
	own.terms.room = &k.slots
	for range deepestSwitch {
		w.grown = false
		w.reset()
		if w.blocks = w.graphWith(&k.arena, entry, w.tables, func(in *instruction) bool { return k.returnsFrom(in, 0) }); w.blocks == nil || !w.solveWays() {
			own.terms = terms{}
			return trace
		}
		if !w.grown {
			break
		}
	}
	trace.Failed, trace.Partial = false, trace.Partial || w.grown
	w.conclude()
	return trace
}

// solveWays is solve for ways.
func (w *walk) solveWays() bool {
	w.flows = w.arena.flows.zeros(len(w.blocks))
	start := &way{state: *w.entryState(), compared: [2]Value{spoiled, spoiled}}
	w.flows[0].in, w.blocks[0].dirty = []*way{start}, true
	allowed := min(visitsPerBlock*(len(w.blocks)+mostWays), mostVisits)
	// A loop is gone through to its end before it starts again, however many ways lead back.
	again, end := len(w.blocks), -1
	for i := 0; i < len(w.blocks) || again < i; i++ {
		if again < i && end < i {
			i, again, end = again, len(w.blocks), -1
		}
		b, flow := w.blocks[i], &w.flows[i]
		if !b.dirty {
			continue
		}
		if b.dirty = false; i > 0 && !w.enterWays(b) {
			continue
		}
		if allowed -= len(flow.in); allowed < 0 {
			return false
		}
		before, out := flow.out, w.outLists.zeros(len(b.next))
		*flow = blockFlow{entered: flow.entered, in: flow.in, out: out, isAgain: before != nil}
		w.now = flow
		w.run(b, flow.in)
		for n, next := range b.next {
			switch {
			case next == nil:
			case next.order > b.order:
				next.dirty = next.dirty || before == nil || next.continues() || !sameWays(before[n], out[n])
			default:
				head := &w.flows[next.order]
				if in := w.merge(next.start, head.in, out[n], true); !sameWays(in, head.in) {
					head.in, head.isStale, next.dirty, again = in, true, true, min(again, next.order)
					for _, e := range next.previous {
						end = max(end, e.from.order)
					}
				}
			}
		}
	}
	return true
}

// continues reports whether a block is reached from one place only. It then takes the ways over, where any other needs them for comparison.
func (b *block) continues() bool { return len(b.previous) == 1 && b.order > 0 }

// enterWays gathers what the earlier blocks bring, and reports whether the block has to be followed.
func (w *walk) enterWays(b *block) bool {
	flow := &w.flows[b.order]
	var entered []*way
	for _, e := range b.previous {
		if out := w.flows[e.from.order].out; e.from.order < b.order && out != nil {
			entered = w.merge(b.start, entered, out[e.n], false)
		}
	}
	if b.continues() {
		flow.in = entered
		return true
	}
	if sameWays(entered, flow.entered) {
		return flow.out == nil || flow.isStale
	}
	before := flow.in
	flow.entered, flow.in = entered, entered
	// A loop keeps what it has brought back. To start afresh would take a time that doubles with each level of nesting.
	if slices.ContainsFunc(b.previous, func(e edge) bool { return e.from.order >= b.order }) {
		flow.in = w.merge(b.start, before, entered, false)
	}
	return flow.out == nil || flow.isStale || !sameWays(before, flow.in)
}

// merge adds some ways to others, and joins those that hold the same.
func (w *walk) merge(at uint64, ways, more []*way, loops bool) []*way {
	if len(ways) == 0 && len(more) <= 1 {
		return more
	}
	ways = w.lists.copy(ways, len(more))
	for _, added := range more {
		i := slices.IndexFunc(ways, added.holdsAsDoes)
		if i < 0 {
			if len(ways) < mostWays {
				ways = append(ways, added)
			} else {
				w.trace.Partial = true
			}
			continue
		}
		both := w.fork(ways[i])
		if both.registers[flags] != added.registers[flags] {
			both.registers[flags] = spoiled // which spares naming what is hardly ever read
		}
		w.joinInto(at, &both.state, &ways[i].state, &added.state)
		both.facts = w.without(both.facts, func(v Value) bool { return !slices.Contains(added.facts, v) })
		if loops {
			w.noteStrides(&ways[i].state, &added.state, &both.state)
			// The loop may be waiting for another thread to change them.
			both.forgetAll(func(c *cell) bool { return c.value.isSmall() && !w.onStack(&both.state, c.address) })
		}
		for j, h := range added.locks {
			if h.offered && !both.locks[j].offered {
				both.offer(j)
			}
		}
		if both.compared != added.compared {
			both.compared[0] = spoiled
		}
		both.passed = w.without(both.passed, func(v Value) bool { return !slices.Contains(added.passed, v) })
		ways[i] = both
	}
	return ways
}

// noteStrides remembers where the pointers start that a loop moves along an array.
func (w *walk) noteStrides(before, after, both *state) {
	for i, first := range before.registers {
		if next := after.registers[i]; next.term == first.term && next.offset != first.offset && !first.isSmall() && !first.is(merged) && both.registers[i].is(merged) {
			if w.trace.strides == nil {
				w.trace.strides = map[*term]Value{}
			}
			w.trace.strides[both.registers[i].term] = first
		}
	}
}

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

// applyOn is apply, which here has nothing to learn from atomic instructions.
func (w *walk) applyOn(on *way, e *effect, pc uint64, n int) {
	if e.register == flags {
		on.compared[0] = spoiled
	}
	switch {
	case e.action == clobber && e.register == segment:
		on.set(segment, constant(threadLocal))
	case e.action == clobber:
		on.set(e.register, spoiled) // it gets a name if it is read
	case e.action.isAtomic():
		w.overwrite(&on.state, w.operand(&on.state, *e), e.size)
		on.set(e.register, spoiled)
		on.set(flags, spoiled)
		on.compared[0], w.trace.writes = spoiled, true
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

func (w *way) mention(v Value) {
	if addr, ok := v.Constant(); ok && !v.isSmall() && addr != w.mentioned[0] {
		copy(w.mentioned[1:], w.mentioned[:])
		w.mentioned[0] = addr
	}
}

// storeOn remembers the function's variables, what it puts in its arguments' objects, and the flags that it sets.
func (w *walk) storeOn(on *way, c cell, pc uint64) {
	if c.value.is(onEntry) && w.onStack(&on.state, c.address) && slices.Contains(w.arch.CalleeSaved, int(c.value.term.n)) {
		return // it is only kept for the caller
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
		w.record(on, &Site{PC: pc, Action: Action{Operation: Starts, Sort: Thread}, Object: c.address, Other: c.value})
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
	last, taken := b.last(), spoiled
	switch {
	case last.condition == ifNonzero:
		taken = w.read(&on.state, last.test, last.pc)
	case last.condition == ifZero:
		taken = w.equal(w.read(&on.state, last.test, last.pc), Value{})
	case last.relation != 0 && on.compared[0] != spoiled:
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
		on.turn, on.retested = last.pc, w.retested(on, taken)
	}
	other := w.fork(on)
	if taken != spoiled {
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
	if subject == on.retested || w.tested[subject] && condition != spoiled && !slices.ContainsFunc(on.facts, isAbout) {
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

// conclude makes the trace out of what has passed through the blocks.
func (w *walk) conclude() {
	t := w.trace
	var changes []change
	w.markCertain()
	for i := range w.flows {
		flow := &w.flows[i]
		t.Sites, t.unsure, changes = append(t.Sites, flow.sites...), append(t.unsure, flow.unsure...), append(changes, flow.changes...)
		t.Partial = t.Partial || flow.lost
	}
	// No correct call both undoes an earlier one and, on another way, does not. One of those ways cannot be taken.
	undone, released, kinds := map[uint64]bool{}, map[Value]bool{}, map[change]bool{}
	for _, c := range changes {
		undone[c.undoes] = true
		released[c.lock] = released[c.lock] || c.releases && c.undoes != 0
		kinds[change{c.pc, c.lock, min(c.undoes, 1), c.releases}] = true
	}
	for _, c := range changes {
		if c.undoes == 0 && kinds[change{c.pc, c.lock, 1, c.releases}] && !slices.Contains(t.unsure, c.lock) {
			t.unsure = append(t.unsure, c.lock)
		}
	}
	for _, c := range changes {
		if c.releases && c.undoes == 0 && !t.IsPrivate(c.lock) && !slices.Contains(t.Lent, c.lock) {
			t.Lent = append(t.Lent, c.lock)
		}
	}
	// A function that takes a lock in many places, and returns now with it and now without, keeps count in ways that are not understood.
	const juggling = 3
	takers, isJuggled := map[Value][]uint64{}, map[Value]bool{}
	for _, c := range changes {
		if !c.releases && !slices.Contains(takers[c.lock], c.pc) {
			takers[c.lock] = append(takers[c.lock], c.pc)
		}
	}
	for i := range w.flows {
		for _, on := range w.flows[i].exits {
			for _, h := range on.locks {
				if released[h.Lock] && len(takers[h.Lock]) >= juggling && !isJuggled[h.Lock] {
					isJuggled[h.Lock], t.unsure = true, append(t.unsure, h.Lock)
				}
			}
		}
	}
	isLeaked := func(h Hold) bool { return h.isInherited() && !undone[h.PC] }
	keepStates(t.Sites)
	t.byCallee = slices.Clone(t.Sites)
	slices.SortStableFunc(t.byCallee, func(a, b *Site) int { return cmp.Compare(a.Callee, b.Callee) })
	for _, s := range t.Sites {
		s.Holds, s.Passed = slices.Clone(s.Holds), slices.Clone(s.Passed)
		for i := range s.Holds {
			h := &s.Holds[i]
			h.Doubtful = isLeaked(*h) || h.offered || isJuggled[h.Lock] || h.chancy && !undone[h.PC] || slices.Contains(t.unsure, h.Lock) && !t.alwaysHolds(s.PC, h.Lock)
		}
	}
	var exits []*way
	for i := range w.flows {
		for _, on := range w.flows[i].exits {
			on.turn = cmp.Or(on.turn, w.blocks[i].last().pc)
			for _, h := range on.locks {
				if h.Doubtful = slices.Contains(t.unsure, h.Lock); h.IsDropped() && !slices.Contains(t.Dropped, h) {
					t.Dropped = append(t.Dropped, h)
				}
			}
			on.locks = slices.DeleteFunc(slices.Clone(on.locks), func(h Hold) bool {
				isLocal := h.Lock.is(onEntry) && t.IsPrivate(h.Lock)
				if site := t.SiteAt(h.PC); (on.retested != nil || on.flag != nil && w.tested[on.flag]) && released[h.Lock] && site != nil && !site.IsCertain {
					return true
				}
				return isLeaked(h) || h.offered || slices.Contains(t.unsure, h.Lock) || h.wrappers >= mostWrappers || isLocal || h.IsDropped() && t.IsPrivate(h.Lock)
			})
			exits = w.merge(0, exits, w.lists.append(nil, on), false)
		}
	}
	for _, on := range exits {
		for i := range on.locks {
			h := &on.locks[i]
			// What a large callee returns with, and nothing here ever releases, is rather that callee misread.
			h.Kept, h.Turn = !h.IsDropped() && released[h.Lock] && (undone[h.PC] || h.Callee == nil || h.Callee.isSmall), on.turn
		}
		exit := &Exit{Holds: on.locks, state: on.clone()}
		exit.state.facts = slices.Clone(on.facts)
		exit.state.cells = slices.DeleteFunc(exit.state.cells, func(c cell) bool { return w.onStack(&on.state, c.address) })
		t.Exits = append(t.Exits, exit)
		t.GivesThread = t.GivesThread || on.registers[0].is(started) || slices.ContainsFunc(exit.state.cells, func(c cell) bool { return c.value.is(started) && c.address.is(onEntry) })
	}
	t.unsure = slices.DeleteFunc(t.unsure, t.IsPrivate)
	w.keepUsedTerms()
	w.isConcluded = true
}

// keepStates moves the states of some sites out of the arena.
func keepStates(sites []*Site) {
	kept := make([]state, len(sites))
	var previous *state
	for i, s := range sites {
		if kept[i].registers, kept[i].facts = s.state.registers, slices.Clone(s.state.facts); i > 0 && s.state.sharesCells(previous) {
			kept[i].cells = kept[i-1].cells
		} else {
			kept[i].cells = slices.Clone(s.state.cells)
		}
		previous, s.state = s.state, &kept[i]
	}
}

// markCertain marks the sites in the blocks that every way to a return passes.
func (w *walk) markCertain() {
	const unreached = -1
	dominators, last := make([]int, len(w.blocks)), unreached
	meet := func(a, b int) int {
		for a != unreached && a != b {
			a, b = min(a, b), dominators[max(a, b)]
		}
		return b
	}
	for i, b := range w.blocks {
		dominator := unreached
		for _, e := range b.previous {
			if out := w.flows[e.from.order].out; e.from.order < i && out != nil && len(out[e.n]) > 0 {
				dominator = meet(dominator, e.from.order)
			}
		}
		if dominators[i] = max(dominator, 0); len(w.flows[i].exits) > 0 {
			last = meet(last, i)
		}
	}
	for i := max(last, 0); ; i = dominators[i] {
		for _, s := range w.flows[i].sites {
			s.IsCertain = true
		}
		if i == 0 {
			return
		}
	}
}

func (t *Trace) alwaysHolds(pc uint64, lock Value) bool {
	return !slices.ContainsFunc(t.Sites, func(s *Site) bool {
		return s.PC == pc && !slices.ContainsFunc(s.Holds, func(h Hold) bool { return h.Lock == lock && !h.IsDropped() })
	})
}

// keepUsedTerms lets go of the terms that no value that is lifted later could be compared with.
func (w *walk) keepUsedTerms() {
	kept := terms{}
	var keep func(v Value)
	keep = func(v Value) {
		if t := v.term; t != nil && t.origin != onEntry && t.origin != computed && t.origin != merged {
			if slot := kept.slot(t); *slot == nil {
				kept.put(slot, t)
				keep(t.left)
				keep(t.right)
			}
		}
	}
	for _, s := range w.trace.Sites {
		keep(s.Object)
		for _, h := range s.Holds {
			keep(h.Lock)
		}
		for _, fact := range s.state.facts {
			keep(fact)
		}
		for _, register := range w.arguments {
			keep(s.state.get(register))
		}
	}
	w.terms = kept
}
