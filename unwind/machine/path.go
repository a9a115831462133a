package machine

import (
	"slices"

	"lockspy/snapshot"
)

// maxInstructions bounds one analysis.
const maxInstructions = 8192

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

// path is one way through the code, and what it has done to the stack so far.
type path struct {
	pc     uint64
	sp, fp place
	// stored and loaded are shared with the paths that branched off, and so are never changed in place.
	stored, loaded []slot
	// lastCall is the stack pointer at the latest call.
	lastCall place
}

func (c *Code) pathFrom(pc uint64) path {
	return path{pc: pc, sp: place{true, c.arch.SP, 0}, fp: place{true, c.arch.FP, 0}}
}

func (p *path) apply(arch *snapshot.Arch, e effect) {
	var at, result place
	switch e.base {
	case arch.SP:
		at = p.sp.plus(e.offset)
	case arch.FP:
		at = p.fp.plus(e.offset)
	}
	preserved := slices.Contains(arch.CalleeSaved, e.register) || arch == snapshot.ARM64 && e.register == LinkRegister
	isThis := func(s slot) bool { return s.register == e.register }
	switch e.action {
	case store:
		if preserved && at.known && !slices.ContainsFunc(p.stored, isThis) {
			p.stored = append(slices.Clip(p.stored), slot{e.register, at})
		}
		return
	case load:
		if preserved && at.known {
			p.loaded = append(slices.DeleteFunc(slices.Clone(p.loaded), isThis), slot{e.register, at})
		}
	case set:
		result = at
	case clobber:
	}
	switch e.register {
	case arch.SP:
		p.sp = result
	case arch.FP:
		p.fp = result
	}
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
				p.lastCall = p.sp
				queue = append(queue, p)
				break
			}
		}
	}
	return true
}
