package disasm

import (
	"lockspy/objfile/cfi"
	"lockspy/snapshot"
)

// HasFrame reports whether the rules at the start of some code say that it has a frame already, as a .cold part has.
func HasFrame(arch *snapshot.Arch, row *cfi.Row) bool {
	pushed := int64(0)
	if arch == snapshot.AMD64 {
		pushed = 8
	}
	return row != nil && (row.CFA.Kind != cfi.IsRegister || row.CFA.Register != arch.SP || row.CFA.Offset != pushed)
}

// Epilogue derives the unwind rules at pc by following the code from there to a return.
// afterCall says that pc is a return address. If there are no rules, endless says
// whether that is because the function never returns.
func (c *Code) Epilogue(pc uint64, afterCall bool) (row *cfi.Row, endless bool) {
	start := c.pathFrom(pc)
	if afterCall {
		start.noteCall()
	}
	lost := false
	complete := c.explore(start, func(p *path, in instruction) bool {
		lost = lost || in.flow == flowLost || in.flow == flowReturn && !p.sp.known
		// A function that calls has a frame to give up. If nothing was given up, then
		// the call never returns, and the path has run on into the next function.
		if row == nil && in.flow == flowReturn && p.hasGivenUpFrame() {
			row = c.rowAtReturn(p)
		}
		return row == nil
	}, func(*path, place) {})
	return row, row == nil && complete && !lost
}

func (c *Code) rowAtReturn(p *path) *cfi.Row {
	cfa := p.sp
	row := &cfi.Row{Return: cfi.Rule{Kind: cfi.IsRegister, Register: LinkRegister}}
	if c.arch == snapshot.AMD64 {
		cfa = cfa.plus(8)
		row.Return = cfi.Rule{Kind: cfi.AtCFA, Offset: -8}
	}
	if cfa.offset < 0 {
		return nil
	}
	row.CFA = cfi.Rule{Kind: cfi.IsRegister, Register: cfa.base, Offset: cfa.offset}
	for _, s := range p.loaded {
		rule := cfi.Rule{Kind: cfi.AtRegister, Register: s.base, Offset: s.offset}
		if s.base == cfa.base {
			rule = cfi.Rule{Kind: cfi.AtCFA, Offset: s.offset - cfa.offset}
		}
		if c.arch == snapshot.ARM64 && s.register == LinkRegister {
			row.Return = rule
		} else {
			row.Saved = append(row.Saved, cfi.Saved{Target: s.register, Rule: rule})
		}
	}
	return row
}

// FrameSize returns how far the frame pointer lies above the stack pointer at pc, in the
// function from start up to end. It reports false unless every way to pc agrees, which
// alloca and a realigned stack rule out.
func (c *Code) FrameSize(start, end, pc uint64) (size int64, ok bool) {
	var at, atSwitch *path
	fixed := true
	complete := c.explore(c.pathFrom(start), func(p *path, in instruction) bool {
		if p.pc < start || p.pc >= end {
			return false
		}
		fixed = fixed && p.sp.known
		switch here := *p; {
		case p.pc <= pc && pc < p.pc+max(in.size, 1):
			at = &here
		case in.flow == flowLost && p.fp.base == c.arch.SP && atSwitch == nil:
			atSwitch = &here
		}
		return fixed
	}, func(now *path, spBefore place) {
		// After a call that never returns, other code follows with another depth.
		fixed = fixed && (now.sp == spBefore || now.sp.known && now.sp == now.lastCall)
	})
	if at == nil {
		at = atSwitch // the cases of a jump table have the frame of the jump
	}
	if at == nil || !complete || !fixed || !at.fp.known || at.fp.base != at.sp.base {
		return 0, false
	}
	return at.fp.offset - at.sp.offset, true
}

// Reach says whether code can get somewhere without a call.
type Reach uint8

// The answers.
const (
	Never Reach = iota
	Maybe       // through an indirect jump, as in a PLT
	Surely
)

// Reaches says whether a call of entry can lead to pc in the same frame.
func (c *Code) Reaches(entry, pc uint64) Reach {
	reach := Never
	complete := c.explore(c.pathFrom(entry), func(p *path, in instruction) bool {
		if p.pc <= pc && pc < p.pc+in.size {
			reach = Surely
		} else if in.flow == flowLost {
			reach = max(reach, Maybe)
		}
		return reach != Surely
	}, func(*path, place) {})
	if !complete {
		return max(reach, Maybe)
	}
	return reach
}

// Call is a direct call.
type Call struct{ Target, Return uint64 }

// Calls returns the direct calls of the function from start up to end.
func (c *Code) Calls(start, end uint64) (calls []Call) {
	c.explore(c.pathFrom(start), func(p *path, in instruction) bool {
		inside := start <= p.pc && p.pc < end
		if inside && in.flow == flowCall && in.target != 0 {
			calls = append(calls, Call{in.target, p.pc + in.size})
		}
		return inside
	}, func(*path, place) {})
	return calls
}

// StubSlot returns the address of the pointer that a PLT stub jumps through.
func (c *Code) StubSlot(stub uint64) (slot uint64, ok bool) {
	in := c.peek(stub)
	if in.flow == flowNext && len(in.effects) == 0 { // a landing pad for indirect branches
		stub += in.size
		in = c.peek(stub)
	}
	if c.arch == snapshot.AMD64 {
		return in.slot, in.flow == flowLost && in.slot != 0
	}
	const x16, x17 = 16, 17
	next := c.decode(stub + in.size)
	if len(in.effects) != 1 || len(next.effects) != 1 {
		return 0, false
	}
	page, entry := in.effects[0], next.effects[0]
	ok = page.action == set && page.register == x16 && page.base == none && entry.action == load && entry.register == x17 && entry.base == x16
	return uint64(page.offset + entry.offset), ok
}
