package taskiter

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"strings"
)

// The kinds of type in BTF, as in linux/btf.h.
const (
	kindInt = iota + 1
	kindPointer
	kindArray
	kindStruct
	kindUnion
	kindEnum
	kindForward
	kindTypedef
	kindVolatile
	kindConst
	kindRestrict
	kindFunction
	kindPrototype
	kindVariable
	kindSection
	kindFloat
	kindDeclarationTag
	kindTypeTag
	kindEnum64
)

// A type has a header, then some bytes that depend on its kind, and then some for each of its items.
const typeHeader = 12

var tails = [...]struct{ fixed, item int }{
	kindInt: {4, 0}, kindArray: {12, 0}, kindStruct: {0, 12}, kindUnion: {0, 12}, kindEnum: {0, 8}, kindPrototype: {0, 8},
	kindVariable: {4, 0}, kindSection: {0, 12}, kindDeclarationTag: {4, 0}, kindEnum64: {0, 12},
}

// btf is the kernel's description of its own types. Libraries for it index every name,
// which takes longer than the iterator saves on a thousand threads.
type btf struct {
	types, names []byte
	// marks has the offset of every markEvery-th type.
	marks []int32
	// ids has the structures and functions that were asked for.
	ids map[string]uint32
}

const markEvery = 16

// btfType is the bytes from the start of a type on.
type btfType []byte

func (t btfType) word(i int) uint32 { return binary.NativeEndian.Uint32(t[4*i:]) }
func (t btfType) kind() int         { return int(t.word(1) >> 24 & 0x7f) }
func (t btfType) items() int        { return int(t.word(1) & 0xffffff) }

func (t btfType) length() int {
	tail := tails[t.kind()]
	return typeHeader + tail.fixed + tail.item*t.items()
}

// readBTF finds a function and some structures by name.
func readBTF(data []byte, function string, structures ...string) (*btf, error) {
	wanted := append([]string{function}, structures...)
	header := btfType(data)
	section := func(i int) []byte { return data[header.word(1)+header.word(i):][:header.word(i+1)] }
	b := &btf{types: section(2), names: section(4), ids: map[string]uint32{}}
	b.marks = make([]int32, 0, len(b.types)/typeHeader/markEvery+1)
	nameOffsets := make([]uint32, len(wanted))
	for i, name := range wanted {
		nameOffsets[i] = uint32(bytes.Index(b.names, []byte("\x00"+name+"\x00")) + 1)
	}
	for id, t := uint32(1), btfType(b.types); len(t) > 0; id, t = id+1, t[t.length():] {
		if t.kind() >= len(tails) {
			return nil, fmt.Errorf("the kernel's BTF has types of kind %d, whose length is not known", t.kind())
		}
		if id%markEvery == 1 {
			b.marks = append(b.marks, int32(len(b.types)-len(t)))
		}
		if kind, name := t.kind(), t.word(0); name != 0 && (kind == kindStruct || kind == kindFunction) {
			for i, offset := range nameOffsets {
				if name == offset && (i == 0) == (kind == kindFunction) && b.ids[wanted[i]] == 0 {
					b.ids[wanted[i]] = id
				}
			}
		}
	}
	if len(b.ids) < len(wanted) {
		return nil, fmt.Errorf("the kernel's BTF lacks one of %v", wanted)
	}
	return b, nil
}

// resolve returns a type, without any typedefs and qualifiers.
func (b *btf) resolve(id uint32) btfType {
	t := btfType(b.types[b.marks[(id-1)/markEvery]:])
	for range (id - 1) % markEvery {
		t = t[t.length():]
	}
	switch t.kind() {
	case kindTypedef, kindVolatile, kindConst, kindRestrict, kindTypeTag:
		return b.resolve(t.word(2))
	default:
		return t
	}
}

func (b *btf) sizeOf(t btfType) int {
	switch t.kind() {
	case kindPointer:
		return 8
	case kindArray:
		return b.sizeOf(b.resolve(t.word(3))) * int(t.word(5))
	default:
		return int(t.word(2))
	}
}

// span is some bytes within a structure.
type span struct{ offset, size int }

// field finds a path such as task_struct.se.exec_start.
func (b *btf) field(path string) (found span, ok bool) {
	structure, members, _ := strings.Cut(path, ".")
	t := b.resolve(b.ids[structure])
	for name := range strings.SplitSeq(members, ".") {
		var offset int
		if t, offset = b.member(t, name+"\x00"); t == nil {
			return span{}, false
		}
		found.offset += offset
	}
	found.size = b.sizeOf(t)
	return found, true
}

// member returns the type and offset of a member, which may be within one that has no name. It does not find bit fields.
func (b *btf) member(t btfType, name string) (btfType, int) {
	if t.kind() != kindStruct && t.kind() != kindUnion {
		return nil, 0
	}
	for i := 1; i <= t.items(); i++ {
		nameOffset, id, bits := t.word(3*i), t.word(3*i+1), int(t.word(3*i+2))
		if nameOffset == 0 {
			if inner, offset := b.member(b.resolve(id), name); inner != nil {
				return inner, bits/8 + offset
			}
		} else if bytes.HasPrefix(b.names[nameOffset:], []byte(name)) && bits>>24 == 0 {
			return b.resolve(id), bits / 8
		}
	}
	return nil, 0
}
