// Package heap reads the objects, frames and threads of CPython 3.9 to 3.14 out of a process's memory.
// It knows layouts and bytecode, and nothing of waits.
//
// Memory may be garbage, and changes while it is read. So nothing here fails: what cannot be read is zero,
// empty or the null Object, on which every method works. Every walk is bounded.
package heap

import (
	"encoding/binary"

	"lockspy/snapshot"
)

const (
	pageSize = 2048 // half of the kernel's, since objects lie far apart and larger buffers cost more to allocate
	// mostPages bounds the cache, mostReads the work on one Heap, and mostItems any one collection.
	mostPages = 8192
	mostReads = 50_000_000
	mostItems = 1 << 20
	mostText  = 1024
)

// Heap is one reading of an interpreter's memory. It remembers what it has read. It is not safe for concurrent use.
type Heap struct {
	*Layout
	memory snapshot.Memory
	reads  int
	pages  map[uint64][]byte
	// lastPage spares most reads a look-up.
	lastPage struct {
		start uint64
		bytes []byte
	}
	types   map[uint64]*class
	codes   map[uint64]*Code
	strings map[uint64]string
	indexes map[keyName]int
}

// New starts a reading. It reads nothing yet.
func New(memory snapshot.Memory, l *Layout) *Heap {
	return &Heap{
		Layout: l, memory: memory, pages: map[uint64][]byte{},
		types: map[uint64]*class{}, codes: map[uint64]*Code{}, strings: map[uint64]string{}, indexes: map[keyName]int{},
	}
}

// from returns the bytes from addr to the end of its page, as far as they can be read.
func (h *Heap) from(addr uint64) []byte {
	start := addr &^ (pageSize - 1)
	if h.reads++; start == 0 || h.IsSpent() {
		return nil
	}
	if start != h.lastPage.start {
		page, known := h.pages[start]
		if !known {
			if len(h.pages) == mostPages {
				clear(h.pages)
			}
			const cost = 100 // of a system call, in reads
			page, h.reads = make([]byte, pageSize), h.reads+cost
			page = page[:h.memory.Read(page, start)]
			h.pages[start] = page
		}
		h.lastPage.start, h.lastPage.bytes = start, page
	}
	return h.lastPage.bytes[min(addr-start, uint64(len(h.lastPage.bytes))):]
}

// bytes returns size bytes, which must not be changed, or nil.
func (h *Heap) bytes(addr, size uint64) []byte {
	b := h.from(addr)
	if uint64(len(b)) >= size {
		return b[:size]
	}
	if size > mostItems {
		return nil
	}
	h.reads += int(size / 8)
	whole := make([]byte, 0, size)
	for ; len(b) > 0; b = h.from(addr + uint64(len(whole))) {
		if whole = append(whole, b[:min(len(b), cap(whole)-len(whole))]...); len(whole) == cap(whole) {
			return whole
		}
	}
	return nil
}

func (h *Heap) word(addr uint64) uint64 {
	if b := h.from(addr); len(b) >= 8 {
		return binary.LittleEndian.Uint64(b)
	}
	return 0
}

func (h *Heap) u32(addr uint64) uint32 {
	if b := h.from(addr); len(b) >= 4 {
		return binary.LittleEndian.Uint32(b)
	}
	return 0
}

func (h *Heap) u8(addr uint64) byte {
	if b := h.from(addr); len(b) > 0 {
		return b[0]
	}
	return 0
}

func (h *Heap) cString(addr uint64) string {
	var text []byte
	for c := h.u8(addr); c != 0 && len(text) < mostText; c = h.u8(addr + uint64(len(text))) {
		text = append(text, c)
	}
	return string(text)
}

// IsSpent reports whether the work has met its bound, so that nothing more can be read.
func (h *Heap) IsSpent() bool { return h.reads > mostReads }
