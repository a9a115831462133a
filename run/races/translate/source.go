package translate

import (
	"cmp"
	"debug/elf"
	"errors"
	"fmt"
	"hash/crc32"
	"math"
	"path"
	"slices"
	"strings"

	"lockspy/objfile"
)

// Level says how much is added to a file's code.
type Level uint8

// The levels.
const (
	Bare        Level = iota // nothing, for lockspy's own library
	SystemCalls              // for the C library, whose hooks stand in for its accesses
	Accesses
)

// LevelOf returns the level for any file but lockspy's own library.
func LevelOf(file string) Level {
	name := path.Base(file)
	isPart := func(prefix string) bool { return strings.HasPrefix(name, prefix) }
	if objfile.IsLibc(file) || slices.ContainsFunc([]string{"ld-linux", "libm.so", "libm-2.", "libmvec.", "libgcc_s.", "libdl.", "libdl-2.", "librt.", "librt-2.", "libnss_", "libresolv"}, isPart) {
		return SystemCalls
	}
	return Accesses
}

// Source is a file that can be translated.
type Source struct {
	binary *objfile.Binary
	level  Level
	code   []objfile.Extent
	fixed  []objfile.Extent
}

// NewSource finds a file's code, or says why it must run as it is.
func NewSource(binary *objfile.Binary, level Level) (*Source, error) {
	switch {
	case binary.Machine() != elf.EM_X86_64:
		return nil, errors.New("it is not for x86-64")
	case binary.HasSection(".go.buildinfo") || binary.HasSection(".note.go.buildid"):
		return nil, errors.New("it has Go code, for which there is go build -race")
	case binary.HasSection("__rseq_cs"):
		return nil, errors.New("it has restartable sequences, which the kernel knows by their addresses")
	}
	s := &Source{binary: binary, level: level}
	for _, segment := range binary.Segments() {
		switch {
		case segment.IsCode && (segment.End > math.MaxInt32 || segment.Missing > 0):
			return nil, errors.New("its code is cut short, or lies beyond 2 GB")
		case segment.IsCode && !segment.IsFixed:
			return nil, errors.New("its code is writable")
		case segment.IsCode:
			s.code = append(s.code, binary.Instructions(segment)...)
		}
		if segment.IsFixed {
			s.fixed = append(s.fixed, objfile.Extent{Start: segment.Start, End: segment.End})
		}
	}
	if len(s.code) == 0 {
		return nil, errors.New("it has no code")
	}
	slices.SortFunc(s.code, func(a, b objfile.Extent) int { return cmp.Compare(a.Start, b.Start) })
	return s, nil
}

func (s *Source) isFixed(address uint64) bool {
	return slices.ContainsFunc(s.fixed, func(e objfile.Extent) bool { return e.Start <= address && address < e.End })
}

func (s *Source) span() (start, end uint64) {
	return s.code[0].Start, s.code[len(s.code)-1].End
}

// read returns the bytes from start to end, in a buffer that it may grow.
func (s *Source) read(buffer []byte, start, end uint64) []byte {
	buffer = slices.Grow(buffer[:0], int(end-start))[:end-start]
	return buffer[:s.binary.Read(buffer, start)]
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
