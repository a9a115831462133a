package mutexstate

import (
	"encoding/binary"

	"lockspy/snapshot"
)

// block is an object's bytes, read in one go so that its fields belong together.
type block []byte

func (b block) u32(offset int) uint32 { return binary.LittleEndian.Uint32(b[offset:]) }
func (b block) u64(offset int) uint64 { return binary.LittleEndian.Uint64(b[offset:]) }

// read returns size bytes at addr, or nil if not all can be read.
func (t *Target) read(addr uint64, size int) block {
	if b := make(block, size); t.Memory.Read(b, addr) == size {
		return b
	}
	return nil
}

// pointer returns the pointer at addr, or 0 if it cannot be read.
func (t *Target) pointer(addr uint64) uint64 {
	if value, ok := snapshot.Uint64(t.Memory, addr); ok {
		return value
	}
	return 0
}

// code returns what can be read of size bytes of code or constants, which a core file lacks.
func (t *Target) code(addr uint64, size int) block {
	b := make(block, size)
	if m := t.Space.Module(addr); m != nil {
		return b[:m.Read(b, addr)]
	}
	return nil
}

func (t *Target) stackPointer(thread *snapshot.Thread) uint64 {
	sp, _ := thread.Regs.Get(t.Arch.SP)
	return sp
}

// stackWords returns the words of a thread's stack between two addresses, as far as they can be read.
func (t *Target) stackWords(thread *snapshot.Thread, from, to uint64) []uint64 {
	const limit = 1 << 20
	if from >= to {
		return nil
	}
	size := min(to-from, limit)
	var b block
	if skip, copied := from-t.stackPointer(thread), uint64(len(thread.Stack)); skip <= copied && skip+size <= copied {
		b = thread.Stack[skip : skip+size]
	} else {
		b = make(block, size)
		b = b[:t.Memory.Read(b, from)]
	}
	words := make([]uint64, len(b)/8)
	for i := range words {
		words[i] = b.u64(8 * i)
	}
	return words
}

// knownRegisters returns the values of those of the numbered registers that are known.
func knownRegisters(regs snapshot.Registers, numbers []int) []uint64 {
	var values []uint64
	for _, number := range numbers {
		if value, ok := regs.Get(number); ok {
			values = append(values, value)
		}
	}
	return values
}
