package disasm

import (
	"slices"
)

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
	// now is the flow of the block that is being followed, and order is its place.
	now   *blockFlow
	order int
}

// blockFlow is what passes through a block.
type blockFlow struct {
	entered, in []*way
	out         [][]*way
	exits       []*way
	sites       []*Site
	changes     []change
	unsure      []Value
	reads       []Value // as Function.reads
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

func (k *worker) follow(entry uint64, given Arguments) *Trace {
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
		if w.blocks = w.graphWith(&k.arena, entry, w.tables, func(in *instruction) bool { return k.returnsFrom(in, 0) }); w.blocks == nil || !w.solveWays(given) {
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

// solveWays follows the blocks until their ways no longer change, and reports whether that came about in time.
func (w *walk) solveWays(given Arguments) bool {
	w.flows = w.arena.flows.zeros(len(w.blocks))
	start := &way{state: *w.entryState(), compared: [2]Value{clobbered, clobbered}}
	for i, argument := range given {
		if argument.isKnown {
			start.registers[w.arguments[i]] = constant(argument.n)
		}
	}
	w.flows[0].in, w.blocks[0].dirty = []*way{start}, true
	visits, allowed := 0, min(visitsPerBlock*(len(w.blocks)+mostWays), mostVisits)
	allowedInThread := min(3*allowed, mostVisits)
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
		if visits += len(flow.in); visits > allowed {
			if visits > allowedInThread || !w.isThreadLoop() {
				return false
			}
			allowed = allowedInThread
		}
		before, out := flow.out, w.outLists.zeros(len(b.next))
		*flow = blockFlow{entered: flow.entered, in: flow.in, out: out, isAgain: before != nil}
		w.now, w.order = flow, i
		w.run(b, flow.in)
		flow.reads, w.reads = w.reads, nil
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

// isThreadLoop reports whether the function looks like the main loop of a thread: nothing calls it, and it sleeps or waits.
// That has much of its work inlined, in loops within loops, and is worth more time.
func (w *walk) isThreadLoop() bool {
	idles := func(in located) bool {
		if in.flow != flowCall {
			return false
		}
		role := Lookup(w.program.Name(w.target(w.calledBy(&in.instruction)).resolved)).Role
		return role == Pauses || role == Lends
	}
	return w.target(w.entry).IsOutermost && slices.ContainsFunc(w.blocks, func(b *block) bool { return slices.ContainsFunc(b.instructions, idles) })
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
		i := slices.IndexFunc(ways, added.holdsSameLocks)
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
			both.registers[flags] = clobbered // which spares naming what is hardly ever read
		}
		w.joinInto(at, &both.state, &ways[i].state, &added.state)
		both.facts = w.without(both.facts, func(v Value) bool { return !slices.Contains(added.facts, v) })
		if loops {
			w.noteStrides(&ways[i].state, &added.state, &both.state)
			// The loop may be waiting for another thread to change what it reads.
			both.forgetAll(func(c *cell) bool {
				return c.value.isSmall() && !w.onStack(&both.state, c.address) && (!c.address.is(onEntry) || w.readsInLoop(c.address, at))
			})
		}
		for j, h := range added.locks {
			if h.mayBeReleased && !both.locks[j].mayBeReleased {
				both.markMayBeReleased(j)
			}
		}
		if both.compared != added.compared {
			both.compared[0] = clobbered
		}
		both.passed = w.without(both.passed, func(v Value) bool { return !slices.Contains(added.passed, v) })
		ways[i] = both
	}
	return ways
}

// readsInLoop reports whether the loop that starts at an address, and ends in the current block, has read a small number from memory.
func (w *walk) readsInLoop(address Value, head uint64) bool {
	seen := map[*block]bool{}
	for loop := []*block{w.blocks[w.order]}; len(loop) > 0; loop = loop[1:] {
		if slices.Contains(w.flows[loop[0].order].reads, address) {
			return true
		}
		for _, e := range loop[0].previous {
			if loop[0].start != head && !seen[e.from] {
				seen[e.from], loop = true, append(loop, e.from)
			}
		}
	}
	return false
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
