package image

import (
	"bytes"
	"encoding/binary"

	"lockspy/snapshot"
)

const pageSize = 4096

// Reader reads memory by the page, and keeps a bounded number of pages. What cannot be read counts
// as zero, which ends every list. It is not safe for concurrent use.
type Reader struct {
	memory snapshot.Memory
	// pages has one place for each address. Their number is prime, so that evenly spaced stacks do not share a few.
	pages [251]*page
	last  *page
}

type page struct {
	at   uint64
	data []byte
}

func (p *page) from(addr uint64) []byte { return p.data[min(int(addr-p.at), len(p.data)):] }

// NewReader returns a reader that has read nothing yet.
func NewReader(memory snapshot.Memory) *Reader { return &Reader{memory: memory} }

// rest returns the bytes from addr to the end of its page. They last until the next call.
func (r *Reader) rest(addr uint64) []byte {
	at := addr &^ (pageSize - 1)
	if r.last != nil && r.last.at == at {
		return r.last.from(addr)
	}
	slot := &r.pages[at/pageSize%uint64(len(r.pages))]
	isNew := *slot == nil
	if isNew {
		*slot = &page{data: make([]byte, pageSize)}
	}
	p := *slot
	if r.last = p; isNew || p.at != at {
		p.at, p.data = at, p.data[:r.memory.Read(p.data[:pageSize], at)]
	}
	return p.from(addr)
}

// Read implements snapshot.Memory.
func (r *Reader) Read(p []byte, addr uint64) (total int) {
	for total < len(p) {
		n := copy(p[total:], r.rest(addr+uint64(total)))
		if n == 0 {
			break
		}
		total += n
	}
	return total
}

// U64 returns the word at addr.
func (r *Reader) U64(addr uint64) uint64 {
	if rest := r.rest(addr); len(rest) >= 8 {
		return binary.LittleEndian.Uint64(rest)
	}
	var word [8]byte
	r.Read(word[:], addr)
	return binary.LittleEndian.Uint64(word[:])
}

// Load returns the signed number of up to 8 bytes at addr, and reports whether it could be read.
func (r *Reader) Load(addr uint64, size int) (uint64, bool) {
	var word [8]byte
	if size > len(word) {
		return 0, false
	}
	ok, unused := r.Read(word[:size], addr) == size, 64-8*size
	return uint64(int64(binary.LittleEndian.Uint64(word[:])) << unused >> unused), ok
}

// U32 returns the 32 bits at addr.
func (r *Reader) U32(addr uint64) uint32 { return uint32(r.U64(addr)) }

// U8 returns the byte at addr.
func (r *Reader) U8(addr uint64) uint8 { return uint8(r.U64(addr)) }

// varint returns the number at an address, and moves that past it.
func (r *Reader) varint(addr *uint64) uint64 {
	var word [8]byte
	value, size := binary.Uvarint(word[:r.Read(word[:], *addr)])
	*addr += uint64(max(size, 1))
	return value
}

const longestName = 1024

func (r *Reader) cString(addr uint64) string {
	text, _, ends := bytes.Cut(r.rest(addr), []byte{0})
	if !ends {
		whole := make([]byte, longestName)
		text, _, _ = bytes.Cut(whole[:r.Read(whole, addr)], []byte{0})
	}
	return string(text)
}

// countedString returns a string that follows its length.
func (r *Reader) countedString(addr uint64) string {
	text := make([]byte, min(r.varint(&addr), longestName))
	return string(text[:r.Read(text, addr)])
}
