package unwind

import (
	"fmt"
	"sync"

	"lockspy/disasm"
	"lockspy/objfile/cfi"
	"lockspy/snapshot"
)

// outcome is the result of a step from a frame to its caller.
type outcome uint8

const (
	stepped       outcome = iota // it succeeded
	atStart                      // the frame is the thread's first
	endless                      // it has no table and never returns, as a thread's first may not
	noRules                      // it has no table, and its code does not tell
	lacksRegister                // its rules need a register that is not known
	noRegisters                  // the thread has not even a pc and a stack pointer
	unreadable                   // the stack is, where the rules lead
	corrupt                      // they lead to no valid frame
)

// gap says why a stack whose walk ended in this way is incomplete, or is "".
func (end outcome) gap() string {
	switch end {
	case stepped:
		return fmt.Sprintf("it is deeper than the limit of %d frames", MaxFrames)
	case noRegisters:
		return "its registers are not known"
	case lacksRegister:
		return "the next frame needs a register that is not known"
	case noRules:
		return "the code of its last frame has no unwind table"
	case unreadable:
		return "the rest of the stack could not be read"
	case corrupt:
		return "the stack holds no valid return address there"
	default:
		return ""
	}
}

// cursor is one frame during a walk.
type cursor struct {
	regs snapshot.Registers
	site *site
}

// walker is the state of one walk.
type walker struct {
	*Unwinder
	cursor
	memory   stackMemory
	frames   []Frame
	pathKey  []byte     // stack's scratch space
	restored [33]uint64 // apply's scratch space, one for each of a row's rules

	mayGuess, guessed, lackedRegister bool
	effort                            int // spent on searches
}

var walkers = sync.Pool{New: func() any { return new(walker) }}

func (u *Unwinder) walker(t *snapshot.Thread) *walker {
	w := walkers.Get().(*walker)
	sp, _ := t.Regs.Get(u.arch.SP)
	w.Unwinder, w.cursor, w.frames = u, cursor{regs: t.Regs}, w.frames[:0]
	w.memory.copied, w.memory.process, w.memory.nextChunk = window{sp, t.Stack}, u.process.Memory, firstChunk
	w.mayGuess, w.guessed, w.lackedRegister, w.effort = true, false, false, 0
	return w
}

func (w *walker) release() {
	w.Unwinder, w.site = nil, nil
	w.memory.copied, w.memory.chunk, w.memory.process = window{}, window{}, nil
	walkers.Put(w)
}

// walk collects up to limit frames, and leaves the cursor at the last.
func (w *walker) walk(limit int) outcome {
	if _, ok := w.regs.Get(w.arch.SP); !ok || w.regs.PC == 0 {
		w.lackedRegister = true
		return noRegisters
	}
	w.site = w.siteAt(w.regs.PC, true)
	for {
		s := w.site
		w.frames = append(w.frames, Frame{PC: s.pc, SP: w.sp(&w.cursor), Signal: s.isSignal(), Guessed: w.guessed, Interrupted: s.interrupted})
		if len(w.frames) >= limit {
			return stepped
		}
		if s.module == nil && w.EndsAt != nil && w.EndsAt(s.pc) {
			return atStart
		}
		result := w.step(&w.cursor)
		if w.mayGuess && (result == lacksRegister || result == noRules || result == endless) {
			result = w.guess(result)
		}
		if result != stepped {
			return result
		}
	}
}

func (w *walker) sp(c *cursor) uint64 {
	sp, _ := c.regs.Get(w.arch.SP)
	return sp
}

// step moves c to its caller without guessing. It changes c only if it succeeds.
func (w *walker) step(c *cursor) outcome {
	s := c.site
	switch {
	case s.role == startsThread:
		return atStart
	case s.role == goCallsC:
		return w.stepToGoroutine(c)
	case s.row != nil:
		result := w.apply(c, s.row)
		if result == lacksRegister {
			return w.stepWithoutFramePointer(c)
		}
		return result
	case s.module == nil:
		return noRules
	}
	row, isEndless := s.epilogue()
	if isEndless {
		return endless
	}
	if row == nil {
		return noRules
	}
	caller := *c
	switch result := w.apply(&caller, row); {
	case result == stepped && w.isReturn(caller.site):
		*c = caller
		return stepped
	case result == lacksRegister:
		return lacksRegister
	default:
		return noRules
	}
}

// stepWithoutFramePointer works the frame pointer out from the stack pointer, where
// the function's code fixes the distance between them.
func (w *walker) stepWithoutFramePointer(c *cursor) outcome {
	if _, known := c.regs.Get(w.arch.FP); known || !w.usesFramePointer(c.site.row) {
		return lacksRegister
	}
	size, ok := c.site.frameSize()
	if !ok {
		return lacksRegister
	}
	caller := *c
	caller.regs.Set(w.arch.FP, w.sp(c)+uint64(size))
	if w.apply(&caller, c.site.row) != stepped || !w.isReturn(caller.site) {
		return lacksRegister
	}
	// An alloca behind a jump table goes unseen, and the slot may then hold a stale address.
	if target, _ := caller.site.call(); w.reach(target, c.site) == disasm.Never {
		return lacksRegister
	}
	*c = caller
	return stepped
}

func (w *walker) usesFramePointer(row *cfi.Row) bool {
	return row != nil && row.CFA.Register == w.arch.FP
}

// isReturn reports whether a site can be a return address.
func (w *walker) isReturn(s *site) bool {
	if !s.isCode {
		return false
	}
	_, followsCall := s.call()
	return followsCall || s.isSignal() || s.role == startsThread
}
