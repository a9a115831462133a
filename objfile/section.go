package objfile

import (
	"debug/elf"

	"lockspy/internal/elfheader"
	"lockspy/objfile/internal/wire"
)

type section struct {
	name  []byte // runs on to the end of the table of names
	kind  elf.SectionType
	flags elf.SectionFlag
	addr  uint64
	link  uint64
	data  []byte
}

func (f *file) readSections(header elfheader.Header) {
	const headerSize = 64
	if header.SectionsAt == 0 {
		return
	}
	r := wire.Reader{Data: f.Fetch(wire.Clip(f.data, header.SectionsAt, headerSize*header.SectionCount))}
	sections := make([]section, len(r.Data)/headerSize)
	nameOffsets := make([]uint64, len(sections))
	for i := range sections {
		s := &sections[i]
		nameOffsets[i] = r.Uint(4)
		s.kind, s.flags, s.addr = elf.SectionType(r.Uint(4)), elf.SectionFlag(r.Uint(8)), r.Uint(8)
		if offset, size := r.Uint(8), r.Uint(8); s.kind != elf.SHT_NOBITS {
			s.data = wire.Clip(f.data, offset, size)
		}
		s.link = r.Uint(4)
		r.Bytes(4 + 8 + 8) // info, alignment and the size of an entry
	}
	wire.Check(header.SectionNames < uint64(len(sections)), "the names of its sections are missing")
	names := f.Fetch(sections[header.SectionNames].data)
	for i := range sections {
		sections[i].name = wire.From(names, nameOffsets[i])
	}
	f.sections = sections
}

// section returns the section of this name, or nil if there is none or it is empty.
func (f *file) section(name string) *section {
	for i := range f.sections {
		if s := &f.sections[i]; len(s.data) > 0 && isCString(s.name, name) {
			return s
		}
	}
	return nil
}

func (f *file) has(section string) bool {
	defer f.leave(f.enter())
	return f.section(section) != nil
}

func (s *section) covers(addr uint64) bool { return s != nil && addr-s.addr < uint64(len(s.data)) }

// stored returns the bytes that the file has for a section, which may be nil.
func (s *section) stored() []byte {
	if s == nil {
		return nil
	}
	return s.data
}

// isCString reports whether data begins with s and a NUL.
func isCString(data []byte, s string) bool {
	return len(data) > len(s) && data[len(s)] == 0 && string(data[:len(s)]) == s
}
