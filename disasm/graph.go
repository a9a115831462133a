package disasm

import "slices"

// block is a run of instructions that is entered at its first and left at its last.
type block struct {
	start        uint64
	instructions []located
	// next lists the successors: for a branch, where it leads if taken and if not. One that is nil leaves the function.
	next     []*block
	previous []edge
	order    int // in reverse postorder

	// entered is what the earlier blocks bring, in is that with what the loops bring back, and out is
	// the state on each way out. A nil state is that of a way that is never taken.
	entered, in *state
	out         []*state
	exit        *state // where it returns
	dirty       bool
}

type located struct {
	instruction
	pc uint64
}

// edge is the nth way out of a block.
type edge struct {
	from *block
	n    int
}

func (b *block) last() *located { return &b.instructions[len(b.instructions)-1] }

// dispatch is the address of an empty block between all the indirect jumps and all the cases. An interpreter has hundreds of each.
const dispatch = 1

// builder finds the control-flow graph of one function.
type builder struct {
	*Analyzer
	memory     *arena
	entry      uint64
	start, end uint64 // both 0 if they are not known
	nodes      []node
	// inside and outside have each node's place, from 1 on, by its address.
	inside  []int32
	outside map[uint64]int32
	// switches is set if there is an indirect jump, and cases are the places that it is taken to lead to.
	switches bool
	cases    []uint64
	// A Tracer knows more: the cases of each indirect jump, and which calls do not return.
	tables  map[uint64][]uint64
	returns func(*instruction) bool
}

// node is an instruction that has been found.
type node struct {
	located
	// leads is set if it starts a block, and runsOn if the next instruction is its only successor.
	leads, runsOn bool
	block         *block
}

// newBuilder returns nil if the function surely has more instructions than a limit.
func (a *Analyzer) newBuilder(memory *arena, entry uint64, limit int) *builder {
	const longestAverage, usualAverage = 6, 4 // bytes
	g := &builder{Analyzer: a, memory: memory, entry: entry, outside: map[uint64]int32{}}
	if g.start, g.end, _ = a.program.Bounds(entry); g.end-g.start > uint64(limit*longestAverage) {
		return nil
	}
	g.inside, g.nodes = memory.places.zeros(int(g.end-g.start)), memory.nodes.copy(nil, int(g.end-g.start)/usualAverage+8)
	return g
}

// graphWith is graph for a function whose jump tables have been read.
func (a *Analyzer) graphWith(memory *arena, entry uint64, tables map[uint64][]uint64, returns func(*instruction) bool) []*block {
	g := a.newBuilder(memory, entry, largestTraced)
	if g == nil {
		return nil
	}
	if g.tables, g.returns = tables, returns; !g.discover(entry, largestTraced) {
		return nil
	}
	return g.connect()
}

// graph returns a function's blocks in reverse postorder, or nil if it has more instructions than a limit.
func (a *Analyzer) graph(entry uint64, limit int) []*block {
	g := a.newBuilder(new(arena), entry, limit)
	if g == nil || !g.discover(entry, limit) || g.switches && !g.discoverCases(limit) {
		return nil
	}
	blocks := g.connect()
	for _, b := range blocks {
		b.out = make([]*state, len(b.next))
	}
	return blocks
}

// leaves reports whether a jump is a tail call, and not one within the function or to its .cold part.
func (g *builder) leaves(from, target uint64) bool {
	if g.start <= target && target < g.end {
		return false
	}
	if _, isStub := g.StubSlot(target); isStub {
		return true
	}
	if start, _, ok := g.program.Bounds(target); ok {
		return start == target && !g.program.IsPart(target)
	}
	const near = 2048 // without unwind tables, distance is all there is to go by
	return g.end != 0 || target < g.entry || target > from+near
}

// runsOn reports whether the next instruction belongs to the function. After a call that never returns it may not.
func (g *builder) runsOn(pc uint64, in *instruction) bool {
	next := pc + in.size
	if in.flow == flowCall && g.returns != nil && !g.returns(in) {
		return false
	}
	if in.flow != flowCall || g.start <= pc && next < g.end {
		return true
	}
	_, end, ok := g.program.Bounds(pc)
	return !ok || next < end
}

// successors appends where an instruction leads, with 0 for a tail call.
func (g *builder) successors(to []uint64, pc uint64, in *instruction) []uint64 {
	if pc == dispatch {
		return append(to, g.cases...)
	}
	target := in.target
	if (in.flow == flowJump || in.flow == flowBranch) && (target <= dispatch || g.leaves(pc, target)) {
		target = 0
	}
	switch {
	case in.flow == flowJump:
		return append(to, target)
	case in.flow == flowBranch:
		return append(to, target, pc+in.size)
	case in.flow == flowLost && g.tables != nil:
		return append(append(to, 0), g.tables[pc]...)
	case in.flow == flowLost && in.size != 0 && in.slot == 0:
		if g.switches = true; len(g.cases) > 0 {
			return append(to, 0, dispatch)
		}
		return append(to, 0)
	case in.flow == flowLost:
		return append(to, 0)
	case in.flow == flowReturn || in.flow == flowHalt || !g.runsOn(pc, in):
		return to
	default:
		return append(to, pc+in.size)
	}
}

