package unwind

import (
	"sync"

	"lockspy/disasm"
	"lockspy/objfile/cfi"
	"lockspy/snapshot"
)

// outcome is the result of a step from a frame to its caller.
type outcome uint8

const (
	stepped       outcome = iota
	atStart               // the frame is the thread's first
	endless               // it has no table and never returns, as a thread's first may not
	noRules               // it has no table, and its code does not tell
	lacksRegister         // its rules need a register that is not known
	noRegisters
	unreadable
	corrupt
)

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
	path     []byte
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

// apply moves c to its caller by a row of rules. It changes c only if it succeeds.
func (w *walker) apply(c *cursor, row *cfi.Row) outcome {
	if row.Return.Kind == cfi.Undefined {
		return atStart
	}
	cfa, result := w.value(c, &row.CFA)
	if result != stepped {
		return result
	}
	pc, result := w.saved(c, &row.Return, cfa)
	if result != stepped {
		return result
	}
	if pc &= w.addressMask; pc == 0 && !row.Signal {
		return atStart
	}
	// Stacks grow down. Only a signal or a rule of its own takes a thread to another one.
	caller, sp := w.siteAt(pc, row.Signal), w.sp(c)
	if !row.Signal && (!caller.isCode || row.CFA.Kind == cfi.IsRegister && cfa < sp || cfa == sp && pc == c.regs.PC) {
		return corrupt
	}

	var known uint64
	for i := range row.Saved {
		if value, result := w.saved(c, &row.Saved[i].Rule, cfa); result == stepped {
			w.restored[i], known = value, known|1<<i
		}
	}
	if c.site.interrupted {
		w.forgetScratch(&c.regs)
	}
	c.regs.Set(w.arch.SP, cfa)
	for i := range row.Saved {
		if target := row.Saved[i].Target; known&(1<<i) != 0 {
			c.regs.Set(target, w.restored[i])
		} else if target != w.arch.SP {
			c.regs.Forget(target)
		}
	}
	c.regs.PC, c.site = pc, caller
	return stepped
}

// forgetScratch leaves only the registers that a call preserves.
func (w *walker) forgetScratch(regs *snapshot.Registers) {
	var kept snapshot.Registers
	for _, register := range w.arch.CalleeSaved {
		if value, ok := regs.Get(register); ok {
			kept.Set(register, value)
		}
	}
	*regs = kept
}

// saved is value with a short cut for nearly every rule there is.
func (w *walker) saved(c *cursor, rule *cfi.Rule, cfa uint64) (uint64, outcome) {
	if value, ok := w.memory.copied.word(cfa + uint64(rule.Offset)); ok && rule.Kind == cfi.AtCFA {
		return value, stepped
	}
	return w.value(c, rule, cfa)
}

// value evaluates a rule. cfa is given for every rule but the CFA's own.
func (w *walker) value(c *cursor, rule *cfi.Rule, cfa ...uint64) (uint64, outcome) {
	value, ok := uint64(0), false
	switch rule.Kind {
	case cfi.AtCFA, cfi.IsCFA:
		value, ok = cfa[0], true
	case cfi.AtRegister, cfi.IsRegister:
		value, ok = c.regs.Get(rule.Register)
	case cfi.AtExpression, cfi.IsExpression:
		regs := c.regs // so that cursors need not live on the heap
		value, ok = cfi.Evaluate(rule.Expression, &regs, w.arch, &w.memory, cfa...)
	case cfi.Undefined:
	}
	if !ok {
		return 0, lacksRegister
	}
	value += uint64(rule.Offset)
	if rule.Kind == cfi.AtCFA || rule.Kind == cfi.AtRegister || rule.Kind == cfi.AtExpression {
		if value, ok = w.memory.word(value); !ok {
			return 0, unreadable
		}
	}
	return value, stepped
}
