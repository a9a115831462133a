package disasm

import (
	"iter"
	"slices"
)

// This file lets other packages go through a function's instructions.

// Sites yields the addresses of the calls with their targets, which are 0 if indirect, and of the atomic instructions with 0.
func (f *Function) Sites() iter.Seq2[uint64, uint64] {
	return func(yield func(pc, target uint64) bool) {
		for _, b := range f.blocks {
			for i := range b.instructions {
				in := &b.instructions[i]
				if b.in != nil && (f.calls[in.pc] != nil || slices.ContainsFunc(in.effects, effect.isAtomic)) && !yield(in.pc, in.target) {
					return
				}
			}
		}
	}
}

// AtomicAt returns the address on which the instruction at pc works atomically, if it does.
func (f *Function) AtomicAt(pc uint64) (Value, bool) {
	for _, e := range f.events[pc] {
		if e.atomic.isAtomic() {
			return e.lock, true
		}
	}
	return Value{}, false
}

// Walk follows every way on from the instruction that covers pc, or back from it, until stop says so.
// It reports whether some way gets to the function's end, or to its start.
func (f *Function) Walk(pc uint64, back bool, stop func(pc uint64) bool) (escapes bool) {
	seen := map[*block]bool{}
	var walk func(b *block, instructions []located)
	enter := func(b *block) {
		if !seen[b] {
			seen[b] = true
			walk(b, b.instructions)
		}
	}
	walk = func(b *block, instructions []located) {
		for i := range instructions {
			if back {
				i = len(instructions) - 1 - i
			}
			if stop(instructions[i].pc) {
				return
			}
		}
		if back {
			escapes = escapes || b == f.blocks[0]
			for _, e := range b.previous {
				if e.from.out[e.n] != nil {
					enter(e.from)
				}
			}
			return
		}
		escapes = escapes || b.exit != nil
		for n, next := range b.next {
			if b.out[n] != nil {
				enter(next)
			}
		}
	}
	for _, b := range f.blocks {
		switch i := slices.IndexFunc(b.instructions, func(in located) bool { return pc-in.pc < in.size }); {
		case i < 0:
			continue
		case back:
			walk(b, b.instructions[:i])
		default:
			walk(b, b.instructions[i+1:])
		}
		return escapes
	}
	return true
}
