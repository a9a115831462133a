package objfile

import (
	"debug/elf"
	"errors"
	"io/fs"
	"sync"
	"sync/atomic"

	"lockspy/objfile/cfi"
	"lockspy/snapshot"
)

// Module is an ELF object as one process has loaded it.
type Module struct {
	Path string
	// Bias is an address in the process less the same address in the file. In a module
	// from Space.Modules it is set by the first call of any method.
	Bias uint64
	// Interpreter is set by a runtime that shows its language's frames in the place of this module's.
	// Then the module's symbols name it well enough, and neither its debug info nor its code is worth reading.
	Interpreter atomic.Bool

	space    *Space
	mappings snapshot.Mappings

	once    sync.Once
	opened  atomic.Bool
	missing *Gap  // why its file could not be used
	file    *file // empty if nothing could be read
	foreign bool  // it is no ELF file after all, as a JIT compiler's may be
}

// open finds the module's file, or else what memory holds of it.
func (m *Module) open() *file {
	m.once.Do(func() {
		m.file = m.load()
		m.Bias = m.biasOf(m.file)
		m.opened.Store(true)
	})
	return m.file
}

func (m *Module) load() *file {
	process, first := m.space.process, &m.mappings[0]
	var f *file
	err := errNotELF
	if m.Path != VDSO {
		f, err = m.space.store.adopt(process.Files.OpenMapped(first))
	}
	if err == nil && !process.Dumped {
		return f
	}

	image, hasHeaders := readHeaders(process.Memory, first.Start)
	switch {
	case err == nil && (f.machine != process.Arch.Machine || hasHeaders && !sameBuild(f, image)):
		err = errors.New("it is another build than the one that ran")
	case err == nil:
		return f
	case !hasHeaders && errors.Is(err, errNotELF):
		m.foreign = true
		return new(file)
	}
	whole := false
	if hasHeaders {
		for f := range m.finder().withBuildID(image.buildID) {
			if f.hasCode() {
				return f
			}
		}
		image, whole = m.completeImage(image)
	} else {
		image = new(file)
	}
	if m.Path != VDSO {
		m.explainMissing(err, whole)
	}
	return image
}

// completeImage reads the rest of an image, unless another process has given it already.
func (m *Module) completeImage(headers *file) (image *file, whole bool) {
	read := func() (*file, error) {
		if !headers.readImage(m.space.process.Memory, m.biasOf(headers)) {
			return headers, fs.ErrNotExist
		}
		return headers, nil
	}
	var err error
	if headers.buildID == "" || m.space.process.Dumped {
		image, err = read()
	} else {
		image, err = m.space.store.cached(fileKey{buildID: headers.buildID}, read)
	}
	return image, err == nil
}

func (m *Module) explainMissing(err error, inMemory bool) {
	if pathError, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathError.Err
	}
	m.missing = &Gap{Kind: Unusable, Module: m.Path, Cause: err.Error(), Dumped: m.space.process.Dumped}
	if inMemory {
		m.missing.Kind = FromMemory
	}
}

// sameBuild compares a file with the headers that were loaded: by build ID, or by layout if there is none.
func sameBuild(f, headers *file) bool {
	if headers.buildID != "" {
		return f.buildID == headers.buildID
	}
	if len(f.segments) != len(headers.segments) {
		return false
	}
	for i := range f.segments {
		if f.segments[i].ProgHeader != headers.segments[i].ProgHeader {
			return false
		}
	}
	return true
}

// biasOf matches the mappings with a file's segments. Code is the surest match: the
// same file may also be mapped as data, just before it.
func (m *Module) biasOf(f *file) uint64 {
	bias := func(mapping *snapshot.Mapping, s *segment) uint64 {
		return mapping.Start - mapping.Offset - (s.Vaddr - s.Off)
	}
	for i := range m.mappings {
		mapping := &m.mappings[i]
		if !mapping.Executable || mapping.Path == "" {
			continue
		}
		for j := range f.segments {
			if s := &f.segments[j]; s.isCode() && s.Off < mapping.Offset+(mapping.End-mapping.Start) && mapping.Offset < s.Off+s.Filesz {
				return bias(mapping, s)
			}
		}
	}
	first := f.segmentOf(elf.PT_LOAD)
	if first == nil {
		first = new(segment)
	}
	return bias(&m.mappings[0], first)
}

// BuildID returns the GNU build ID in hexadecimal, or "".
func (m *Module) BuildID() string { return m.open().buildID }

// Lookup returns the address in the process, and the size, of the symbol with this raw name.
func (m *Module) Lookup(name string) (addr, size uint64, ok bool) {
	f := m.open()
	s := f.symbolNamed(name)
	if s.name == "" && m.Path == m.space.process.Executable {
		s = m.source().debug.symbolNamed(name)
	}
	if s.name == "" {
		return 0, 0, false
	}
	return s.addr + m.Bias, s.size, true
}

// HasSections reports whether the object has section headers, which one that was read from memory lacks.
func (m *Module) HasSections() bool { return len(m.open().sections) > 0 }

// HasSection reports whether the object has a section of this name.
func (m *Module) HasSection(name string) bool { return m.open().has(name) }

// IsGo reports whether the object holds Go code.
func (m *Module) IsGo() bool {
	f := m.open()
	return f.has(".go.buildinfo") || f.has(".note.go.buildid")
}

// IsCode reports whether an address in the process lies in the object's code.
func (m *Module) IsCode(addr uint64) bool {
	f := m.open()
	s := f.segmentAt(addr - m.Bias)
	return s != nil && s.isCode()
}

// Read is snapshot.Memory for what the file holds. A core file has no code of its own.
func (m *Module) Read(p []byte, addr uint64) int {
	f := m.open()
	return f.read(p, addr-m.Bias)
}

// Row returns the unwind rules at an address in the process, or nil if there are none.
func (m *Module) Row(pc uint64) *cfi.Row {
	f := m.open()
	if row := f.ehRow(pc - m.Bias); row != nil {
		return row
	}
	if row := f.debugRow(pc - m.Bias); row != nil {
		return row
	}
	return m.source().debug.debugRow(pc - m.Bias)
}

func (m *Module) source() *source { return m.open().source(m.finder) }

func (m *Module) finder() *finder { return m.space.store.finder(m.Path, m.space.process.Files.Open) }

func (m *Module) gaps() []Gap {
	gaps := m.file.gaps(m.Path, false)
	if m.missing != nil {
		gaps = append(gaps, *m.missing)
	}
	if s := m.file.foundSource.Load(); s != nil {
		gaps = append(gaps, s.gaps(m.Path)...)
	}
	return gaps
}
