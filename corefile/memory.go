package corefile

import (
	"debug/elf"
	"io"
	"sort"

	"lockspy/snapshot"
)

// memory reads what was dumped, and code and constants from the files that they
// were mapped from. All else that is absent or cut off is unreadable.
type memory struct {
	dump     io.ReaderAt
	loads    []elf.ProgHeader
	mappings snapshot.Mappings
	images   images
}

func (m *memory) Read(p []byte, addr uint64) int {
	total := 0
	for total < len(p) {
		n := m.readPiece(p[total:], addr+uint64(total))
		if n == 0 {
			break
		}
		total += n
	}
	return total
}

func (m *memory) readPiece(p []byte, addr uint64) int {
	upTo := func(end uint64) []byte { return p[:min(uint64(len(p)), end-addr)] }
	if load := loadAt(m.loads, addr); load != nil && addr-load.Vaddr < load.Filesz {
		n, _ := m.dump.ReadAt(upTo(load.Vaddr+load.Filesz), int64(load.Off+addr-load.Vaddr))
		return n
	}
	if mapping := m.mappings.At(addr); mapping != nil && !mapping.Writable {
		// Relocated data is read-only too by now, but no longer what the file holds.
		if im := m.images.of(mapping); im != nil && im.flagsOf(mapping)&(elf.PF_R|elf.PF_W) == elf.PF_R {
			return im.read(upTo(mapping.End), mapping.Offset+addr-mapping.Start)
		}
	}
	return 0
}

// loadAt returns the segment that contains addr, or nil.
func loadAt(loads []elf.ProgHeader, addr uint64) *elf.ProgHeader {
	if rest := loadsFrom(loads, addr); len(rest) > 0 && rest[0].Vaddr <= addr {
		return &rest[0]
	}
	return nil
}

// loadsFrom returns the segments that end after addr.
func loadsFrom(loads []elf.ProgHeader, addr uint64) []elf.ProgHeader {
	return loads[sort.Search(len(loads), func(i int) bool { return loads[i].Vaddr+loads[i].Memsz > addr }):]
}
