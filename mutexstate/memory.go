package mutexstate

import (
	"encoding/binary"

	"lockspy/snapshot"
)

// Block is an object's bytes, read in one go so that its fields belong together.
type Block []byte

// U32 returns the 32-bit word at an offset.
func (b Block) U32(offset int) uint32 { return binary.LittleEndian.Uint32(b[offset:]) }

// U64 returns the 64-bit word at an offset.
func (b Block) U64(offset int) uint64 { return binary.LittleEndian.Uint64(b[offset:]) }

// Read returns size bytes at addr, or nil if not all can be read.
func (t *Target) Read(addr uint64, size int) Block {
	if b := make(Block, size); t.Memory.Read(b, addr) == size {
		return b
	}
	return nil
}

// Pointer returns the pointer at addr, or 0 if it cannot be read.
func (t *Target) Pointer(addr uint64) uint64 {
	if value, ok := snapshot.Uint64(t.Memory, addr); ok {
		return value
	}
	return 0
}

// StackPointer returns a thread's stack pointer, or 0 if it is unknown.
func (t *Target) StackPointer(thread *snapshot.Thread) uint64 {
	sp, _ := thread.Regs.Get(t.Arch.SP)
	return sp
}

// StackWords returns the words of a thread's stack between two addresses, as far as they can be read.
func (t *Target) StackWords(thread *snapshot.Thread, from, to uint64) []uint64 {
	const limit = 1 << 20
	if from >= to {
		return nil
	}
	size := min(to-from, limit)
	var b Block
	if skip, copied := from-t.StackPointer(thread), uint64(len(thread.Stack)); skip <= copied && skip+size <= copied {
		b = thread.Stack[skip : skip+size]
	} else {
		b = make(Block, size)
		b = b[:t.Memory.Read(b, from)]
	}
	words := make([]uint64, len(b)/8)
	for i := range words {
		words[i] = b.U64(8 * i)
	}
	return words
}

// KnownRegisters returns the values of those of the numbered registers that are known.
func KnownRegisters(regs snapshot.Registers, numbers []int) []uint64 {
	var values []uint64
	for _, number := range numbers {
		if value, ok := regs.Get(number); ok {
			values = append(values, value)
		}
	}
	return values
}
