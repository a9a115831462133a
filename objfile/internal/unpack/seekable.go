package unpack

import (
	"bytes"
	"io"
	"slices"
	"sort"

	"github.com/klauspost/compress/flate"

	"lockspy/internal/filemap"
)

// checkpointEvery trades memory, 32 KiB a checkpoint, against the time to go back.
const checkpointEvery = 512 << 10

// seekable is a large deflate stream. It leaves checkpoints as it goes, so that it can
// keep nothing else and still go back cheaply.
type seekable struct {
	file        *filemap.Map
	packed      []byte
	size        uint64
	checkpoints []flate.InflateCheckpoint // sorted; the first is the start

	landmarks Landmarks // nil if it cannot jump
	runUps    [2][]byte // enterAt's buffers

	source   io.Reader // stands at the end of window
	window   []byte
	offset   uint64 // of window
	released int64  // bytes of packed whose pages were given back
}

func inflate(packed []byte, options ...flate.ReaderOpt) io.Reader {
	return flate.NewReaderOpts(bytes.NewBuffer(packed), options...)
}

func (s *seekable) Size() uint64 { return s.size }

func (s *seekable) Bytes(offset, size uint64) []byte {
	if offset >= s.size {
		return nil
	}
	if size = min(size, s.size-offset); size > maxHeld/4 {
		panic(Limit("a unit of compressed debug info is larger than 256 MiB"))
	}
	s.seek(offset)
	if have := uint64(len(s.window)); have < size {
		grown := make([]byte, size)
		fill(s.source, grown[copy(grown, s.window):])
		s.window = grown
	}
	if s.landmarks != nil && s.landmarks.Contradict(offset, s.window) {
		*s = seekable{file: s.file, packed: s.packed, size: s.size, checkpoints: s.checkpoints[:1]}
		return s.Bytes(offset, size)
	}
	return s.window[:size:size]
}

// checkpointsUpTo counts the checkpoints at or before offset.
func (s *seekable) checkpointsUpTo(offset uint64) int {
	return sort.Search(len(s.checkpoints), func(i int) bool { return uint64(s.checkpoints[i].UncompressedOffset) > offset })
}

// distanceTo returns how much has to be unpacked to get to offset.
func (s *seekable) distanceTo(offset uint64) uint64 {
	distance := offset - uint64(s.checkpoints[s.checkpointsUpTo(offset)-1].UncompressedOffset)
	if offset >= s.offset {
		return min(distance, offset-s.offset)
	}
	return distance
}

// seek makes the window begin at offset.
func (s *seekable) seek(offset uint64) {
	if s.landmarks != nil {
		s.approach(offset)
	}
	nearest := s.checkpoints[s.checkpointsUpTo(offset)-1]
	if s.source == nil || offset < s.offset || uint64(nearest.UncompressedOffset) > s.offset+uint64(len(s.window)) {
		s.source = inflate(s.packed[nearest.CompressedOffset:], flate.WithResumeFrom(nearest), flate.WithEobCallback(s.passed))
		s.window, s.offset, s.released = nil, uint64(nearest.UncompressedOffset), nearest.CompressedOffset
	}
	if skip := offset - s.offset; skip <= uint64(len(s.window)) {
		s.window = s.window[skip:]
	} else {
		if _, err := io.CopyN(io.Discard, s.source, int64(skip)-int64(len(s.window))); err != nil {
			s.source = nil
			panic(err)
		}
		s.window = nil
	}
	s.offset = offset
}

// passed is called at the end of each deflate block.
func (s *seekable) passed(here flate.InflateCheckpoint) {
	i := s.checkpointsUpTo(uint64(here.UncompressedOffset))
	const mostCheckpoints = 4096
	if here.UncompressedOffset-s.checkpoints[i-1].UncompressedOffset >= max(checkpointEvery, int64(s.size/mostCheckpoints)) {
		here.Window = bytes.Clone(here.Window)
		s.checkpoints = slices.Insert(s.checkpoints, i, here)
	}
	if here.CompressedOffset-s.released >= checkpointEvery/4 {
		s.file.Release(s.packed[s.released:here.CompressedOffset])
		s.released = here.CompressedOffset
	}
}
