// Package elfheader decodes the file header and the program headers of 64-bit little-endian ELF.
//
// debug/elf insists on the section table, which a loaded object, a recording and a truncated core all lack.
package elfheader

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
)

const (
	// Magic is how such a file begins: ELF's own mark, ELFCLASS64 and ELFDATA2LSB.
	Magic = elf.ELFMAG + "\x02\x01"
	// Size is that of the file header, and SegmentSize that of one program header.
	Size        = 64
	SegmentSize = 56
)

var le = binary.LittleEndian

// Header is the file header. Nothing in it has been checked.
type Header struct {
	Type    elf.Type
	Machine elf.Machine

	SegmentsAt, SegmentCount uint64
	SectionsAt, SectionCount uint64
	SectionNames             uint64 // the index of the section that has their names
}

// Parse decodes the start of a file, and reports whether that is 64-bit little-endian ELF.
// Type and Machine are also right for a 32-bit file.
func Parse(start []byte) (header Header, ok bool) {
	if len(start) < Size {
		return header, false
	}
	return Header{
		Type: elf.Type(le.Uint16(start[16:])), Machine: elf.Machine(le.Uint16(start[18:])),
		SegmentsAt: le.Uint64(start[32:]), SegmentCount: uint64(le.Uint16(start[56:])),
		SectionsAt: le.Uint64(start[40:]), SectionCount: uint64(le.Uint16(start[60:])),
		SectionNames: uint64(le.Uint16(start[62:])),
	}, bytes.HasPrefix(start, []byte(Magic))
}

// SegmentTable returns the bytes of as many whole program headers as the start of the file has.
func (h Header) SegmentTable(start []byte) []byte {
	table := start[min(h.SegmentsAt, uint64(len(start))):]
	return table[:min(h.SegmentCount, uint64(len(table))/SegmentSize)*SegmentSize]
}

// Segments decodes a table of program headers.
func Segments(table []byte) []elf.ProgHeader {
	segments := make([]elf.ProgHeader, len(table)/SegmentSize)
	for i := range segments {
		segments[i] = Segment(table[i*SegmentSize:])
	}
	return segments
}

// Segment decodes one program header.
func Segment(entry []byte) elf.ProgHeader {
	return elf.ProgHeader{
		Type: elf.ProgType(le.Uint32(entry)), Flags: elf.ProgFlag(le.Uint32(entry[4:])),
		Off: le.Uint64(entry[8:]), Vaddr: le.Uint64(entry[16:]), Paddr: le.Uint64(entry[24:]),
		Filesz: le.Uint64(entry[32:]), Memsz: le.Uint64(entry[40:]), Align: le.Uint64(entry[48:]),
	}
}
