package debuginfo

import (
	"debug/dwarf"
	"iter"
	"slices"

	"lockspy/objfile/internal/wire"
)

const (
	attrMIPSLinkageName dwarf.Attr = 0x2007
	attrGNUAddrBase     dwarf.Attr = 0x2133

	// maxHops bounds a chain of references, which in a bad file may be a loop.
	maxHops = 16
)

// entry is a debugging information entry. Its attributes are decoded when asked for.
type entry struct {
	*abbrev
	unit *unit
	// offset is the entry's own, and values that of its first attribute.
	offset, values uint64
}

func (u *unit) entryAt(offset uint64) entry {
	r := wire.Reader{Data: u.bytes, Pos: offset}
	shape := u.abbrevs.get(r.ULEB())
	return entry{shape, u, offset, r.Pos}
}

// end returns the offset of what follows the entry's attributes.
func (e entry) end() uint64 {
	if e.varying == 0 {
		return e.values + uint64(e.tail)
	}
	return e.valueAt(int(e.varying)) + uint64(e.tail)
}

// valueAt returns the offset of the value of a field, by its index.
func (e entry) valueAt(index int) uint64 {
	offset := e.values
	for _, f := range e.fields[:index] {
		if offset += uint64(f.size); !f.fixed {
			r := wire.Reader{Data: e.unit.bytes, Pos: offset}
			readVarying(&r, f.form)
			offset = r.Pos
		}
	}
	return offset
}

func (e entry) get(attr dwarf.Attr) value {
	for i, f := range e.fields {
		switch {
		case !f.is(attr):
		case f.form == formImplicitConst:
			return value{form: f.form, number: e.unit.abbrevs.implicitValue(e.abbrev, f)}
		default:
			number, block := e.unit.read(&wire.Reader{Data: e.unit.bytes, Pos: e.valueAt(i)}, f.form)
			return value{f.form, number, block}
		}
	}
	return value{}
}

// isVariable reports whether e is a variable or a parameter.
func (e entry) isVariable() bool {
	return e.tag == dwarf.TagVariable || e.tag == dwarf.TagFormalParameter
}

func (e entry) name() string { return e.unit.text(e.get(dwarf.AttrName)) }

// follow returns the entry that an attribute refers to.
func (e entry) follow(attr dwarf.Attr) (entry, bool) {
	switch v, d := e.get(attr), e.unit.data; {
	case v.form.isLocalReference():
		return e.unit.entryAt(v.number), true
	case v.form == formRefAddr:
		return d.entryAt(v.number), true
	case d.shared != nil && (v.form == formGNURefAlt || v.form == formRefSup4 || v.form == formRefSup8):
		return d.shared.entryAt(v.number), true
	default:
		return entry{}, false
	}
}

// declaration returns the first entry that has one of attrs, among e and those that it is an instance of.
func (e entry) declaration(attrs ...dwarf.Attr) (entry, bool) {
	for range maxHops {
		if slices.ContainsFunc(e.fields, func(f field) bool { return slices.ContainsFunc(attrs, f.is) }) {
			return e, true
		}
		origin, ok := e.follow(dwarf.AttrAbstractOrigin)
		if !ok {
			if origin, ok = e.follow(dwarf.AttrSpecification); !ok {
				break
			}
		}
		e = origin
	}
	return entry{}, false
}

// ranges yields the start and end of each piece of an entry's code.
func (e entry) ranges() iter.Seq2[uint64, uint64] {
	return func(yield func(uint64, uint64) bool) {
		u := e.unit
		kept := func(low, high uint64) bool { return !isKept(low) || yield(low, high) }
		switch pieces, high := e.get(dwarf.AttrRanges), e.get(dwarf.AttrHighpc); {
		case pieces.form != 0:
			for l := u.rangeList(pieces); l.next() && kept(l.low, l.high); {
				continue
			}
		case high.form == formAddr || high.form.isAddressIndex():
			kept(u.address(e.get(dwarf.AttrLowpc)), u.address(high))
		case high.form != 0:
			low := u.address(e.get(dwarf.AttrLowpc))
			kept(low, low+high.number)
		}
	}
}

func (e entry) covers(addr uint64) bool {
	for low, high := range e.ranges() {
		if low <= addr && addr < high {
			return true
		}
	}
	return false
}
