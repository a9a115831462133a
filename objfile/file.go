package objfile

import (
	"debug/elf"
	"debug/gosym"
	"encoding/hex"
	"errors"
	"runtime/debug"
	"sync"
	"sync/atomic"

	"lockspy/internal/elfheader"
	"lockspy/internal/filemap"
	"lockspy/objfile/internal/debuginfo"
	"lockspy/objfile/internal/unpack"
	"lockspy/objfile/internal/wire"
)

var errNotELF = errors.New("not a 64-bit little-endian ELF file")

// file is a parsed ELF file. Its addresses are those of the link, not of a process.
//
// Its bytes are mapped and untrusted, so it is used only between enter and leave,
// and nothing that points into them is handed out. They are read only after Fetch.
type file struct {
	*filemap.Map        // nil if its bytes are on the heap
	data         []byte // the whole file; nil for an image that was read from memory
	machine      elf.Machine
	segments     []segment
	sections     []section
	buildID      string
	// imageBias is the bias of the process that an image was read from.
	imageBias uint64

	sourceOnce  sync.Once
	foundSource atomic.Pointer[source]
	// trouble is the first thing in it that could not be read.
	trouble atomic.Pointer[Gap]
	// dwarfUsed is set if its debug info has been read since its pages were last released.
	dwarfUsed atomic.Bool

	// What follows is read when it is first needed.
	mu                  sync.Mutex
	symbols             *symbolTable
	ehFrame, debugFrame rowCache
	debugFrameBytes     unpack.Section // kept, because debugFrame points into it
	dwarf               *debuginfo.Data
	sharedFile          *file // kept, because dwarf points into it
	goTable             *gosym.Table
	dwarfRead, goRead   bool
}

type segment struct {
	elf.ProgHeader
	data []byte // as much of it as is there
}

func (s *segment) is(kind elf.ProgType) bool { return s.Type == kind }

func (s *segment) isCode() bool { return s.is(elf.PT_LOAD) && s.Flags&elf.PF_X != 0 }

// enter locks the file and makes a fault in its bytes a panic, as when it has been
// truncated. Use it as: defer f.leave(f.enter()).
func (f *file) enter() (panicOnFault bool) {
	f.mu.Lock()
	return debug.SetPanicOnFault(true)
}

// leave undoes enter and ends any panic, so that the caller returns what it has so far.
func (f *file) leave(panicOnFault bool) {
	f.note(recover())
	debug.SetPanicOnFault(panicOnFault)
	f.mu.Unlock()
}

// try runs one step on an entered file, so that a panic in it loses that step alone.
func (f *file) try(step func()) {
	defer func() { f.note(recover()) }()
	step()
}

func (f *file) note(panicked any) {
	if panicked != nil && f.trouble.Load() == nil {
		f.trouble.Store(gapOfPanic(panicked))
	}
}

// parseFile reads the headers of a whole ELF file.
func parseFile(data []byte, mapping *filemap.Map) (f *file, err error) {
	f, err = &file{data: data, Map: mapping}, errNotELF
	defer f.leave(f.enter())
	header, ok := f.readSegments(data)
	if !ok {
		return f, errNotELF
	}
	// A file runs without its section headers, so they may be missing or garbage.
	f.try(func() { f.readSections(header) })
	f.try(f.readBuildID)
	return f, nil
}

// readSegments reads the ELF header and the program headers from a file, or from its start.
func (f *file) readSegments(data []byte) (header elfheader.Header, ok bool) {
	if header, ok = elfheader.Parse(f.Fetch(wire.Clip(data, 0, elfheader.Size))); !ok {
		return header, false
	}
	f.machine = header.Machine
	table := f.Fetch(header.SegmentTable(data))
	f.segments = make([]segment, len(table)/elfheader.SegmentSize)
	for i := range f.segments {
		s := elfheader.Segment(table[i*elfheader.SegmentSize:])
		f.segments[i] = segment{s, wire.Clip(data, s.Off, s.Filesz)}
	}
	return header, true
}

func (f *file) readBuildID() {
	const gnuBuildID, longest = 3, 64
	notes := [][]byte{f.section(".note.gnu.build-id").stored()}
	for _, s := range f.segments {
		if s.is(elf.PT_NOTE) {
			notes = append(notes, s.data)
		}
	}
	for _, data := range notes {
		for r := (wire.Reader{Data: f.Fetch(wire.Clip(data, 0, pageSize))}); len(r.Rest()) >= 12; {
			nameSize, size, kind := r.Uint(4), r.Uint(4), r.Uint(4)
			if align4(nameSize)+align4(size) > uint64(len(r.Rest())) {
				break
			}
			name, id := r.Bytes(align4(nameSize)), r.Bytes(align4(size))[:size]
			if kind == gnuBuildID && string(name) == "GNU\x00" && size <= longest {
				f.buildID = hex.EncodeToString(id)
				return
			}
		}
	}
	// The shared file of dwz -5 has no note. Its checksum is what the build ID would have been.
	if link, isShared := f.readDebugSup(); isShared {
		f.buildID = link.id
	}
}

// segmentAt returns the loadable segment that covers addr, or nil.
func (f *file) segmentAt(addr uint64) *segment {
	for i := range f.segments {
		if s := &f.segments[i]; s.is(elf.PT_LOAD) && addr-s.Vaddr < s.Memsz {
			return s
		}
	}
	return nil
}

// segmentOf returns the first segment of a kind, or nil.
func (f *file) segmentOf(kind elf.ProgType) *segment {
	for i := range f.segments {
		if f.segments[i].is(kind) {
			return &f.segments[i]
		}
	}
	return nil
}

// loaded returns the bytes from addr to the end of its segment.
func (f *file) loaded(addr uint64) []byte { return f.Fetch(f.unfetched(addr)) }

func (f *file) unfetched(addr uint64) []byte {
	s := f.segmentAt(addr)
	if s == nil {
		return nil
	}
	return wire.Clip(s.data, addr-s.Vaddr, s.Filesz)
}

func (f *file) read(p []byte, addr uint64) int {
	defer f.leave(f.enter())
	return copy(p, f.Fetch(wire.Clip(f.unfetched(addr), 0, uint64(len(p)))))
}

func align4(n uint64) uint64 { return (n + 3) &^ 3 }
