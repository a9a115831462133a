// Package unwind turns a thread's registers and stack into frames.
package unwind

import (
	"encoding/binary"

	"lockspy/objfile"
	"lockspy/objfile/cfi"
	"lockspy/snapshot"
)

// Frame is one call on a stack.
type Frame struct {
	PC, SP uint64
	// Signal marks the kernel's signal trampoline: the frames before it are a handler.
	Signal bool
	// Guessed is set if the frame rests on a search of the stack.
	Guessed bool
	// Interrupted is set if PC is the next instruction to run, and not a return address.
	Interrupted bool
}

// Address returns the address to look up. A return address may belong to the next line or function.
func (f Frame) Address() uint64 {
	if f.Interrupted || f.Signal {
		return f.PC
	}
	return f.PC - 1
}

// Stack is the result of a walk, innermost frame first.
type Stack struct {
	Frames []Frame
	// NeedsRegisters is set if the thread's full registers would give a better stack.
	NeedsRegisters bool
	// Gap is a phrase on why the stack ends early, or "" if it reaches the thread's start.
	Gap string
}

// Unwinder walks the stacks of one process. It is safe for concurrent use.
type Unwinder struct {
	process *snapshot.Process
	space   *objfile.Space
}

// New returns an unwinder for a process.
func New(process *snapshot.Process, space *objfile.Space) *Unwinder {
	return &Unwinder{process: process, space: space}
}

// Walk returns a thread's stack.
func (u *Unwinder) Walk(t *snapshot.Thread) Stack {
	stack, _ := u.walk(t, 100_000)
	return stack
}

// RegistersAt returns the registers of one frame of a thread's stack, as far as they are known.
func (u *Unwinder) RegistersAt(t *snapshot.Thread, frame int) snapshot.Registers {
	_, regs := u.walk(t, frame)
	return regs
}

func (u *Unwinder) walk(t *snapshot.Thread, last int) (stack Stack, regs snapshot.Registers) {
	arch := u.process.Arch
	regs = t.Regs
	base, _ := regs.Get(arch.SP)
	word := func(addr uint64) (uint64, bool) {
		if addr >= base && addr-base+8 <= uint64(len(t.Stack)) {
			return binary.LittleEndian.Uint64(t.Stack[addr-base:]), true
		}
		return snapshot.Uint64(u.process.Memory, addr)
	}
	var cfa uint64
	value := func(rule cfi.Rule) (uint64, bool) {
		register, known := regs.Get(rule.Register)
		switch {
		case rule.Kind == cfi.AtCFA:
			return word(cfa + uint64(rule.Offset))
		case rule.Kind == cfi.AtRegister && known:
			return word(register + uint64(rule.Offset))
		default:
			return register + uint64(rule.Offset), known && rule.Kind == cfi.IsRegister
		}
	}
	for interrupted := true; regs.PC != 0; {
		sp, _ := regs.Get(arch.SP)
		frame := Frame{PC: regs.PC, SP: sp, Interrupted: interrupted}
		var row *cfi.Row
		if module := u.space.Module(frame.Address()); module != nil {
			row = module.Row(frame.Address())
		}
		frame.Signal = row != nil && row.Signal
		stack.Frames = append(stack.Frames, frame)
		if row == nil {
			stack.Gap = "no unwind table"
		}
		if row == nil || row.Return.Kind == cfi.Undefined || len(stack.Frames) > last {
			break
		}
		var ok bool
		if cfa, ok = value(row.CFA); !ok {
			stack.Gap, stack.NeedsRegisters = "a register is not known", true
			break
		}
		var caller snapshot.Registers
		for _, number := range arch.CalleeSaved {
			if kept, ok := regs.Get(number); ok {
				caller.Set(number, kept)
			}
		}
		for _, saved := range row.Saved {
			if restored, ok := value(saved.Rule); ok {
				caller.Set(saved.Target, restored)
			}
		}
		caller.Set(arch.SP, cfa)
		caller.PC, _ = value(row.Return)
		regs, interrupted = caller, row.Signal
	}
	return stack, regs
}
