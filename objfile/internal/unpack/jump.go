package unpack

import (
	"bytes"
	"encoding/binary"
	"io"
	"slices"
	"sync"

	"github.com/klauspost/compress/flate"
)

// Deflate has no index, and a block may copy from the 32 KiB before it. But it can be
// entered at any block by unpacking twice, after two different made-up histories: bytes
// that agree owe nothing to the history, and soon a whole window of them does. A landmark
// among them tells the offset.

const (
	history = 32 << 10
	// runUp is enough, mostly, to get from where a jump enters to the checkpoint that it finds.
	runUp        = 1100 << 10
	longestRunUp = 8 << 20
	// LandmarkSize is the length of a landmark.
	LandmarkSize = 12
)

// Landmarks recognises places in a section whose offsets are known.
type Landmarks interface {
	// Find returns the position in data of the first landmark, and its offset in the section.
	Find(data []byte) (position int, offset uint64, ok bool)
	// Contradict reports whether data cannot be what lies at offset.
	Contradict(offset uint64, data []byte) bool
}

// Guide lets a large compressed section skip what lies before the parts that are read.
func Guide(section Section, landmarks func() Landmarks) {
	if s, ok := section.(*seekable); ok {
		s.landmarks = landmarks()
	}
}

// approach adds checkpoints until one is near enough before offset. It aims further ahead each time.
func (s *seekable) approach(offset uint64) {
	for lead := uint64(runUp); lead < longestRunUp && s.distanceTo(offset) > lead+runUp; lead += lead / 2 {
		s.jump(offset - lead)
	}
}

// jump enters the stream at about an offset, by interpolating between the checkpoints around it.
func (s *seekable) jump(offset uint64) {
	i := s.checkpointsUpTo(offset)
	before, after := s.checkpoints[i-1], flate.InflateCheckpoint{UncompressedOffset: int64(s.size), CompressedOffset: int64(len(s.packed))}
	if i < len(s.checkpoints) {
		after = s.checkpoints[i]
	}
	share := float64(int64(offset)-before.UncompressedOffset) / float64(after.UncompressedOffset-before.UncompressedOffset)
	from := before.CompressedOffset + int64(share*float64(after.CompressedOffset-before.CompressedOffset))

	const longestBlock = 256 << 10
	for bit := 8 * from; bit < 8*min(from+longestBlock, int64(len(s.packed))-16); bit++ {
		if !mayBeginBlock(s.packed, bit) {
			continue
		}
		found, isBlock := s.enterAt(bit)
		if !isBlock {
			continue
		}
		if found.Window != nil && before.UncompressedOffset < found.UncompressedOffset && found.UncompressedOffset < after.UncompressedOffset {
			s.checkpoints = slices.Insert(s.checkpoints, i, found)
		}
		s.file.Release(s.packed[from:max(from, found.CompressedOffset)])
		return
	}
}

// mayBeginBlock reports whether the header of a block with its own codes begins at a bit: RFC 1951, 3.2.7.
func mayBeginBlock(packed []byte, bit int64) bool {
	bitsAt := func(bit int64) uint64 { return binary.LittleEndian.Uint64(packed[bit/8:]) >> (bit % 8) }
	header := bitsAt(bit)
	if header&7 != 0b100 || header>>3&31 > 29 || header>>8&31 > 29 {
		return false
	}
	lengths, space := bitsAt(bit+17), 0
	for range 4 + header>>13&15 {
		space += 128 >> (lengths & 7) & 127
		lengths >>= 3
	}
	return space == 128 // the lengths make a complete code
}

// enterAt unpacks from a bit on until it has a true checkpoint. If it gives up, that has no Window.
func (s *seekable) enterAt(bit int64) (found flate.InflateCheckpoint, isBlock bool) {
	var ends []flate.InflateCheckpoint
	open := func(filler byte, options ...flate.ReaderOpt) io.Reader {
		start := flate.InflateCheckpoint{CompressedOffset: bit / 8, BitOffset: uint8(bit % 8), Window: bytes.Repeat([]byte{filler}, history)}
		return inflate(s.packed[bit/8:], append(options, flate.WithResumeFrom(start))...)
	}
	first := open(0x00, flate.WithEobCallback(func(end flate.InflateCheckpoint) {
		end.Window = nil
		ends = append(ends, end)
	}))
	second := sync.OnceValue(func() io.Reader { return open(0xff) })

	one, other := s.runUps[0][:0], s.runUps[1][:0]
	defer func() { s.runUps = [2][]byte{one, other} }()
	more := func(data *[]byte, source io.Reader) bool {
		*data = slices.Grow(*data, history)[:len(*data)+history]
		_, err := io.ReadFull(source, (*data)[len(*data)-history:])
		return err == nil
	}
	origin := int64(-1) // the offset of one[0]
	for searched := 0; len(one) < longestRunUp; {
		if !more(&one, first) || !more(&other, second()) {
			return found, len(one) > 4*history
		}
		for origin < 0 {
			at, offset, ok := s.landmarks.Find(other[searched:])
			if !ok {
				searched = len(other) - LandmarkSize + 1
				break
			}
			if at += searched; bytes.Equal(one[at:][:LandmarkSize], other[at:][:LandmarkSize]) {
				origin = int64(offset) - int64(at)
			}
			searched = at + 1
		}
		for ; len(ends) > 0 && ends[0].UncompressedOffset <= int64(len(one)); ends = ends[1:] {
			end := int(ends[0].UncompressedOffset)
			if origin >= 0 && end >= history && bytes.Equal(one[end-history:end], other[end-history:end]) {
				found = ends[0]
				found.Window, found.UncompressedOffset = bytes.Clone(one[end-history:end]), origin+int64(end)
				return found, true
			}
		}
	}
	return found, true
}
