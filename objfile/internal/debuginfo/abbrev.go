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
	sized int
	tail  uint64
}

type field struct {
	attr     dwarf.Attr
	form     form
	implicit uint64
}

// abbrevTable is read only as far as the codes that are asked for.
type abbrevTable struct {
	encoding
	unread wire.Reader
	byCode []*abbrev
	fields []field // of many abbreviations together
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
		r.Data = nil
		panic("unknown abbreviation")
	}
	if cap(t.fields) < mostFields {
		t.fields = make([]field, 0, 8*mostFields)
	}
	a := &abbrev{tag: dwarf.Tag(r.ULEB()), hasChildren: r.U8() != 0}
	fields, count := t.fields[:mostFields], 0
	for ; ; count++ {
		f := field{attr: dwarf.Attr(r.ULEB()), form: form(r.ULEB())}
		if f.attr == 0 {
			break
		}
		if f.form == formImplicitConst {
			f.implicit = uint64(r.SLEB())
		}
		wire.Check(count < mostFields, "an entry has too many attributes")
		fields[count] = f
		a.hasCode = a.hasCode || f.attr == dwarf.AttrHighpc || f.attr == dwarf.AttrRanges
		if size, fixed := t.size(f.form); fixed {
			a.tail += size
		} else {
			a.sized, a.tail = count+1, 0
		}
	}
	a.fields, t.fields = fields[:count], fields[count:count]
	for code >= uint64(len(t.byCode)) {
		t.byCode = append(t.byCode, nil)
	}
	t.byCode[code] = a
}
