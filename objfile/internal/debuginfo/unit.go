package debuginfo

import (
	"debug/dwarf"
	"iter"

	"lockspy/objfile/internal/ranges"
	"lockspy/objfile/internal/wire"
)

// Kinds of unit, DW_UT_*, whose headers are longer.
const (
	unitType     = 2
	unitSkeleton = 4
)

// unit is a compilation unit. Offsets in it count from its start.
type unit struct {
	data  *Data
	bytes []byte
	encoding
	abbrevs *abbrevTable
	root    entry

	base, addrBase, strOffsetsBase, rangeListsBase uint64

	outline *outline
	lines   *lineTable
}

func (d *Data) readUnit(start uint64) *unit {
	r, offsetSize := record(d.info, start)
	u := &unit{data: d, bytes: r.Data, encoding: encoding{offsetSize: offsetSize, version: r.Uint(2)}}
	if u.version < 5 {
		u.abbrevs = d.abbrevTable(r.Uint(offsetSize))
		r.U8() // the size of an address
	} else {
		kind := r.Bytes(2)[0]
		u.abbrevs = d.abbrevTable(r.Uint(offsetSize))
		switch kind {
		case unitType:
			r.Bytes(8 + offsetSize)
		case unitSkeleton:
			r.Bytes(8)
		}
	}
	u.root = u.entryAt(r.Pos)
	u.addrBase = max(u.root.get(dwarf.AttrAddrBase).number, u.root.get(attrGNUAddrBase).number)
	u.strOffsetsBase = u.root.get(dwarf.AttrStrOffsetsBase).number
	u.rangeListsBase = u.root.get(dwarf.AttrRnglistsBase).number
	u.base = u.address(u.root.get(dwarf.AttrLowpc))
	return u
}

// abbrev is the shape of an entry.
type abbrev struct {
	tag         dwarf.Tag
	hasChildren bool
	fields      []field
}

type field struct {
	attr     dwarf.Attr
	form     form
	implicit uint64
}

// abbrevTable is read only as far as the codes that are asked for.
type abbrevTable struct {
	unread wire.Reader
	byCode []*abbrev
}

func (d *Data) abbrevTable(offset uint64) *abbrevTable {
	const largest = 512 << 10 // its length is not recorded
	if d.abbrevs[offset] == nil {
		d.abbrevs[offset] = &abbrevTable{unread: wire.Reader{Data: d.abbrev.Bytes(offset, largest)}}
	}
	return d.abbrevs[offset]
}

func (t *abbrevTable) get(wanted uint64) *abbrev {
	const highestCode, mostFields = 1 << 16, 64
	for r := &t.unread; wanted >= uint64(len(t.byCode)) || t.byCode[wanted] == nil; {
		code := r.ULEB()
		if code == 0 || code > highestCode {
			r.Data = nil
			panic("unknown abbreviation")
		}
		a := &abbrev{tag: dwarf.Tag(r.ULEB()), hasChildren: r.U8() != 0}
		var fields [mostFields]field
		count := 0
		for ; ; count++ {
			f := field{attr: dwarf.Attr(r.ULEB()), form: form(r.ULEB())}
			if f.attr == 0 {
				break
			}
			if f.form == formImplicitConst {
				f.implicit = uint64(r.SLEB())
			}
			fields[count] = f
		}
		a.fields = append(a.fields, fields[:count]...)
		for code >= uint64(len(t.byCode)) {
			t.byCode = append(t.byCode, nil)
		}
		t.byCode[code] = a
	}
	return t.byCode[wanted]
}

// below yields the entries under e, each with its depth from 1 on. It enters
// only those for which enter is true.
func (e entry) below(enter func(entry) bool) iter.Seq2[entry, int] {
	return func(yield func(entry, int) bool) {
		if !e.hasChildren {
			return
		}
		u := e.unit
		const never = int(^uint(0) >> 1)
		hiddenFrom := never
		for offset, depth := e.end(), 1; depth > 0 && offset < uint64(len(u.bytes)); {
			if u.bytes[offset] == 0 {
				offset, depth = offset+1, depth-1
				if depth < hiddenFrom {
					hiddenFrom = never
				}
				continue
			}
			e := u.entryAt(offset)
			if depth < hiddenFrom && !yield(e, depth) {
				return
			}
			offset = e.end()
			if !e.hasChildren {
				continue
			}
			if depth < hiddenFrom && !enter(e) {
				if sibling := e.get(dwarf.AttrSibling); sibling.form.isLocalReference() && sibling.number > offset {
					offset = sibling.number
					continue
				}
				hiddenFrom = depth + 1
			}
			depth++
		}
	}
}

func (e entry) descendants() iter.Seq2[entry, int] { return e.below(func(entry) bool { return true }) }

func (e entry) children() iter.Seq2[entry, int] { return e.below(func(entry) bool { return false }) }

// outline is what one pass over a unit keeps.
type outline struct {
	functions ranges.Index[uint64] // by address, the offset of each function that has code
	scopes    ranges.Index[uint64] // by offset, the namespaces, types and functions around it
}

func (u *unit) readOutline() *outline {
	if u.outline != nil {
		return u.outline
	}
	o := new(outline)
	u.outline = o
	type scope struct {
		start uint64
		depth int
	}
	var open []scope
	closeScopes := func(depth int, end uint64) {
		for ; len(open) > 0 && open[len(open)-1].depth >= depth; open = open[:len(open)-1] {
			start := open[len(open)-1].start
			o.scopes.Add(start+1, end, start)
		}
	}
	for e, depth := range u.root.descendants() {
		closeScopes(depth, e.offset)
		switch e.tag {
		case dwarf.TagSubprogram:
			for low, high := range e.ranges() {
				o.functions.Add(low, high, e.offset)
			}
			fallthrough
		case dwarf.TagNamespace, dwarf.TagClassType, dwarf.TagStructType, dwarf.TagUnionType:
			if e.hasChildren {
				open = append(open, scope{e.offset, depth})
			}
		default:
		}
	}
	closeScopes(0, uint64(len(u.bytes)))
	return o
}
