package debuginfo

import (
	"debug/dwarf"
	"encoding/binary"
	"slices"
	"strings"
	"testing"

	"lockspy/objfile/internal/unpack"
	"lockspy/objfile/internal/wire"
)

type madeUp []byte

func (s madeUp) Size() uint64                     { return uint64(len(s)) }
func (s madeUp) Bytes(offset, size uint64) []byte { return wire.Clip(s, offset, size) }

func dataOf(sections map[string]madeUp) *Data {
	return New(func(name string) unpack.Section { return sections[name] }, nil)
}

func words(words ...uint64) []byte {
	data, _ := binary.Append(nil, binary.LittleEndian, words)
	return data
}

func TestLists(t *testing.T) {
	const rangeBase, rangeStartLength = 5, 7
	d := dataOf(map[string]madeUp{
		"ranges": words(1, 2, ^uint64(0), 0x2000, 3, 4, 0, 0, 5, 6),
		"loc":    slices.Concat(words(1, 2), []byte{1, 0, 'a'}, words(^uint64(0), 0x2000, 3, 4), []byte{1, 0, 'b'}, words(0, 0)),
		"rnglists": slices.Concat(
			[]byte{itemOffsets, 1, 2, rangeBase}, words(0), []byte{itemOffsets, 7, 8, rangeStartLength}, words(0x2003), []byte{1, itemEnd, itemOffsets, 5, 6}),
		"loclists": slices.Concat(
			[]byte{itemView, 0, 0, itemOffsets, 1, 2, 1, 'a', itemBase}, words(0), []byte{itemOffsets, 7, 8, 1, 'x', itemStartLength}, words(0x2003), []byte{1, 1, 'b', itemEnd}),
	})
	for _, version := range []uint64{4, 5} {
		u, start := &unit{data: d, encoding: encoding{version, 4}, base: 0x1000}, value{form: formSecOffset}
		for want, l := range map[string]list{"": u.rangeList(start), "ab": u.locationList(start)} {
			var bounds []uint64
			var expressions string
			for l.next() {
				if l.low < l.high {
					bounds, expressions = append(bounds, l.low, l.high), expressions+string(l.expression)
				}
			}
			if !slices.Equal(bounds, []uint64{0x1001, 0x1002, 0x2003, 0x2004}) || expressions != want {
				t.Errorf("DWARF %d: %#x, %q, want %q", version, bounds, expressions, want)
			}
		}
	}
}

func TestATypeThatContainsItselfGivesAShortPath(t *testing.T) {
	const header, structure, variable = 11, 12, 0x4000
	attr := func(a dwarf.Attr, f form) []byte { return []byte{byte(a), byte(f)} }
	abbrevs := slices.Concat(
		[]byte{1, byte(dwarf.TagCompileUnit), 1, 0, 0},
		[]byte{2, byte(dwarf.TagStructType), 1}, attr(dwarf.AttrByteSize, formData1), []byte{0, 0},
		[]byte{3, byte(dwarf.TagMember), 0}, attr(dwarf.AttrName, formString), attr(dwarf.AttrType, formRef1), attr(dwarf.AttrDataMemberLoc, formData1), []byte{0, 0},
		[]byte{4, byte(dwarf.TagVariable), 0}, attr(dwarf.AttrType, formRef1), attr(dwarf.AttrLocation, formExprloc), []byte{0, 0, 0},
	)
	entries := slices.Concat([]byte{1, 2, 64, 3, 'm', 0, structure, 0, 0, 4, structure, 9, opAddr}, words(variable), []byte{0})
	info := append([]byte{byte(header - 4 + len(entries)), 0, 0, 0, 4, 0, 0, 0, 0, 0, 8}, entries...)
	path, ok := dataOf(map[string]madeUp{"abbrev": abbrevs, "info": info}).Path(variable, 8, 40)
	if !ok || path != strings.Repeat(".m", maxDepth)+"+0x8" {
		t.Errorf("a path of %d bytes: %.40s", len(path), path)
	}
}
