package vm

import (
	"encoding/binary"

	"lockspy/snapshot"
)

// memory caches the target's memory in lines, since most reads are of a few bytes and near others.
type memory struct {
	source snapshot.Memory
	lines  map[uint64][]byte
	spare  [][]byte
	// latest is the start of latestLine, which is most often the next one wanted too.
	latest     uint64
	latestLine []byte
}

const lineSize = 1024

// Refresh forgets what has been read, so that it is read anew.
func (m *memory) Refresh() {
	for _, line := range m.lines {
		m.spare = append(m.spare, line[:lineSize])
	}
	clear(m.lines)
	m.latest = 0
}

// from returns what is readable from addr to the end of its line.
func (m *memory) from(addr uint64) []byte {
	start := addr &^ (lineSize - 1)
	if start == 0 {
		return nil
	}
	if start != m.latest {
		m.latestLine = m.line(start)
		m.latest = start
	}
	return m.latestLine[min(addr-start, uint64(len(m.latestLine))):]
}

func (m *memory) line(start uint64) []byte {
	const mostLines = 256 << 20 / lineSize
	line, known := m.lines[start]
	if known {
		return line
	}
	if len(m.lines) == mostLines {
		m.Refresh()
	}
	if last := len(m.spare) - 1; last >= 0 {
		line, m.spare = m.spare[last], m.spare[:last]
	} else {
		line = make([]byte, lineSize)
	}
	m.lines[start] = line[:m.source.Read(line, start)]
	return m.lines[start]
}

// bytes returns up to size bytes, which must be neither changed nor kept.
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
