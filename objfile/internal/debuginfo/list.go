package debuginfo

import (
	"debug/dwarf"
	"math"

	"lockspy/objfile/internal/unpack"
	"lockspy/objfile/internal/wire"
)

// The length of a list is not recorded, so only this much of its section is read.
const (
	longestRanges    = 1 << 20
	longestLocations = 64 << 10
)

// The kinds of item in a list of DWARF 5, as DW_LLE_* numbers them. DW_RLE_* lacks itemDefault, so the kinds after it are one less.
const (
	itemEnd = iota
	itemBaseIndex
	itemIndexIndex
	itemIndexLength
	itemOffsets
	itemDefault
	itemBase
	itemStartEnd
	itemStartLength
	itemView // gcc's
)

// list reads a list of ranges of code, or of locations, which are ranges with an expression each.
type list struct {
	// The item that was read last.
	low, high  uint64
	expression []byte

	unit           *unit
	unread         wire.Reader
	hasExpressions bool
	// base is what offsets count from. discarded is set if the linker has dropped the code there.
	base      uint64
	discarded bool
}

// rangeList opens the list that an attribute refers to.
func (u *unit) rangeList(v value) list {
	section := u.data.rangeLists
	if u.version < 5 {
		section = u.data.ranges
	}
	offset := v.number
	if v.form == formRnglistx {
		offset = u.indexedList(section, u.rangeListsBase, v.number)
	}
	return list{unit: u, unread: wire.Reader{Data: section.Bytes(offset, longestRanges)}, base: u.base}
}

// locationList is rangeList for locations.
func (u *unit) locationList(v value) list {
	name := "loclists"
	if u.version < 5 {
		name = "loc"
	}
	section, offset := u.data.lazySection(name), v.number
	if v.form == formLoclistx {
		offset = u.indexedList(section, u.root.get(dwarf.AttrLoclistsBase).number, v.number)
	}
	return list{unit: u, unread: wire.Reader{Data: section.Bytes(offset, longestLocations)}, base: u.base, hasExpressions: true}
}

// indexedList returns the offset of a list, from the table of offsets at base.
func (u *unit) indexedList(section unpack.Section, base, index uint64) uint64 {
	return base + wordAt(section, base+index*u.offsetSize, u.offsetSize)
}

// next reads an item, and reports whether there was one. An item that covers no code has an empty range.
func (l *list) next() bool {
	l.low, l.high = 0, 0
	switch {
	case !l.unread.More():
		return false
	case l.unit.version < 5:
		return l.nextPair()
	default:
		return l.nextItem()
	}
}

// nextPair is next before DWARF 5, where each item is two addresses.
func (l *list) nextPair() bool {
	r := &l.unread
	switch from, to := r.Uint(8), r.Uint(8); {
	case from == 0 && to == 0:
		return false
	case from == math.MaxUint64:
		l.base = to // compilers set it to 0 for absolute addresses, so that is no sign of discarded code
	default:
		if l.low, l.high = l.base+from, l.base+to; l.hasExpressions {
			l.expression = r.Bytes(r.Uint(2))
		}
	}
	return true
}

func (l *list) nextItem() bool {
	u, r := l.unit, &l.unread
	kind := int(r.U8())
	if kind >= itemDefault && !l.hasExpressions {
		kind++
	}
	switch kind {
	case itemBaseIndex:
		return l.setBase(u.indexedAddress(r.ULEB()))
	case itemBase:
		return l.setBase(r.Uint(8))
	case itemView:
		r.ULEB()
		r.ULEB()
		return l.hasExpressions
	case itemOffsets:
		if from, to := r.ULEB(), r.ULEB(); !l.discarded {
			l.low, l.high = l.base+from, l.base+to
		}
	case itemIndexIndex:
		l.low, l.high = u.indexedAddress(r.ULEB()), u.indexedAddress(r.ULEB())
	case itemIndexLength:
		l.low = u.indexedAddress(r.ULEB())
		l.high = l.low + r.ULEB()
	case itemDefault:
		l.high = math.MaxUint64
	case itemStartEnd:
		l.low, l.high = r.Uint(8), r.Uint(8)
	case itemStartLength:
		l.low = r.Uint(8)
		l.high = l.low + r.ULEB()
	default: // itemEnd, or a kind whose length is not known
		return false
	}
	if l.hasExpressions {
		l.expression = r.Bytes(r.ULEB())
	}
	return true
}

func (l *list) setBase(base uint64) (more bool) {
	l.base, l.discarded = base, !isKept(base)
	return true
}
