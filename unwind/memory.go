package unwind

import (
	"encoding/binary"

	"lockspy/snapshot"
)

const (
	firstChunk   = 4 << 10
	largestChunk = 64 << 10
)

// stackMemory reads a thread's stack: the copy that was made with its registers, and
// beyond that the process's memory, in chunks that grow.
type stackMemory struct {
	copied, chunk window
	process       snapshot.Memory
	nextChunk     int
	buffer        [largestChunk]byte
}

type window struct {
	start uint64
	data  []byte
}

func (w *window) word(addr uint64) (uint64, bool) {
	if offset := addr - w.start; offset < uint64(len(w.data)) && offset+8 <= uint64(len(w.data)) {
		return binary.LittleEndian.Uint64(w.data[offset:]), true
	}
	return 0, false
}

func (m *stackMemory) word(addr uint64) (uint64, bool) {
	if value, ok := m.copied.word(addr); ok {
		return value, true
	}
	if value, ok := m.chunk.word(addr); ok {
		return value, true
	}
	// A frame's saved registers lie just below its return address, which is read first.
	start := max(addr&^(firstChunk-1), addr-min(addr, 128))
	m.chunk = window{start, m.buffer[:m.process.Read(m.buffer[:m.nextChunk], start)]}
	m.nextChunk = min(2*m.nextChunk, largestChunk)
	return m.chunk.word(addr)
}

// Read implements snapshot.Memory, for the words that an expression loads.
func (m *stackMemory) Read(p []byte, addr uint64) int {
	value, ok := m.word(addr)
	if !ok {
		return 0
	}
	return copy(p, binary.LittleEndian.AppendUint64(nil, value))
}
