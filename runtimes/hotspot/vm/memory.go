package vm

import (
	"encoding/binary"

	"lockspy/snapshot"
)

// memory caches the target's memory in lines, since most reads are of a few bytes and near others.
type memory struct {
	source snapshot.Memory
	lines  map[uint64][]byte
}

const lineSize = 1024

// Refresh forgets what has been read, so that it is read anew.
func (m *memory) Refresh() { m.lines = map[uint64][]byte{} }

// from returns what is readable from addr to the end of its line.
func (m *memory) from(addr uint64) []byte {
	const mostLines = 128 << 20 / lineSize
	start := addr &^ (lineSize - 1)
	line, known := m.lines[start]
	if !known && start != 0 {
		if len(m.lines) == mostLines {
			m.Refresh()
		}
		line = make([]byte, lineSize)
		line = line[:m.source.Read(line, start)]
		m.lines[start] = line
	}
	return line[min(addr-start, uint64(len(line))):]
}

// bytes returns up to size bytes, which must not be changed.
func (m *memory) bytes(addr uint64, size int) []byte {
	b := m.from(addr)
	if len(b) >= size {
		return b[:size]
	}
	whole := make([]byte, 0, size)
	for ; len(b) > 0 && len(whole) < size; b = m.from(addr + uint64(len(whole))) {
		whole = append(whole, b[:min(len(b), size-len(whole))]...)
	}
	return whole
}

func (m *memory) uint(addr uint64, size int) uint64 {
	var word [8]byte
	copy(word[:], m.bytes(addr, size))
	return binary.LittleEndian.Uint64(word[:])
}

func (m *memory) word(addr uint64) uint64 { return m.uint(addr, 8) }

// wordNow passes the cache by.
func (m *memory) wordNow(addr uint64) uint64 {
	word, _ := snapshot.Uint64(m.source, addr)
	return word
}
