package debuginfo

import (
	"debug/dwarf"

	"lockspy/objfile/internal/wire"
)

// abbrev is the shape of an entry.
type abbrev struct {
	fields []field
	tag    dwarf.Tag
	start  uint32 // in its table
	// Most entries are only stepped over. The fields from index varying on take tail bytes, whatever their values.
	tail    uint16
	varying uint8

	hasChildren, hasCode bool
	// hasSibling is set if the last attribute tells where the children end, as gcc's does.
	hasSibling bool
}

type field struct {
	attr  uint16 // a dwarf.Attr
	form  form
	size  uint8
	fixed bool // whether every value takes size bytes
	// valueAt is how far into the abbreviation the value is, for formImplicitConst.
	valueAt uint16
}

func (f field) is(attr dwarf.Attr) bool { return dwarf.Attr(f.attr) == attr }

// abbrevTable is read only as far as the codes that are asked for, and only those are decoded.
type abbrevTable struct {
	encoding
	unread wire.Reader
	// starts has, by code, where each abbreviation that was passed begins.
	starts  []uint32
	decoded []*abbrev // by code
	// strides has, by an entry's first byte, its size if that byte settles it and the entry has neither code nor a sibling.
	strides [256]uint8
}

type abbrevKey struct {
	offset uint64
	encoding
}

func (d *Data) abbrevTable(offset uint64, c encoding) *abbrevTable {
	const largest = 512 << 10 // its length is not recorded
	key := abbrevKey{offset, c}
	if d.abbrevs[key] == nil {
		d.abbrevs[key] = &abbrevTable{encoding: c, unread: wire.Reader{Data: d.abbrev.Bytes(offset, largest)}, strides: [256]uint8{0: 1}}
	}
	return d.abbrevs[key]
}

func (t *abbrevTable) get(code uint64) *abbrev {
	if code < uint64(len(t.decoded)) && t.decoded[code] != nil {
		return t.decoded[code]
	}
	return t.find(code)
}

func (t *abbrevTable) find(code uint64) *abbrev {
	for code >= uint64(len(t.starts)) || t.starts[code] == 0 {
		t.passOne()
	}
	t.decoded = extended(t.decoded, len(t.starts))
	a := t.decode(t.starts[code])
	if code < 0x80 && a.varying == 0 && a.tail < 0xff && !a.hasCode && !a.hasSibling {
		t.strides[code] = 1 + uint8(a.tail)
	}
	t.decoded[code] = a
	return a
}

// extended returns a slice that has at least n elements. It grows in large steps, to leave little garbage.
func extended[T any](s []T, n int) []T {
	if n <= len(s) {
		return s
	}
	longer := make([]T, max(n, 4*len(s), 128))
	copy(longer, s)
	return longer
}

// passOne notes where the next abbreviation begins, and steps over it.
func (t *abbrevTable) passOne() {
	const highestCode = 1 << 16
	r := t.unread
	code := r.ULEB()
	wire.Check(code != 0 && code <= highestCode, "unknown abbreviation")
	t.starts = extended(t.starts, int(code)+1)
	t.starts[code] = uint32(r.Pos)
	r.ULEB() // the tag
	r.U8()   // whether it has children
	for r.ULEB() != 0 {
		if form(r.ULEB()) == formImplicitConst {
			r.ULEB()
		}
	}
	r.ULEB() // the form that goes with the last attribute, 0
	t.unread.Pos = r.Pos
}

func (t *abbrevTable) decode(start uint32) *abbrev {
	const mostFields = 64
	r := wire.Reader{Data: t.unread.Data, Pos: uint64(start)}
	a := &abbrev{start: start, tag: dwarf.Tag(r.ULEB()), hasChildren: r.U8() != 0}
	fields := make([]field, 0, mostFields)
	for attr := r.ULEB(); attr != 0; attr = r.ULEB() {
		wire.Check(len(fields) < mostFields, "an entry has too many attributes")
		f := field{attr: uint16(attr), form: form(r.ULEB())}
		if f.form == formImplicitConst {
			f.valueAt = uint16(r.Pos - uint64(start))
			r.ULEB()
		}
		size, fixed := t.size(f.form)
		f.size, f.fixed = uint8(size), fixed
		fields = append(fields, f)
		if a.tail += uint16(size); !fixed {
			a.varying, a.tail = uint8(len(fields)), 0
		}
		a.hasCode = a.hasCode || f.is(dwarf.AttrHighpc) || f.is(dwarf.AttrRanges)
		a.hasSibling = f.is(dwarf.AttrSibling)
	}
	a.fields = append([]field(nil), fields...)
	return a
}

// implicitValue returns the value of a field whose form is formImplicitConst.
func (t *abbrevTable) implicitValue(a *abbrev, f field) uint64 {
	r := wire.Reader{Data: t.unread.Data, Pos: uint64(a.start) + uint64(f.valueAt)}
	return uint64(r.SLEB())
}
