// Package cfi reads call frame information: the unwind tables in .eh_frame and
// .debug_frame. It finds the one entry that an address needs, and has Delve run it.
//
// It panics on bad bytes, as Delve does; objfile fences it.
package cfi

import (
	"sort"

	"github.com/go-delve/delve/pkg/dwarf/frame"

	"lockspy/objfile/internal/ranges"
	"lockspy/objfile/internal/wire"
)

// Pointer encodings, DW_EH_PE_* in the Linux Standard Base.
const (
	encodingFormat  = 0x0f
	encodingBase    = 0x70
	encodingPCRel   = 0x10
	encodingDataRel = 0x30
	encodingSdata4  = 0x0b
)

// Table is one section of unwind entries. It is not safe for concurrent use.
type Table struct {
	data  []byte
	addr  uint64 // where data is loaded
	debug bool   // .debug_frame, whose entries refer to each other differently

	// sorted is the search table of .eh_frame_hdr, relative to sortedBase.
	// A section without one is read through once, into index.
	sorted     []byte
	sortedBase uint64
	index      *ranges.Index[uint64]
}

// FromHeader returns the table that the .eh_frame_hdr at addr describes.
// loaded gives the file's bytes from an address on.
func FromHeader(addr uint64, loaded func(addr uint64) []byte) *Table {
	r := wire.Reader{Data: loaded(addr)}
	encodings := r.Bytes(4) // after the version: of the section's address, the count and the table
	start := pointer(&r, encodings[1], addr)
	t := FromEHFrame(loaded(start), start)
	if encodings[3] == encodingDataRel|encodingSdata4 {
		t.sorted, t.sortedBase = r.Bytes(8*pointer(&r, encodings[2], addr)), addr
	}
	return t
}

// FromEHFrame returns the table of an .eh_frame section that is loaded at addr.
func FromEHFrame(data []byte, addr uint64) *Table { return &Table{data: data, addr: addr} }

// FromDebugFrame returns the table of a .debug_frame section.
func FromDebugFrame(data []byte) *Table { return &Table{data: data, debug: true} }

// Row returns the rules that hold at addr, or nil if the table has none.
func (t *Table) Row(addr uint64) *Row {
	offset, ok := t.find(addr)
	if !ok {
		return nil
	}
	e := t.entry(offset)
	if addr-e.start >= e.size {
		return nil
	}
	return e.row(addr)
}

func (t *Table) find(addr uint64) (offset uint64, ok bool) {
	if t.sorted == nil {
		if t.index == nil {
			t.buildIndex()
		}
		return t.index.Find(addr)
	}
	field := func(i int) uint64 {
		r := wire.Reader{Data: t.sorted, Pos: uint64(4 * i)}
		return t.sortedBase + uint64(r.Int(4))
	}
	i := sort.Search(len(t.sorted)/8, func(i int) bool { return field(2*i) > addr })
	if i == 0 {
		return 0, false
	}
	return field(2*i-1) - t.addr, true
}

func (t *Table) buildIndex() {
	t.index = new(ranges.Index[uint64])
	t.each(func(e entry, offset uint64) { t.index.Add(e.start, e.start+e.size, offset) })
}

// Extents calls found with the start and end of every function that the table describes.
func (t *Table) Extents(found func(start, end uint64)) {
	t.each(func(e entry, _ uint64) { found(e.start, e.start+e.size) })
}

func (t *Table) each(found func(e entry, offset uint64)) {
	for r := (wire.Reader{Data: t.data}); r.More(); {
		offset := r.Pos
		record, offsetSize := r.Record()
		if !record.More() {
			return
		}
		if _, ok := t.commonOffset(&record, offsetSize); ok {
			// The linker leaves the entries of discarded functions at address 0.
			if e := t.entry(offset); e.start != 0 {
				found(e, offset)
			}
		}
	}
}

// entry is an FDE, the unwind program of one function.
type entry struct {
	common
	start, size uint64
	program     []byte
}

// common is a CIE, the part that entries share.
type common struct {
	cie       frame.CommonInformationEntry
	encoding  byte
	augmented bool
	signal    bool
}

// commonOffset reads where a record's CIE is. It reports false if the record is one itself.
func (t *Table) commonOffset(r *wire.Reader, offsetSize uint64) (uint64, bool) {
	here := r.Pos
	id := r.Int(offsetSize)
	if t.debug {
		return uint64(id), id != -1
	}
	return here - uint64(id), id != 0
}

func (t *Table) entry(offset uint64) entry {
	r, offsetSize := (&wire.Reader{Data: t.data, Pos: offset}).Record()
	commonOffset, _ := t.commonOffset(&r, offsetSize)
	e := entry{common: t.common(commonOffset)}
	e.start = pointer(&r, e.encoding, t.addr)
	e.size = pointer(&r, e.encoding&encodingFormat, 0)
	if e.augmented {
		r.Bytes(r.ULEB())
	}
	e.program = r.Rest()
	return e
}

func (t *Table) common(offset uint64) common {
	const longestPrefix = 64 // of what comes before the instructions
	r, offsetSize := (&wire.Reader{Data: t.data, Pos: offset}).Record()
	whole := r.Data
	r.Data = whole[:min(uint64(len(whole)), r.Pos+longestPrefix)]
	r.Bytes(offsetSize)
	version, augmentation := r.U8(), r.CString()
	if version >= 4 {
		r.Bytes(2) // the sizes of an address and a segment
	}
	var c common
	c.cie.CodeAlignmentFactor = r.ULEB()
	c.cie.DataAlignmentFactor = r.SLEB()
	c.cie.ReturnAddressRegister = r.ULEB()
	if c.augmented = len(augmentation) > 0 && augmentation[0] == 'z'; c.augmented {
		data := wire.Reader{Data: r.Bytes(r.ULEB())}
		for _, letter := range augmentation {
			switch letter {
			case 'L':
				data.U8()
			case 'P':
				pointer(&data, data.U8(), 0)
			case 'R':
				c.encoding = data.U8()
			case 'S':
				c.signal = true
			}
		}
	}
	c.cie.InitialInstructions = whole[r.Pos:]
	return c
}

// pointer reads an encoded address from data that is loaded at base.
func pointer(r *wire.Reader, encoding byte, base uint64) uint64 {
	var value uint64
	if encoding&encodingBase == encodingPCRel {
		value = base + r.Pos
	}
	switch format := encoding & encodingFormat; format {
	case 0x01:
		return value + r.ULEB()
	case 0x02, 0x03:
		return value + r.Uint(1<<(format-0x01))
	case 0x09:
		return value + uint64(r.SLEB())
	case 0x0a, 0x0b:
		return value + uint64(r.Int(1<<(format-0x09)))
	default:
		return value + r.Uint(8)
	}
}
