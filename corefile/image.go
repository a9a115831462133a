package corefile

import (
	"bytes"
	"debug/elf"
	"os"
	"slices"
	"sort"
	"sync"
	"sync/atomic"

	"lockspy/internal/elfheader"
	"lockspy/snapshot"
)

const (
	pageSize = 4096
	// maxImages is far above what a process loads, and bounds the cost of a forged core.
	maxImages = 1 << 14
)

// image is a loaded program or library. A core holds its first page, with the
// headers and the build ID, but not its code and constants.
type image struct {
	first     snapshot.Mapping
	firstPage []byte
	loads     []elf.ProgHeader // at their addresses in the process
	files     snapshot.Files

	once sync.Once
	file atomic.Pointer[os.File] // nil if it is missing or another build
}

// images are ordered by address.
type images []*image

func findImages(mapped snapshot.Mappings, dumped snapshot.Memory, files snapshot.Files) images {
	var found images
	page := make([]byte, pageSize)
	for _, m := range mapped {
		if m.Offset != 0 || found.of(&m) != nil || dumped.Read(page, m.Start) < pageSize {
			continue
		}
		loads := slices.DeleteFunc(segmentsAt(m.Start, page), func(s elf.ProgHeader) bool { return !isLoad(s) })
		if len(loads) > 0 && len(found) < maxImages {
			found = append(found, &image{first: m, firstPage: bytes.Clone(page), loads: loads, files: files})
		}
	}
	return found
}

// segmentsAt returns the segments of the ELF file whose first page is at base, with
// their addresses in the process. It returns none for any other page.
func segmentsAt(base uint64, page []byte) []elf.ProgHeader {
	header, isELF := elfheader.Parse(page)
	if !isELF {
		return nil
	}
	segments := elfheader.Segments(header.SegmentTable(page))
	first := slices.IndexFunc(segments, isLoad)
	if first < 0 {
		return nil
	}
	bias := base - (segments[first].Vaddr - segments[first].Off)
	for i := range segments {
		segments[i].Vaddr += bias
	}
	return segments
}

func isLoad(segment elf.ProgHeader) bool { return segment.Type == elf.PT_LOAD }

// of returns the image that m is part of, or nil.
func (all images) of(m *snapshot.Mapping) *image {
	i := sort.Search(len(all), func(i int) bool { return all[i].first.Start > m.Start }) - 1
	if i < 0 || all[i].first.Path != m.Path {
		return nil
	}
	if last := all[i].loads[len(all[i].loads)-1]; m.Start >= last.Vaddr+last.Memsz {
		return nil
	}
	return all[i]
}

// close does not wait for an open that a dead file system holds up.
func (all images) close() {
	for _, im := range all {
		if file := im.file.Load(); file != nil {
			_ = file.Close()
		}
	}
}

// flagsOf returns the permissions that the loader gave m.
func (im *image) flagsOf(m *snapshot.Mapping) elf.ProgFlag {
	for _, load := range im.loads {
		if load.Vaddr < m.End && m.Start < load.Vaddr+load.Memsz {
			return load.Flags
		}
	}
	return 0 // padding between segments
}

// read reads from the file, provided that it begins as the mapped one did.
func (im *image) read(p []byte, offset uint64) int {
	im.once.Do(func() {
		file, err := im.files.OpenMapped(&im.first)
		if err != nil {
			return
		}
		// Stripping rewrites the ELF header, and leaves the same build.
		page := make([]byte, pageSize)
		if _, err := file.ReadAt(page, 0); err == nil && bytes.Equal(page[elfheader.Size:], im.firstPage[elfheader.Size:]) {
			im.file.Store(file)
		} else {
			_ = file.Close()
		}
	})
	file := im.file.Load()
	if file == nil {
		return 0
	}
	n, _ := file.ReadAt(p, int64(offset))
	return n
}
