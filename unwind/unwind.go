// Package unwind turns a thread's registers and stack into frames.
//
// Each step from a frame to its caller uses the best that there is: an unwind table,
// else the function's own code, else a search of the stack. Only the last is a guess.
package unwind

import (
	"encoding/binary"
	"math/bits"
	"slices"
	"sync"
	"sync/atomic"

	"lockspy/objfile"
	"lockspy/snapshot"
)

// MaxFrames bounds a stack.
const MaxFrames = 100_000

// Frame is one call on a stack.
type Frame struct {
	PC, SP uint64
	// Signal marks the kernel's signal trampoline: the frames before it are a handler.
	Signal bool
	// Guessed is set if the frame rests on a guess, made for it or for a frame before it.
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
	// Path is the same for two stacks of an Unwinder if their frames differ only in SP. It is 0 for no frames.
	Path int
	// InHandler is set if a frame is a Signal one.
	InHandler bool
	// NeedsRegisters is set if the thread's full registers would give a better stack.
	NeedsRegisters bool
	// Gap is a phrase on why the stack ends early, or "" if it reaches the thread's start.
	Gap string
}

// Unwinder walks the stacks of one process. It is safe for concurrent use.
type Unwinder struct {
	// EndsAt, if set, tells the generated code of a runtime that walks its own frames. A stack ends with the first frame there.
	EndsAt func(pc uint64) bool
	// GoFunction, if set, names the Go function at pc, and tells how far the stack pointer is below where it was on entry.
	GoFunction func(pc uint64) (name string, size int, ok bool)

	process *snapshot.Process
	arch    *snapshot.Arch
	space   *objfile.Space
	// addressMask clears the bits in which arm64 signs a return address.
	addressMask   uint64
	stackPointers func() []uint64 // of all the threads, in order

	recent  [256]atomic.Pointer[site] // in front of sites
	sites   sync.Map                  // *site by siteKey
	reaches sync.Map                  // disasm.Reach by entry and pc

	pathsMu sync.Mutex
	paths   map[string]int // Stack.Path by the addresses of the frames
}

// New returns an unwinder for a process.
func New(process *snapshot.Process, space *objfile.Space) *Unwinder {
	u := &Unwinder{process: process, arch: process.Arch, space: space, addressMask: ^uint64(0), paths: map[string]int{"": 0}}
	u.stackPointers = sync.OnceValue(u.findStackPointers)
	if last := len(process.Mappings) - 1; u.arch == snapshot.ARM64 && last >= 0 {
		u.addressMask = 1<<bits.Len64(process.Mappings[last].End-1) - 1
	}
	return u
}

// Walk returns a thread's stack.
func (u *Unwinder) Walk(t *snapshot.Thread) Stack {
	w := u.walker(t)
	defer w.release()
	end := w.walk(MaxFrames)
	_, hasAllRegisters := t.Regs.Get(u.arch.FP)
	stack := w.stack()
	stack.NeedsRegisters, stack.Gap = w.lackedRegister && !hasAllRegisters, end.gap()
	return stack
}

// WalkPlain is Walk for a stack that leads to the thread's start without a guess.
// It needs nothing of the process's other threads.
func (u *Unwinder) WalkPlain(t *snapshot.Thread) (stack Stack, isPlain bool) {
	w := u.walker(t)
	defer w.release()
	if w.mayGuess = false; w.walk(MaxFrames) != atStart {
		return stack, false
	}
	return w.stack(), true
}

func (w *walker) stack() Stack {
	const guessed = 1 << 63 // no address of user code has this bit
	key, inHandler := w.pathKey[:0], false
	for i := range w.frames {
		frame := &w.frames[i]
		word := frame.Address()
		if frame.Guessed {
			word |= guessed
		}
		key, inHandler = binary.LittleEndian.AppendUint64(key, word), inHandler || frame.Signal
	}
	w.pathKey = key
	return Stack{Frames: slices.Clone(w.frames), Path: w.numberPath(key), InHandler: inHandler}
}

// numberPath gives equal keys equal numbers.
func (u *Unwinder) numberPath(key []byte) int {
	u.pathsMu.Lock()
	defer u.pathsMu.Unlock()
	number, known := u.paths[string(key)]
	if !known {
		number = len(u.paths)
		u.paths[string(key)] = number
	}
	return number
}

// RegistersAt returns the registers of one frame of a thread's stack, as far as they
// are known. Beneath a signal frame that is all of them.
func (u *Unwinder) RegistersAt(t *snapshot.Thread, frame int) snapshot.Registers {
	w := u.walker(t)
	defer w.release()
	if w.walk(frame + 1); len(w.frames) != frame+1 {
		return snapshot.Registers{}
	}
	w.regs.ThreadPointer = t.Regs.ThreadPointer
	return w.regs
}
