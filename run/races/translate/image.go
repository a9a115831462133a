package translate

import (
	"encoding/binary"
	"io"
	"sort"

	"lockspy/snapshot"
)

// place ties an instruction to its copy.
type place struct {
	original, copied uint32
	// verbatim is how far into the copy the instruction itself stands, or 0 if it was rewritten.
	verbatim, length uint8
	isCall           bool
}

// placeSize is that of struct place of recorder/c/races/code.h.
const placeSize = 12

func (p place) appendTo(records []byte) []byte {
	return append(le.AppendUint32(le.AppendUint32(records, p.original), p.copied), p.verbatim, p.length, bit(p.isCall), 0)
}

func placeOf(record []byte) place {
	return place{le.Uint32(record), le.Uint32(record[4:]), record[8], record[9], record[10] != 0}
}

// header is the first page of a saved image, and struct image of recorder/c/races/code.h.
// The code follows twice, with its checks and with jumps over them, and then the places.
type header struct {
	Size, Checked, Unchecked, CodeSize, Places, PlaceCount uint64
	Start, End                                             uint64 // of the original code
	Fixed                                                  [6][2]uint64
}

// IsWhole reports whether a saved image of some size has all its bytes.
func IsWhole(image io.ReaderAt, size int64) bool {
	var word [8]byte
	_, err := image.ReadAt(word[:], 0)
	return err == nil && le.Uint64(word[:]) == uint64(size)
}

// Original returns the address in the original code of one in a copy that a process has mapped at start.
// The page before the copy has the original's bias, and then the address of the whole image.
func Original(memory snapshot.Memory, start, address uint64) (original uint64, ok bool) {
	var module struct{ Bias, Image uint64 }
	var h header
	read := func(into any, at uint64) bool {
		data := make([]byte, binary.Size(into))
		_, err := binary.Decode(data[:memory.Read(data, at)], le, into)
		return err == nil
	}
	if !read(&module, start-pageSize) || !read(&h, module.Image) {
		return 0, false
	}
	var record [placeSize]byte
	offset, places := address-start, module.Image+h.Places
	next := sort.Search(int(uint32(h.PlaceCount)), func(i int) bool {
		return !read(&record, places+placeSize*uint64(i)) || uint64(placeOf(record[:]).copied) > offset
	})
	if next == 0 || !read(&record, places+placeSize*uint64(next-1)) {
		return 0, false
	}
	p := placeOf(record[:])
	if p.verbatim != 0 && offset >= uint64(p.copied)+uint64(p.verbatim)+uint64(p.length) {
		p.original += uint32(p.length)
	}
	return module.Bias + uint64(p.original), true
}
