// Package disasm is the one place where machine code is read, for x86-64 and arm64: bytes go in and facts come out.
// Both processors' instructions are decoded into a few kinds of effect, on which three readers work:
//
//   - Code tells what a function does to the stack, which stands in for a missing unwind table (frames*.go).
//   - Analyzer tells which locks a function holds at a point, with one symbolic state for all the paths there; see docs/holders.md.
//   - Tracer summarises whole functions for lint. It keeps apart the paths that hold different locks, and calls each such set a way (trace*.go).
package disasm

import (
	"bytes"

	"lockspy/snapshot"
)

// Code is the instructions of one object. It is not safe for concurrent use.
type Code struct {
	arch   *snapshot.Arch
	memory snapshot.Memory

	buffer [512]byte
	held   []byte
	heldAt uint64
	room   [mostEffects]effect
}

// New returns the code in memory.
func New(arch *snapshot.Arch, memory snapshot.Memory) *Code { return &Code{arch: arch, memory: memory} }

const longestInstruction = 15

func (c *Code) bytes(addr uint64) []byte {
	if offset := addr - c.heldAt; addr < c.heldAt || offset > uint64(len(c.held)) || uint64(len(c.held))-offset < longestInstruction {
		c.held, c.heldAt = c.buffer[:c.memory.Read(c.buffer[:], addr)], addr
	}
	return c.held[addr-c.heldAt:]
}

func (c *Code) decode(addr uint64) instruction { return c.decodeInto(nil, addr) }

// peek is decode without an allocation. The effects last until the next peek.
func (c *Code) peek(addr uint64) instruction { return c.decodeInto(c.room[:], addr) }

func (c *Code) decodeInto(room []effect, addr uint64) instruction {
	if c.arch == snapshot.ARM64 {
		return decodeARM64(c.bytes(addr), addr)
	}
	return decodeAMD64(c.bytes(addr), addr, room)
}

// CallBefore reports whether a call ends at addr, as one does at every return address.
// target is what it calls, or 0 if it is indirect.
func (c *Code) CallBefore(addr uint64) (target uint64, ok bool) {
	sizes := []uint64{4}
	if c.arch == snapshot.AMD64 {
		sizes = []uint64{5, 6, 2, 3, 4, 7} // the likeliest first; a prefix adds nothing
	}
	c.bytes(addr - 8)
	for _, size := range sizes {
		code := c.bytes(addr - size)
		if c.arch == snapshot.AMD64 && !mayBeCall(code) {
			continue
		}
		if in := c.decode(addr - size); in.flow == flowCall && in.size == size {
			return in.target, true
		}
	}
	return 0, false
}

// IsSignalReturn reports whether addr is the code that a signal handler returns to:
// a call of rt_sigreturn.
func (c *Code) IsSignalReturn(addr uint64) bool {
	if c.arch == snapshot.ARM64 {
		return c.hasWithin(addr, 0, "\x68\x11\x80\xd2") // mov x8, #139
	}
	return c.hasWithin(addr, 0, "\x48\xc7\xc0\x0f\x00\x00\x00", "\xb8\x0f\x00\x00\x00") // mov $15 to rax or eax
}

// EndsThread reports whether the code at addr goes straight on to the exit system call,
// as clone does when a thread's function returns.
func (c *Code) EndsThread(addr uint64) bool {
	if c.arch == snapshot.ARM64 {
		return c.hasWithin(addr, 0, "\xa8\x0b\x80\xd2") // mov x8, #93
	}
	return c.hasWithin(addr, 4, "\xb0\x3c", "\xb8\x3c\x00\x00\x00") // mov $60 to al or eax
}

// hasWithin reports whether one of some instructions, followed by a system call, begins at most slack bytes after addr.
func (c *Code) hasWithin(addr uint64, slack int, instructions ...string) bool {
	code := c.bytes(addr)
	for _, in := range instructions {
		wanted := append([]byte(in), c.arch.CallOpcode...)
		if bytes.Contains(code[:min(len(code), slack+len(wanted))], wanted) {
			return true
		}
	}
	return false
}
