package disasm

import (
	"encoding/binary"
	"slices"

	"lockspy/internal/list"
	"lockspy/snapshot"
)

const mostCases = 2048

// jump follows an indirect jump, to the cases of its table or as a tail call.
func (w *walk) jump(b *block, on *way) {
	last := b.last()
	var cases []tableCase
	if last.size != 0 {
		cases = w.casesOf(on, last)
	}
	if len(cases) == 0 {
		if last.size != 0 && on.get(w.arch.SP) == entryValue(w.arch.SP) && !on.get(last.via).is(summed) {
			w.send(b, 0, on)
		} else {
			w.now.lost = true
		}
		return
	}
	on.lastBranch, on.retested = last.pc, nil
	for _, same := range list.Partition(cases, func(c tableCase) uint64 { return c.pc }) {
		pc := same[0].pc
		if n := slices.IndexFunc(b.next, func(next *block) bool { return next != nil && next.start == pc }); n >= 0 {
			way := w.fork(on)
			if c := same[0]; len(same) == 1 && c.index.term != nil {
				way.facts = w.learn(on.facts, w.equal(c.index, constant(c.n)))
			}
			w.send(b, n, way)
		} else if !slices.Contains(w.tables[last.pc], pc) {
			w.tables[last.pc], w.grown = append(w.tables[last.pc], pc), true
		}
	}
}

// tableCase is where a jump leads if its index is n.
type tableCase struct {
	pc    uint64
	index Value
	n     int64
}

// casesOf works the target of a jump out for every index that the check before it lets through.
// That needs no knowledge of how each compiler lays a table out.
func (w *walk) casesOf(on *way, jump *located) (cases []tableCase) {
	destination, image := on.get(jump.via), w.tracer.image
	isSigned := w.arch == snapshot.AMD64 || w.extendsSign(jump.pc-4)
	read := func(address uint64, size int64) (int64, bool) {
		n, ok := image.Table(address, size)
		if !isSigned && size < 4 {
			n &= 1<<(8*size) - 1
		}
		return n, ok
	}
	try := func(index Value, count int64) bool {
		cases = nil
		for i := range min(count, mostCases) {
			supposed := supposing(index, i)
			supposed.read = read
			pc, ok := supposed.evaluate(destination)
			if _, _, isCode := image.Bounds(uint64(pc)); ok && isCode && (!image.IsEntry(uint64(pc)) || image.IsPart(uint64(pc))) {
				cases = append(cases, tableCase{uint64(pc), index, i})
			} else if !ok {
				break
			}
		}
		return len(cases) > 0
	}
	if try(Value{}, 1) {
		return cases
	}
	for _, fact := range slices.Backward(on.facts) {
		if core, negated := positive(fact); !negated && core.is(below) && core.term.right.term == nil && try(core.term.left, core.term.right.offset) {
			return cases
		}
	}
	destination.has(func(t *term) bool {
		return t.origin == masked && t.right.term == nil && try(Value{term: t}, t.right.offset+1)
	})
	return cases
}

// extendsSign reports whether the arm64 instruction at pc adds a signed byte or halfword, as gcc's tables need and clang's do not.
func (c *Code) extendsSign(pc uint64) bool {
	code := c.bytes(pc)
	return len(code) >= 4 && word(binary.LittleEndian.Uint32(code)).is(0x7fe08000, 0x0b208000)
}
