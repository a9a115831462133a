package objfile

import (
	"cmp"
	"debug/elf"
	"errors"
	"io/fs"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"

	"lockspy/internal/safefile"
	"lockspy/objfile/cfi"
	"lockspy/objfile/internal/wire"
)

// Binary is a program or a library that is read as a file, without any process. Its addresses are those of the link.
type Binary struct {
	Path  string
	file  *file
	store *Store
}

// Open opens an ELF file by its path.
func (s *Store) Open(path string) (*Binary, error) {
	f, err := s.adopt(safefile.Open(path))
	if pathError, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathError.Err
	}
	if err != nil {
		return nil, err
	}
	path, err = filepath.Abs(path)
	return &Binary{Path: path, file: f, store: s}, err
}

// Is reports whether two binaries are one file.
func (b *Binary) Is(other *Binary) bool { return b.file == other.file }

// Machine returns the processor that it is for.
func (b *Binary) Machine() elf.Machine { return b.file.machine }

// BuildID returns the GNU build ID in hexadecimal, or "".
func (b *Binary) BuildID() string { return b.file.buildID }

// HasSection reports whether the binary has a section of this name.
func (b *Binary) HasSection(name string) bool { return b.file.has(name) }

// Segment is a part of a binary that is loaded.
type Segment struct {
	Start, End uint64
	// Stored is how many of its bytes the file should have, and Missing how many of those it lacks.
	Stored, Missing uint64
	IsCode          bool
	// IsFixed is set if nothing writes to it once it is loaded. Such a segment may lie within another.
	IsFixed bool
}

// Segments returns what is loaded.
func (b *Binary) Segments() (segments []Segment) {
	for _, s := range b.file.segments {
		if s.is(elf.PT_LOAD) || s.is(elf.PT_GNU_RELRO) {
			segments = append(segments, Segment{s.Vaddr, s.Vaddr + s.Memsz, s.Filesz, s.Filesz - uint64(len(s.data)), s.isCode(), s.Flags&elf.PF_W == 0})
		}
	}
	return segments
}

// Read is snapshot.Memory for what the file holds. It changes nothing, so many may read at once.
func (b *Binary) Read(p []byte, addr uint64) (n int) {
	f := b.file
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	f.try(func() { n = copy(p, f.Fetch(wire.Clip(f.unfetched(addr), 0, uint64(len(p))))) })
	return n
}

// Row returns the unwind rules at an address, or nil.
func (b *Binary) Row(pc uint64) *cfi.Row { return b.file.ehRow(pc) }

// Extent is the code of a function, or of a part of one.
type Extent struct{ Start, End uint64 }

// Instructions returns the sections of code in a segment, or all of it if it has none. Some linkers put constants there too.
func (b *Binary) Instructions(s Segment) (code []Extent) {
	whole := Extent{s.Start, min(s.End, s.Start+s.Stored)}
	for _, section := range b.file.sections {
		if section.flags&elf.SHF_EXECINSTR != 0 && whole.Start <= section.addr && section.addr < whole.End {
			code = append(code, Extent{section.addr, min(whole.End, section.addr+uint64(len(section.data)))})
		}
	}
	if code == nil {
		return []Extent{whole}
	}
	return code
}

// Functions returns the functions in the order of their addresses: those of the unwind table, which
// stripping leaves, and those that only a symbol tells of.
func (b *Binary) Functions() (extents []Extent) {
	f := b.file
	add := func(start, end uint64) {
		if s := f.segmentAt(start); s != nil && s.isCode() && start < end && end-s.Vaddr <= uint64(len(s.data)) {
			extents = append(extents, Extent{start, end})
		}
	}
	f.ehRow(0) // which opens the table
	func() {
		defer f.leave(f.enter())
		if s := f.section(".eh_frame"); s != nil {
			cfi.FromEHFrame(f.Fetch(s.data), s.addr).Extents(add)
		} else if f.ehFrame.table != nil {
			f.ehFrame.table.Extents(add)
		}
	}()
	func() {
		defer f.leave(f.enter())
		for t, i := f.symbolTable(), uint32(0); i < t.count(); i++ {
			if s, _, ok := t.entry(i); ok && s.function {
				add(s.addr, s.addr+s.size)
			}
		}
	}()
	slices.SortStableFunc(extents, func(a, b Extent) int { return cmp.Compare(a.Start, b.Start) })
	var end uint64
	return slices.DeleteFunc(extents, func(e Extent) bool {
		overlaps := e.Start < end
		if !overlaps {
			end = e.End
		}
		return overlaps
	})
}

func (b *Binary) source() *source {
	return b.file.source(func() *finder {
		resolved, _ := filepath.EvalSymlinks(b.Path)
		return b.store.finder(resolved)
	})
}

// Symbol is a function or a variable, with its raw name.
type Symbol struct {
	Name          string
	Address, Size uint64
}

// SymbolAt returns the symbol that covers an address. Its name is empty if there is none.
func (b *Binary) SymbolAt(addr uint64) Symbol {
	s := b.source().symbolAt(addr)
	return Symbol{s.name, s.addr, s.size}
}

// FunctionsNamed returns the addresses of the functions that have a raw name that passes a test.
func (b *Binary) FunctionsNamed(test func(name string) bool) (addresses []uint64) {
	search := func(f *file) {
		defer f.leave(f.enter())
		for t, i := f.symbolTable(), uint32(0); i < t.count(); i++ {
			if s, offset, ok := t.entry(i); ok && s.function {
				if name, _, _ := strings.Cut(wire.String(wire.From(t.names, uint64(offset))), "@"); test(name) {
					addresses = append(addresses, s.addr)
				}
			}
		}
	}
	if search(b.file); b.source().debug != b.file {
		search(b.source().debug)
	}
	return addresses
}

// Locate is Space.Locate for an address in the file.
func (b *Binary) Locate(addr uint64) []Location { return b.source().locate(addr) }

// Variable is Space.Variable for an address in the file, and a lock of unknown size.
func (b *Binary) Variable(addr uint64) string { return b.source().variable(addr, 0) }

// HasDebugInfo reports whether it has DWARF, in itself or in a debug file.
func (b *Binary) HasDebugInfo() bool {
	s := b.source()
	return !s.namesOnly && s.debug.hasDWARF() && !s.lacksSharedFile()
}

// Gaps returns what was needed so far and could not be read.
func (b *Binary) Gaps() []Gap {
	gaps := b.file.gaps(b.Path, false)
	if s := b.file.foundSource.Load(); s != nil {
		gaps = append(gaps, s.gaps(b.Path)...)
	}
	return gaps
}
