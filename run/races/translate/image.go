package translate

import (
	"bufio"
	"cmp"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"io"
	"sort"

	"lockspy/snapshot"
)

// Image is the copy of a file's code.
type Image struct {
	source *Source
	code   []byte
	checks []stretch
	places []place
}

// place ties an instruction to its copy.
type place struct {
	original, copied uint32
	// verbatim is how far into the copy the instruction itself stands, or 0 if it was rewritten.
	verbatim, length uint8
	isCall           bool
}

const placeSize = 12

// header is the first page of a saved image, and struct image of recorder/c/races/code.h.
// The code follows twice, with its checks and with jumps over them, and then the places.
type header struct {
	Size, Checked, Unchecked, CodeSize, Places, PlaceCount uint64
	Start, End                                             uint64 // of the original code
	Fixed                                                  [6][2]uint64
}

// Name tells the image of this source from that of any other. A tool that patches code keeps the build ID, so the code counts too.
func (s *Source) Name() string {
	const part = 1 << 15
	var sum uint32
	var bytes []byte
	for _, code := range s.code {
		for at := code.Start; at < code.End; at += part {
			bytes = s.read(bytes, at, min(at+part, code.End))
			sum = crc32.Update(sum, crc32.IEEETable, bytes)
		}
	}
	_, end := s.span()
	id := s.binary.BuildID()
	return fmt.Sprintf("%s-%x-%08x-%d", cmp.Or(id[:min(len(id), 40)], "none"), end, sum, s.level)
}

// Save writes the image as the target maps it, and uses it up.
func (m *Image) Save(to io.Writer) error {
	code := append(m.code, make([]byte, -len(m.code)&(pageSize-1))...)
	h := header{Checked: pageSize, Unchecked: pageSize, CodeSize: uint64(len(code)), PlaceCount: uint64(len(m.places))}
	if m.source.level == Accesses {
		h.Unchecked += h.CodeSize
	}
	h.Places = h.Unchecked + h.CodeSize
	h.Size = h.Places + placeSize*h.PlaceCount
	h.Start, h.End = m.source.span()
	for i, e := range m.source.fixed[:min(len(m.source.fixed), len(h.Fixed))] {
		h.Fixed[i] = [2]uint64{e.Start, e.End}
	}
	var page [pageSize]byte
	if _, err := binary.Encode(page[:], le, &h); err != nil {
		return err
	}

	out := bufio.NewWriterSize(to, 1<<16) // it keeps the first error for Flush
	_, _ = out.Write(page[:])
	_, _ = out.Write(code)
	if h.Unchecked != h.Checked {
		// The two differ only in the first instruction of each check, so one can replace the other under running threads.
		for _, check := range m.checks {
			code[check.start], code[check.start+1] = shortJump, byte(check.end-check.start-2)
		}
		_, _ = out.Write(code)
	}
	for _, p := range m.places {
		record := le.AppendUint32(le.AppendUint32(out.AvailableBuffer(), p.original), p.copied)
		_, _ = out.Write(append(record, p.verbatim, p.length, bit(p.isCall), 0))
	}
	return out.Flush()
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
	var p struct {
		Original, Copied uint32
		Verbatim, Length uint8
	}
	offset, places := address-start, module.Image+h.Places
	next := sort.Search(int(uint32(h.PlaceCount)), func(i int) bool {
		return !read(&p, places+placeSize*uint64(i)) || uint64(p.Copied) > offset
	})
	if next == 0 || !read(&p, places+placeSize*uint64(next-1)) {
		return 0, false
	}
	if p.Verbatim != 0 && offset >= uint64(p.Copied)+uint64(p.Verbatim)+uint64(p.Length) {
		p.Original += uint32(p.Length)
	}
	return module.Bias + uint64(p.Original), true
}
