package vm

import (
	"encoding/binary"

	"lockspy/snapshot"
)

// memory caches the target's memory in lines, since most reads are of a few bytes and near others.
// The oldest line makes room for the next, so what is large is best read in the order of its addresses.
type memory struct {
	source snapshot.Memory
	cached map[uint64]*line
	// lines are used in turn, and next counts the turns.
	lines []*line
	next  int
	// recent are in front of cached, by the low bits of their numbers.
	recent [64]*line
}

type line struct {
	start uint64
	data  []byte
}

const lineSize, mostLines = 4096, 4096

// Refresh forgets what has been read, so that it is read anew.
func (m *memory) Refresh() {
	clear(m.cached)
	clear(m.recent[:])
	m.next = 0
}

// from returns what is readable from addr to the end of its line.
func (m *memory) from(addr uint64) []byte {
	start := addr &^ (lineSize - 1)
	if start == 0 {
		return nil
	}
	recent := &m.recent[start/lineSize%uint64(len(m.recent))]
	if *recent == nil || (*recent).start != start {
		*recent = m.line(start)
	}
	data := (*recent).data
	return data[min(addr-start, uint64(len(data))):]
}

func (m *memory) line(start uint64) *line {
	if known := m.cached[start]; known != nil {
		return known
	}
	if m.next%mostLines == len(m.lines) {
		m.lines = append(m.lines, &line{data: make([]byte, lineSize)})
	}
	l := m.lines[m.next%mostLines]
	if m.next++; m.next > mostLines {
		delete(m.cached, l.start)
	}
	l.start, l.data, m.cached[start] = start, l.data[:m.source.Read(l.data[:lineSize], start)], l
	return l
}

// bytes returns up to size bytes, which must not be changed, and last until the next read.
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
	if b := m.from(addr); len(b) >= 8 {
		return binary.LittleEndian.Uint64(b) & (1<<(8*size) - 1)
	}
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
