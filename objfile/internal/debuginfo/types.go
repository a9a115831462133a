package debuginfo

import (
	"debug/dwarf"
	"slices"

	"lockspy/objfile/internal/wire"
)

// declaredType returns the type of a variable, which may stand only in its declaration.
func (e entry) declaredType() (entry, bool) {
	if declared, ok := e.declaration(dwarf.AttrType); ok {
		return declared.follow(dwarf.AttrType)
	}
	return entry{}, false
}

// bare returns a type without its aliases.
func (e entry) bare() (t entry, ok bool) {
	t, ok = e, true
	for hops := 0; ok && hops < maxHops && t.isAlias(); hops++ {
		t, ok = t.follow(dwarf.AttrType)
	}
	return t, ok
}

// isAlias reports whether a type is another under a new name or with a qualifier.
func (e entry) isAlias() bool {
	return slices.Contains([]dwarf.Tag{dwarf.TagTypedef, dwarf.TagConstType, dwarf.TagVolatileType, dwarf.TagRestrictType, dwarf.TagAtomicType}, e.tag)
}

func (e entry) isPointer() bool {
	return e.tag == dwarf.TagPointerType || e.tag == dwarf.TagReferenceType || e.tag == dwarf.TagRvalueReferenceType
}

func (e entry) isStructure() bool {
	return e.tag == dwarf.TagStructType || e.tag == dwarf.TagClassType || e.tag == dwarf.TagUnionType
}

func (e entry) isVoidPointer() bool {
	t, ok := e.declaredType()
	return ok && t.isPointer() && t.get(dwarf.AttrType).form == 0
}

// size returns the bytes that a type takes, or 0 if that is not known.
func (e entry) size(hops int) uint64 {
	switch recorded := e.get(dwarf.AttrByteSize); {
	case recorded.form != 0:
		return recorded.number
	case e.isPointer():
		return 8
	case e.isAlias():
		return e.sizeOfType(hops)
	case e.tag == dwarf.TagArrayType:
		size := e.sizeOfType(hops)
		for _, count := range e.dimensions() {
			size *= count
		}
		return size
	default:
		return 0
	}
}

func (e entry) sizeOfType(hops int) uint64 {
	if t, ok := e.follow(dwarf.AttrType); ok && hops > 0 {
		return t.size(hops - 1)
	}
	return 0
}

// dimensions returns the lengths of an array, the outermost first.
func (e entry) dimensions() (counts []uint64) {
	const most = 16
	for dimension := range e.children() {
		count := dimension.get(dwarf.AttrCount).number
		if last := dimension.get(dwarf.AttrUpperBound); last.form != 0 {
			count = last.number + 1
		}
		if counts = append(counts, count); len(counts) == most {
			break
		}
	}
	return counts
}

// memberOffset returns where a field or a base class lies in its parent. It fails for a static field, a virtual base and any other child.
func (e entry) memberOffset(parent entry) (offset uint64, ok bool) {
	if e.tag != dwarf.TagMember && e.tag != dwarf.TagInheritance {
		return 0, false
	}
	switch v := e.get(dwarf.AttrDataMemberLoc); {
	case v.form == 0:
		return 0, parent.tag == dwarf.TagUnionType
	case len(v.block) > 1 && v.block[0] == opPlusUconst:
		return (&wire.Reader{Data: v.block[1:]}).ULEB(), true
	default:
		return v.number, v.block == nil
	}
}
