package debuginfo

import (
	"debug/dwarf"
	"fmt"
	"slices"
)

const (
	// maxSteps bounds the search through a type, whose unions may nest.
	maxSteps = 10_000
	// maxDepth bounds a path, for in a bad file a type may contain itself.
	maxDepth = 256
)

// Path returns the way from the variable at addr to the lock that lies offset bytes
// into it, such as ".accounts[3].lock". size is the lock's, or 0 if it is not known.
func (d *Data) Path(addr, offset, size uint64) (path string, ok bool) {
	variable, ok := d.variableAt(addr)
	if !ok {
		return "", false
	}
	if variable, ok = variable.declaration(dwarf.AttrType); !ok {
		return "", false
	}
	path, _ = (&pathSearch{size: size}).inTypeOf(variable, offset)
	return path, true
}

// PathThrough is Path for a lock in what the pointer at addr points to. It is "" unless it ends at a lock.
func (d *Data) PathThrough(addr, offset, size uint64) string {
	if variable, ok := d.variableAt(addr); ok {
		if pointer, ok := variable.follow(dwarf.AttrType); ok && pointer.tag == dwarf.TagPointerType {
			if path, isLock := (&pathSearch{size: size}).inTypeOf(pointer, offset); isLock {
				return path
			}
		}
	}
	return ""
}

// pathSearch descends through types towards a lock.
type pathSearch struct {
	size         uint64 // of the lock, or 0
	steps, depth int
}

// inTypeOf returns the path to an offset in the type of e, and whether it ends at a lock.
func (s *pathSearch) inTypeOf(e entry, offset uint64) (path string, isLock bool) {
	t, ok := e.follow(dwarf.AttrType)
	if s.steps++; !ok || s.steps > maxSteps || s.depth == maxDepth {
		return remainder(offset), false
	}
	s.depth++
	defer func() { s.depth-- }()
	switch {
	case isLockType(t.name()):
		return "", true
	case t.tag == dwarf.TagArrayType:
		return s.inArray(t, offset)
	case offset == 0 && s.size != 0 && t.size(maxHops) == s.size:
		return "", true
	case t.isStructure():
		return s.inMembers(t, offset)
	case t.isAlias():
		return s.inTypeOf(t, offset)
	default:
		return remainder(offset), false
	}
}

func (s *pathSearch) inArray(array entry, offset uint64) (path string, isLock bool) {
	stride := array.sizeOfType(maxHops)
	counts := array.dimensions()
	if stride == 0 || len(counts) == 0 {
		return remainder(offset), false
	}
	path, isLock = s.inTypeOf(array, offset%stride)
	index := offset / stride
	for _, count := range slices.Backward(counts[1:]) {
		path = fmt.Sprintf("[%d]%s", index%max(count, 1), path)
		index /= max(count, 1)
	}
	return fmt.Sprintf("[%d]%s", index, path), isLock
}

// inMembers tries each member that covers offset, for those of a union overlap.
func (s *pathSearch) inMembers(t entry, offset uint64) (path string, isLock bool) {
	path, found := remainder(offset), false
	library := t.isRustLibrary()
	isVariant := func(e entry) bool { return e.tag == dwarf.TagVariantPart || e.tag == dwarf.TagVariant }
	for member := range t.below(isVariant) {
		if s.steps++; s.steps > maxSteps {
			break
		}
		start, ok := member.memberOffset(t)
		if !ok || offset < start {
			continue
		}
		// A size of 0 is one that is not recorded: the type is only declared here.
		size := member.sizeOfType(maxHops)
		if offset-start >= max(size, 1) {
			continue
		}
		inner, isLock := s.inTypeOf(member, offset-start)
		if !library {
			inner = memberStep(member.name()) + inner
		}
		if isLock {
			return inner, true
		}
		if !found || size > 0 && t.tag != dwarf.TagUnionType {
			path, found = inner, true
		}
	}
	return path, false
}

// remainder ends a path that cannot be followed any further.
func remainder(offset uint64) string {
	if offset == 0 {
		return ""
	}
	return fmt.Sprintf("+%#x", offset)
}
