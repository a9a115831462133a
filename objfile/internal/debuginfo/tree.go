package debuginfo

import (
	"debug/dwarf"
	"iter"
	"math"
	"sort"

	"lockspy/objfile/internal/wire"
)

// below yields the entries under e, each with its depth from 1 on. It enters
// only those for which enter is true.
func (e entry) below(enter func(entry) bool) iter.Seq2[entry, int] {
	return e.unit.from(e.firstChild(), enter)
}

// firstChild returns the end of the unit if there is none.
func (e entry) firstChild() uint64 {
	if !e.hasChildren {
		return uint64(len(e.unit.bytes))
	}
	return e.end()
}

// from is below for the entry at an offset and its later siblings.
func (u *unit) from(start uint64, enter func(entry) bool) iter.Seq2[entry, int] {
	return func(yield func(entry, int) bool) {
		const never = math.MaxInt
		hiddenFrom := never // the depth of the children that are being skipped, for want of a sibling to jump to
		for offset, depth := start, 1; depth > 0 && offset < uint64(len(u.bytes)); {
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
				if sibling := e.sibling(offset); sibling > offset {
					offset = sibling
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

// sibling returns the offset of what follows e's children, if gcc has put that last
// among its attributes, which end at end. Otherwise it returns 0.
func (e entry) sibling(end uint64) uint64 {
	switch {
	case !e.hasSibling:
		return 0
	case e.fields[len(e.fields)-1].form == formRef4:
		return (&wire.Reader{Data: e.unit.bytes, Pos: end - 4}).Uint(4)
	default:
		return e.get(dwarf.AttrSibling).number
	}
}

// extent is a part of a unit, such as an entry with its children.
type extent struct{ start, end uint64 }

// scope returns the namespace, type or function that e is declared in.
func (e entry) scope() (scope entry, found bool) {
	const deepest = 64
	parent := e.unit.root
	for range deepest {
		children := parent.parentsBelow()
		i := sort.Search(len(children), func(i int) bool { return children[i].start >= e.offset })
		if i == 0 || children[i-1].end <= e.offset {
			break
		}
		if parent = e.unit.entryAt(children[i-1].start); parent.tag != dwarf.TagLexDwarfBlock {
			scope, found = parent, true
		}
	}
	return scope, found
}

// parentsBelow lists those of e's children that have children.
func (e entry) parentsBelow() []extent {
	u := e.unit
	parents, known := u.parents[e.offset]
	if known {
		return parents
	}
	const open = math.MaxUint64
	for child := range e.children() {
		if last := len(parents) - 1; last >= 0 && parents[last].end == open {
			parents[last].end = child.offset
		}
		if child.hasChildren {
			parents = append(parents, extent{child.offset, open})
		}
	}
	if u.parents == nil {
		u.parents = map[uint64][]extent{}
	}
	u.parents[e.offset] = parents
	return parents
}
