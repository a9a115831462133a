package objfile

import (
	"debug/elf"

	"lockspy/snapshot"
)

const (
	pageSize = 4096      // the smallest that either architecture has
	maxImage = 256 << 20 // bytes of one object that are read from a process's memory
)

// readHeaders reads the first page of the object that is loaded at start. That
// gives its layout and its build ID, and every core file has it.
func readHeaders(memory snapshot.Memory, start uint64) (f *file, ok bool) {
	page := make([]byte, pageSize)
	page = page[:memory.Read(page, start)]
	f = new(file)
	defer f.leave(f.enter())
	if _, ok := f.readSegments(page); !ok || f.segmentOf(elf.PT_LOAD) == nil {
		return f, false
	}
	f.readBuildID()
	return f, true
}

// readImage completes a file from readHeaders with the loaded segments, and reports
// whether it got them all. Of the writable ones it takes only the dynamic section.
func (f *file) readImage(memory snapshot.Memory, bias uint64) (whole bool) {
	whole = true
	budget := uint64(maxImage)
	for i := range f.segments {
		s := &f.segments[i]
		if !s.is(elf.PT_DYNAMIC) && (!s.is(elf.PT_LOAD) || s.Flags&elf.PF_W != 0) {
			continue
		}
		// A core file has the first page of most objects, and no more.
		if _, ok := snapshot.Uint32(memory, bias+s.Vaddr+max(s.Filesz, 4)-4); !ok || s.Filesz > budget {
			whole = false
			continue
		}
		budget -= s.Filesz
		data := make([]byte, s.Filesz)
		s.data = data[:memory.Read(data, bias+s.Vaddr)]
	}
	f.imageBias = bias
	return whole
}
