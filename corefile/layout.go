package corefile

import (
	"bufio"
	"bytes"
	"cmp"
	"debug/elf"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"

	"lockspy/internal/elfheader"
	"lockspy/snapshot"
)

const (
	// manySegments in the header (PN_XNUM) stands for a count that does not fit there.
	manySegments = 0xffff
	// maxSegments is four times the highest vm.max_map_count that distributions set.
	maxSegments = 1 << 22

	apportMagic = "ProblemType:"
)

var le = binary.LittleEndian

// layout is what the ELF headers say.
type layout struct {
	arch  *snapshot.Arch
	notes elf.ProgHeader
	loads []elf.ProgHeader // ordered by address, and not overlapping
	size  uint64           // of the file, had it been written in full
}

// checkHeader returns the architecture of a core that begins with these bytes.
func checkHeader(header []byte) (*snapshot.Arch, error) {
	parsed, _ := elfheader.Parse(header)
	switch {
	case len(header) == 0:
		return nil, errors.New("it is empty; a core is left so when `ulimit -c` is too low or the disk is full")
	case bytes.HasPrefix(header, []byte(apportMagic)):
		return nil, errors.New("it is a crash report of Apport; run `apport-unpack FILE DIR` and give DIR/CoreDump")
	case !bytes.HasPrefix(header, []byte(elf.ELFMAG)):
		return nil, errors.New("it unpacks to something that is not a core file; if it is an archive or a report, unpack it first")
	case len(header) < elfheader.Size:
		return nil, errCutInHeaders
	case elf.Data(header[elf.EI_DATA]) != elf.ELFDATA2LSB:
		return nil, errors.New("it is from a big-endian machine; lockspy reads x86-64 and arm64, so try gdb")
	case parsed.Type != elf.ET_CORE:
		return nil, errors.New("it is a program or a library, not a core file; give the PID of the running program, or its core")
	case elf.Class(header[elf.EI_CLASS]) != elf.ELFCLASS64:
		return nil, errors.New("it is the core of a 32-bit process; lockspy reads x86-64 and arm64, so try gdb")
	}
	if arch := snapshot.ArchOf(parsed.Machine); arch != nil {
		return arch, nil
	}
	return nil, fmt.Errorf("it is a core for %v; lockspy reads x86-64 and arm64, so try gdb", parsed.Machine)
}

var errCutInHeaders = errors.New("the core is truncated within its headers; copy it again, or dump it again with more room")

func readLayout(dump *io.SectionReader) (*layout, error) {
	header := make([]byte, elfheader.Size)
	n, _ := dump.ReadAt(header, 0)
	arch, err := checkHeader(header[:n])
	if err != nil {
		return nil, err
	}
	parsed, _ := elfheader.Parse(header)
	at, count := parsed.SegmentsAt, int(parsed.SegmentCount)
	table := bufio.NewReaderSize(io.NewSectionReader(dump, int64(at), dump.Size()), 64<<10)

	l := &layout{arch: arch}
	entry := make([]byte, elfheader.SegmentSize)
	// The true count of many segments is in the section table. Without it, the list ends where contents begin.
	contents := uint64(math.MaxUint64)
	for i := 0; i < count || count == manySegments && at+elfheader.SegmentSize <= contents; i, at = i+1, at+elfheader.SegmentSize {
		if i == maxSegments {
			return nil, fmt.Errorf("the core has more than %d segments, which is lockspy's limit; try gdb", maxSegments)
		}
		if _, err := io.ReadFull(table, entry); err != nil {
			return nil, errCutInHeaders
		}
		segment := elfheader.Segment(entry)
		if segment.Filesz > 0 {
			contents = min(contents, segment.Off)
			l.size = max(l.size, segment.Off+segment.Filesz)
		}
		switch {
		case segment.Type == elf.PT_NOTE && l.notes.Filesz == 0:
			l.notes = segment
		case segment.Type == elf.PT_LOAD:
			segment.Filesz = min(segment.Filesz, segment.Memsz)
			l.loads = append(l.loads, segment)
		}
	}
	l.loads = disjoint(l.loads, func(s elf.ProgHeader) (uint64, uint64) { return s.Vaddr, s.Vaddr + s.Memsz })
	return l, nil
}

// disjoint sorts ranges, and drops those that are empty or overlap an earlier one.
func disjoint[T any](ranges []T, bounds func(T) (start, end uint64)) []T {
	slices.SortStableFunc(ranges, func(a, b T) int {
		first, _ := bounds(a)
		second, _ := bounds(b)
		return cmp.Compare(first, second)
	})
	kept, reached := ranges[:0], uint64(0)
	for _, r := range ranges {
		if start, end := bounds(r); start >= reached && end > start {
			kept, reached = append(kept, r), end
		}
	}
	return kept
}
