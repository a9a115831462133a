package disasm

import (
	"slices"

	"lockspy/snapshot"
)

// These bound one analysis.
const (
	maxInstructions = 8192
	maxStored       = 64
)

// place is an address relative to the value that the stack pointer or the frame
// pointer had where a path began. The zero place is unknown.
type place struct {
	known  bool
	base   int
	offset int64
}

func (p place) plus(n int64) place {
	if p.known {
		p.offset += n
	}
	return p
}

// slot is a register and a place on the stack that holds it.
type slot struct {
	register int
	place
}

// spill is a register that was stored, and the place that its value had come from.
type spill struct {
	slot
	source place
}

// path is one way through the code, and what it has done to the stack so far.
type path struct {
	pc     uint64
	sp, fp place
	// stored and loaded are shared with the paths that branched off, and so are never changed in place.
	stored []spill
	loaded []slot
	// lastCall and highestCall are the stack pointer at the latest call, and at the shallowest.
	lastCall, highestCall place
}

func (c *Code) pathFrom(pc uint64) path {
	return path{pc: pc, sp: place{true, c.arch.SP, 0}, fp: place{true, c.arch.FP, 0}}
}

func (p *path) noteCall() {
	p.lastCall = p.sp
	if p.hasGivenUpFrame() {
		p.highestCall = p.sp
	}
}

func (p *path) apply(arch *snapshot.Arch, e effect) {
	var at, result place
	switch {
	case e.scale != 0 || e.size != 8:
	case e.base == arch.SP:
		at = p.sp.plus(e.offset)
	case e.base == arch.FP:
		at = p.fp.plus(e.offset)
	}
	preserved := slices.Contains(arch.CalleeSaved, e.register) || arch == snapshot.ARM64 && e.register == LinkRegister
	switch e.action {
	case store:
		if preserved && at.known && len(p.stored) < maxStored {
			p.stored = append(slices.Clip(p.stored), spill{slot{e.register, at}, p.sourceOf(e.register)})
		}
		return
	case load:
		if preserved && at.known {
			p.load(slot{e.register, at})
		}
	case set:
		result = at
	default:
	}
	switch e.register {
	case arch.SP:
		p.sp = result
	case arch.FP:
		p.fp = result
	}
}

// sourceOf returns the place that a register was loaded from, if it was.
func (p *path) sourceOf(register int) place {
	for _, s := range p.loaded {
		if s.register == register {
			return s.place
		}
	}
	return place{}
}

// load notes where a register's value comes from. One that this path has saved, in a
// prologue or after a tail call, gets back the source that it had then.
func (p *path) load(from slot) {
	for _, earlier := range slices.Backward(p.stored) {
		if earlier.slot == from {
			from.place = earlier.source
			break
		}
	}
	p.loaded = slices.DeleteFunc(slices.Clone(p.loaded), func(s slot) bool { return s.register == from.register })
	if from.known {
		p.loaded = append(p.loaded, from)
	}
}

// hasGivenUpFrame reports whether the stack pointer is above where it was at every call.
func (p *path) hasGivenUpFrame() bool {
	return p.sp.known && (!p.highestCall.known || p.sp.base != p.highestCall.base || p.sp.offset > p.highestCall.offset)
}

// explore follows every path from a start, and each instruction once. visit sees a path
// before each instruction, and says whether to go on with it. again sees a path that comes
// to an instruction that has been visited. explore reports whether it got to the end of all.
func (c *Code) explore(start path, visit func(*path, instruction) bool, again func(now *path, spBefore place)) (complete bool) {
	seen := map[uint64]place{}
	for queue := []path{start}; len(queue) > 0; queue = queue[1:] {
		for p := queue[0]; ; {
			if sp, ok := seen[p.pc]; ok {
				again(&p, sp)
				break
			}
			if len(seen) == maxInstructions {
				return false
			}
			seen[p.pc] = p.sp
			in := c.decode(p.pc)
			if !visit(&p, in) || in.flow == flowReturn || in.flow == flowHalt || in.flow == flowLost {
				break
			}
			for _, e := range in.effects {
				p.apply(c.arch, e)
			}
			p.pc += in.size
			if in.flow == flowJump {
				p.pc = in.target
			}
			if in.flow == flowBranch {
				taken := p
				taken.pc = in.target
				queue = append(queue, taken)
			}
			// A call may never return, so what follows it waits until surer paths have been tried.
			if in.flow == flowCall {
				p.noteCall()
				queue = append(queue, p)
				break
			}
		}
	}
	return true
}
