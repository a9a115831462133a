package debuginfo

import (
	"debug/dwarf"
	"encoding/binary"

	"lockspy/objfile/internal/ranges"
)

// searchStep is how many bytes of a unit are searched for functions at a time.
const searchStep = 32 << 10

// functionIndex has the offsets of a unit's functions by their addresses, as far as the unit has been searched.
type functionIndex struct {
	found      ranges.Index[uint64]
	unsearched extent
	// forwards is set once the unit has shown that it cannot be entered in the middle.
	forwards      bool
	searchedWhole bool
}

// functionAt returns the function whose code covers addr. Nearly all stand outside types
// and other functions, so at first it skips those, which is most of a unit.
func (u *unit) functionAt(addr uint64) (entry, bool) {
	x := &u.functions
	offset, ok := x.found.Find(addr)
	for !ok && x.unsearched.start < x.unsearched.end {
		offset, ok = u.searchMore(addr)
	}
	if !ok && !x.searchedWhole {
		x.searchedWhole = true
		_, offset = u.indexFunctions(extent{u.root.firstChild(), uint64(len(u.bytes))}, true, addr)
		ok = offset != 0
	}
	if !ok {
		return entry{}, false
	}
	return u.entryAt(offset), true
}

// searchMore indexes another part of the unit. It goes from the end towards the start if it can,
// because gcc puts the types first, then the instances of templates, and last the file's own functions.
func (u *unit) searchMore(addr uint64) (function uint64, ok bool) {
	x := &u.functions
	left := x.unsearched
	x.unsearched = extent{} // bad bytes end the search for good
	if !x.forwards && left.end-left.start > searchStep {
		if middle, ok := u.entryAfter(left.end - searchStep); ok && middle < left.end {
			_, function = u.indexFunctions(extent{middle, left.end}, false, addr)
			x.unsearched = extent{left.start, middle}
			return function, function != 0
		}
		x.forwards = true
	}
	next, function := u.indexFunctions(extent{left.start, min(left.end, left.start+searchStep)}, false, addr)
	x.unsearched = extent{next, left.end}
	return function, function != 0
}

// indexFunctions notes the functions that begin in a part of the unit. It returns the offset of the next
// entry, and that of the first function that covers addr, or 0. Unless it is thorough it skips the
// children of all but namespaces, where an entry tells their end.
func (u *unit) indexFunctions(part extent, thorough bool, addr uint64) (next, covering uint64) {
	data, strides := u.bytes, &u.abbrevs.strides
	for next = part.start; next < part.end; {
		if stride := strides[data[next]]; stride != 0 {
			next += uint64(stride)
			continue
		}
		e := u.entryAt(next)
		if e.hasCode && e.tag == dwarf.TagSubprogram {
			for low, high := range e.ranges() {
				u.functions.found.Add(low, high, e.offset)
				if covering == 0 && low <= addr && addr < high {
					covering = e.offset
				}
			}
		}
		if next = e.end(); e.hasSibling && !thorough && e.tag != dwarf.TagNamespace {
			next = max(next, e.sibling(next))
		}
	}
	return next, covering
}

// nearby bounds the search for an entry in the middle of a unit, and the size of that entry with its children.
const nearby = 4 << 10

// entryAfter returns the offset of some entry that follows an arbitrary one. Nothing marks the start of an
// entry, but gcc's references to siblings give them away: each is a little more than its own offset.
func (u *unit) entryAfter(offset uint64) (uint64, bool) {
	size := uint64(len(u.bytes))
	for at := offset; at < offset+nearby && at+4 <= size; at++ {
		word := uint64(binary.LittleEndian.Uint32(u.bytes[at:]))
		if word-at-1 < nearby && word < size && u.bytes[word-1] == 0 {
			if sibling := u.provenSibling(word); sibling != 0 {
				return sibling, true
			}
		}
	}
	return 0, false
}

// provenSibling reads an entry at what may be the wrong offset. It returns the offset of the entry's
// sibling if the children end exactly there, which other bytes do not imitate, and otherwise 0.
func (u *unit) provenSibling(offset uint64) uint64 {
	defer func() { _ = recover() }() // those were other bytes
	e := u.entryAt(offset)
	if !e.hasChildren || !e.hasSibling {
		return 0
	}
	if sibling := e.sibling(e.end()); sibling-offset < nearby && u.endOfChildren(e.end(), sibling) == sibling {
		return sibling
	}
	return 0
}

// endOfChildren returns the offset of what follows the child at an offset and its siblings, or 0 if that is past a limit.
func (u *unit) endOfChildren(offset, limit uint64) uint64 {
	for depth := 1; depth > 0; {
		switch {
		case offset >= min(limit, uint64(len(u.bytes))):
			return 0
		case u.bytes[offset] == 0:
			offset, depth = offset+1, depth-1
		default:
			e := u.entryAt(offset)
			if offset = e.end(); e.hasChildren {
				depth++
			}
		}
	}
	return offset
}