// node returns the instruction at pc, or nil if it has not been found.
func (g *builder) node(pc uint64) *node {
	i := int32(0)
	if pc-g.start < uint64(len(g.inside)) {
		i = g.inside[pc-g.start]
	} else {
		i = g.outside[pc]
	}
	if i == 0 {
		return nil
	}
	return &g.nodes[i-1]
}

func (g *builder) add(pc uint64, in instruction) *node {
	in.effects = g.memory.effects.copy(in.effects, 0)
	if g.nodes = g.memory.nodes.append(g.nodes, node{located: located{in, pc}}); pc-g.start < uint64(len(g.inside)) {
		g.inside[pc-g.start] = int32(len(g.nodes))
	} else {
		g.outside[pc] = int32(len(g.nodes))
	}
	return &g.nodes[len(g.nodes)-1]
}

func (g *builder) discover(from uint64, limit int) bool {
	for stack := []uint64{from}; len(stack) > 0; {
		pc := stack[len(stack)-1]
		stack = stack[:len(stack)-1]
		for leads := true; pc > dispatch; leads = false {
			if seen := g.node(pc); seen != nil {
				seen.leads = true
				break
			}
			if g.steps++; len(g.nodes) == limit {
				return false
			}
			n := g.add(pc, g.peek(pc))
			if n.leads = leads; n.flow == flowNext || n.flow == flowCall && g.runsOn(pc, &n.instruction) {
				n.runsOn, pc = true, pc+n.size
				continue
			}
			stack = g.successors(stack, pc, &n.instruction)
			break
		}
	}
	return true
}

// discoverCases takes all the code that nothing else leads to for the cases of the function's jump tables.
// That needs no knowledge of how each compiler lays a table out, and a case too many only loses certainty.
func (g *builder) discoverCases(limit int) bool {
	var cases []uint64
	for pc := g.start; pc < g.end; {
		if seen := g.node(pc); seen != nil {
			pc += max(seen.size, 1)
			continue
		}
		in := g.decode(pc)
		if isPadding := in.flow == flowHalt || in.flow == flowNext && len(in.effects) == 0; !isPadding {
			if cases = append(cases, pc); !g.discover(pc, limit) {
				return false
			}
		}
		pc += max(in.size, 1)
	}
	// What a case branches to is no case itself.
	inner := map[uint64]bool{}
	for _, in := range g.nodes {
		if in.flow == flowBranch || in.flow == flowJump {
			inner[in.target] = inner[in.target] || in.pc < in.target
		}
	}
	g.cases = slices.DeleteFunc(cases, func(pc uint64) bool { return inner[pc] })
	return true
}

func (g *builder) connect() (blocks []*block) {
	g.add(dispatch, instruction{flow: flowJump})
	instructions := g.memory.instructions.copy(nil, len(g.nodes))
	var visit func(start uint64) *block
	visit = func(start uint64) *block {
		n := g.node(start)
		if n == nil {
			return nil
		} else if n.block != nil {
			return n.block
		}
		b, first := &g.memory.blocks.take(1)[0], len(instructions)
		*b = block{start: start}
		for n.block = b; ; {
			instructions = append(instructions, n.located)
			following := g.node(n.pc + n.size)
			if !n.runsOn || following == nil || following.leads {
				break
			}
			n = following
		}
		next := g.successors(make([]uint64, 0, 2), n.pc, &n.instruction)
		b.instructions, b.next = slices.Clip(instructions[first:]), g.memory.links.copy(nil, len(next))
		for n, pc := range next {
			successor := visit(pc)
			if b.next = append(b.next, successor); successor != nil {
				successor.previous = g.memory.edges.append(successor.previous, edge{b, n})
			}
		}
		blocks = g.memory.links.append(blocks, b)
		return b
	}
	visit(g.entry)
	slices.Reverse(blocks)
	for i, b := range blocks {
		b.order = i
	}
	return blocks
}

// loopsThrough reports whether a way that can be taken leads from a block back to it.
func (b *block) loopsThrough() bool {
	seen := map[*block]bool{}
	for queue := []*block{b}; len(queue) > 0; queue = queue[1:] {
		for n, next := range queue[0].next {
			if next != nil && queue[0].out[n] != nil && !seen[next] {
				seen[next], queue = true, append(queue, next)
			}
		}
	}
	return seen[b]
}
