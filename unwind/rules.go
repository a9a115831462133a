package unwind

import (
	"lockspy/objfile/cfi"
	"lockspy/snapshot"
)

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
	isItself := cfa == sp && pc == c.regs.PC
	if isItself || !row.Signal && (!caller.isCode || row.CFA.Kind == cfi.IsRegister && cfa < sp) {
		return corrupt
	}

	// Every rule reads this frame's registers, so none is set until all have been read.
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

// signalRow finds the registers in the ucontext_t that the kernel has put on the stack.
func signalRow(arch *snapshot.Arch) *cfi.Row {
	// x86-64: uc_mcontext, at 40, has r8 to r15, rdi, rsi, rbp, rbx, rdx, rax, rcx, rsp and rip.
	offset, registers := int64(40), []int{8, 9, 10, 11, 12, 13, 14, 15, 5, 4, 6, 3, 1, 0, 2, arch.SP}
	if arch == snapshot.ARM64 {
		// After siginfo_t, 176 bytes of ucontext_t and the fault address come x0 to x30, sp and pc.
		offset, registers = 128+176+8, nil
		for register := range arch.SP + 1 {
			registers = append(registers, register)
		}
	}
	word := func(i int) cfi.Rule {
		return cfi.Rule{Kind: cfi.AtRegister, Register: arch.SP, Offset: offset + 8*int64(i)}
	}
	last := len(registers) - 1
	row := &cfi.Row{Signal: true, CFA: word(last), Return: word(last + 1)}
	for i, register := range registers[:last] {
		row.Saved = append(row.Saved, cfi.Saved{Target: register, Rule: word(i)})
	}
	return row
}
