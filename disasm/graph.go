package disasm

import (
	"maps"
	"slices"
)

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
	entry      uint64
	start, end uint64 // both 0 if they are not known
	code       map[uint64]instruction
	leaders    map[uint64]bool
	// switches is set if there is an indirect jump, and cases are the places that it is taken to lead to.
	switches bool
	cases    []uint64
}

// graph returns a function's blocks in reverse postorder, or nil if it has more instructions than a limit.
func (a *Analyzer) graph(entry uint64, limit int) []*block {
	g := &builder{Analyzer: a, entry: entry, code: map[uint64]instruction{}, leaders: map[uint64]bool{}}
	g.start, g.end, _ = a.program.Bounds(entry)
	const longestAverage = 6
	if g.end-g.start > uint64(limit*longestAverage) || !g.discover(entry, limit) || g.switches && !g.discoverCases(limit) {
		return nil
	}
	return g.connect()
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
func (g *builder) runsOn(pc uint64, in instruction) bool {
	next := pc + in.size
	if in.flow != flowCall || g.start <= pc && next < g.end {
		return true
	}
	_, end, ok := g.program.Bounds(pc)
	return !ok || next < end
}

// successors returns where an instruction leads, with 0 for a tail call.
func (g *builder) successors(pc uint64, in instruction) []uint64 {
	if pc == dispatch {
		return g.cases
	}
	target := in.target
	if (in.flow == flowJump || in.flow == flowBranch) && (target <= dispatch || g.leaves(pc, target)) {
		target = 0
	}
	switch {
	case in.flow == flowJump:
		return []uint64{target}
	case in.flow == flowBranch:
		return []uint64{target, pc + in.size}
	case in.flow == flowLost && in.size != 0 && in.slot == 0:
		if g.switches = true; len(g.cases) > 0 {
			return []uint64{0, dispatch}
		}
		return []uint64{0}
	case in.flow == flowLost:
		return []uint64{0}
	case in.flow == flowReturn || in.flow == flowHalt || !g.runsOn(pc, in):
		return nil
	default:
		return []uint64{pc + in.size}
	}
}

func (in *instruction) fallsThrough() bool { return in.flow == flowNext || in.flow == flowCall }

func (g *builder) discover(from uint64, limit int) bool {
	g.leaders[from] = true
	for stack := []uint64{from}; len(stack) > 0; {
		pc := stack[len(stack)-1]
		stack = stack[:len(stack)-1]
		if _, seen := g.code[pc]; seen || pc <= dispatch {
			g.leaders[pc] = true
			continue
		}
		if g.steps++; len(g.code) == limit {
			return false
		}
		in := g.decode(pc)
		g.code[pc] = in
		for _, next := range g.successors(pc, in) {
			if stack = append(stack, next); !in.fallsThrough() {
				g.leaders[next] = true
			}
		}
	}
	return true
}

// discoverCases takes all the code that nothing else leads to for the cases of the function's jump tables.
// That needs no knowledge of how each compiler lays a table out, and a way too many only loses certainty.
func (g *builder) discoverCases(limit int) bool {
	var cases []uint64
	direct := maps.Clone(g.code)
	for pc, reached := g.start, false; pc < g.end; {
		in, isDirect := direct[pc]
		if !isDirect {
			in = g.decode(pc)
		}
		if isPadding := in.flow == flowHalt || in.flow == flowNext && len(in.effects) == 0; !isPadding {
			if _, seen := g.code[pc]; !isDirect && (!reached || !seen) {
				if cases = append(cases, pc); !g.discover(pc, limit) {
					return false
				}
			}
			reached = in.fallsThrough() || in.flow == flowBranch
		}
		pc += max(in.size, 1)
	}
	// What a case branches to is no case itself.
	inner := map[uint64]bool{}
	for pc, in := range g.code {
		if in.flow == flowBranch || in.flow == flowJump {
			inner[in.target] = inner[in.target] || pc < in.target
		}
	}
	g.cases = slices.DeleteFunc(cases, func(pc uint64) bool { return inner[pc] })
	return true
}

func (g *builder) connect() (blocks []*block) {
	byStart := map[uint64]*block{}
	g.code[dispatch] = instruction{flow: flowJump}
	var visit func(start uint64) *block
	visit = func(start uint64) *block {
		if b, seen := byStart[start]; seen || start == 0 {
			return b
		}
		b := &block{start: start}
		byStart[start] = b
		var next []uint64
		for pc := start; ; pc = next[0] {
			in := g.code[pc]
			b.instructions = append(b.instructions, located{in, pc})
			if next = g.successors(pc, in); !in.fallsThrough() || len(next) == 0 || g.leaders[next[0]] {
				break
			}
		}
		b.out = make([]*state, len(next))
		for n, pc := range next {
			successor := visit(pc)
			if b.next = append(b.next, successor); successor != nil {
				successor.previous = append(successor.previous, edge{b, n})
			}
		}
		blocks = append(blocks, b)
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
