package debuginfo

import (
	"encoding/binary"
	"slices"

	"lockspy/objfile/internal/unpack"
)

// unitLandmarks recognises a unit by its length, which .debug_aranges gives away: it
// is the distance to the next one.
type unitLandmarks struct {
	starts   []uint64          // sorted
	byLength map[uint32]uint64 // 0 if several have that length
}

func (d *Data) landmarks() unpack.Landmarks {
	l := &unitLandmarks{starts: slices.Compact(slices.Clone(d.starts)), byLength: map[uint32]uint64{}}
	for i, next := range l.starts[1:] {
		start := l.starts[i]
		length := uint32(next - start - 4)
		if _, taken := l.byLength[length]; taken {
			start = 0
		}
		l.byLength[length] = start
	}
	return l
}

// isUnitHeader reports whether data begins a 32-bit unit of DWARF 4 or 5.
func isUnitHeader(data []byte) bool {
	return data[4]&^1 == 4 && data[5] == 0 && (data[4] == 4 && data[10] == 8 || data[4] == 5 && data[6] >= 1 && data[6] <= unitSkeleton && data[7] == 8)
}

func (l *unitLandmarks) Find(data []byte) (position int, offset uint64, ok bool) {
	for ; position+unpack.LandmarkSize <= len(data); position++ {
		if isUnitHeader(data[position:]) {
			if offset = l.byLength[binary.LittleEndian.Uint32(data[position:])]; offset != 0 {
				return position, offset, true
			}
		}
	}
	return 0, 0, false
}

func (l *unitLandmarks) Contradict(offset uint64, data []byte) bool {
	_, isStart := slices.BinarySearch(l.starts, offset)
	return isStart && len(data) >= unpack.LandmarkSize && !isUnitHeader(data)
}
