package debuginfo

import (
	"debug/dwarf"

	"lockspy/objfile/internal/wire"
)

// abbrev is the shape of an entry.
type abbrev struct {
	tag         dwarf.Tag
	hasChildren bool
	hasCode     bool
	fields      []field
	// Most entries are only stepped over. The fields from sized on take tail bytes, whatever their values.
	sized uint8
	tail  uint16
}

type field struct {
	attr uint16 // a dwarf.Attr
	form form
	// valueAt is where the table has the value, for formImplicitConst.
	valueAt uint32
}

func (f field) is(attr dwarf.Attr) bool { return dwarf.Attr(f.attr) == attr }

// abbrevTable is read only as far as the codes that are asked for.
type abbrevTable struct {
	encoding
	unread wire.Reader
	byCode []*abbrev
	// These are allocated for many abbreviations together.
	abbrevs []abbrev
	fields  []field
}

type abbrevKey struct {
	offset uint64
	encoding
}

func (d *Data) abbrevTable(offset uint64, c encoding) *abbrevTable {
	const largest = 512 << 10 // its length is not recorded
	key := abbrevKey{offset, c}
	if d.abbrevs[key] == nil {
		d.abbrevs[key] = &abbrevTable{encoding: c, unread: wire.Reader{Data: d.abbrev.Bytes(offset, largest)}}
	}
	return d.abbrevs[key]
}

func (t *abbrevTable) get(code uint64) *abbrev {
	for code >= uint64(len(t.byCode)) || t.byCode[code] == nil {
		t.readOne()
	}
	return t.byCode[code]
}

func (t *abbrevTable) readOne() {
	const highestCode, mostFields = 1 << 16, 64
	r := &t.unread
	code := r.ULEB()
	if code == 0 || code > highestCode {
		r.Pos = uint64(len(r.Data))
		panic("unknown abbreviation")
	}
	if cap(t.fields) < mostFields {
		t.fields = make([]field, 0, 8*mostFields)
	}
	if len(t.abbrevs) == 0 {
		t.abbrevs = make([]abbrev, 32)
	}
	a := &t.abbrevs[0]
	*a, t.abbrevs = abbrev{tag: dwarf.Tag(r.ULEB()), hasChildren: r.U8() != 0}, t.abbrevs[1:]
	fields, count := t.fields[:mostFields], 0
	for ; ; count++ {
		f := field{attr: uint16(r.ULEB()), form: form(r.ULEB())}
		if f.attr == 0 {
			break
		}
		if f.form == formImplicitConst {
			f.valueAt = uint32(r.Pos)
			r.ULEB()
		}
		wire.Check(count < mostFields, "an entry has too many attributes")
		fields[count] = f
		a.hasCode = a.hasCode || f.is(dwarf.AttrHighpc) || f.is(dwarf.AttrRanges)
		if size, fixed := t.size(f.form); fixed {
			a.tail += uint16(size)
		} else {
			a.sized, a.tail = uint8(count+1), 0
		}
	}
	a.fields, t.fields = fields[:count], fields[count:count]
	for code >= uint64(len(t.byCode)) {
		t.byCode = append(t.byCode, nil)
	}
	t.byCode[code] = a
}
