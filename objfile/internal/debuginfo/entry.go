package debuginfo

import (
	"cmp"
	"debug/dwarf"
	"slices"
	"strings"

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
	unit           *unit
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

// functionName returns a function's mangled name, or else its qualified one.
func (e entry) functionName() string {
	if named, ok := e.declaration(dwarf.AttrLinkageName, attrMIPSLinkageName); ok {
		// In C it is an assembler's name, such as glibc's __GI_raise.
		name := cmp.Or(named.unit.text(named.get(dwarf.AttrLinkageName)), named.unit.text(named.get(attrMIPSLinkageName)))
		if strings.HasPrefix(name, "_Z") || strings.HasPrefix(name, "_R") {
			return name
		}
	}
	return e.qualifiedName(maxHops)
}

func (e entry) qualifiedName(hops int) string {
	if named, ok := e.declaration(dwarf.AttrName); ok {
		e = named
	}
	name := e.name()
	switch {
	case name != "":
	case e.tag == dwarf.TagNamespace:
		name = "(anonymous namespace)"
	case e.tag == dwarf.TagClassType || e.tag == dwarf.TagStructType:
		name = "{lambda}" // no other unnamed type has functions, in practice
	default:
		return ""
	}
	if scope, ok := e.scope(); ok && hops > 0 {
		if outer := scope.qualifiedName(hops - 1); outer != "" {
			return outer + "::" + name
		}
	}
	return name
}
