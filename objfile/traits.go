package objfile

import (
	"debug/elf"

	"lockspy/objfile/internal/debuginfo"
)

// HasSection reports whether the binary has a section of this name.
func (b *Binary) HasSection(name string) bool { return b.file.has(name) }

// Unit is what a compilation unit tells of its source.
type Unit struct {
	Files []string
	// Atomics are the variables and members whose type is _Atomic. A pointer to one is there as "*name".
	Atomics map[string]bool
}

// UnitAt returns the unit that has the code at an address. It is empty without debug info.
func (s *Space) UnitAt(addr uint64) (unit Unit) {
	if m := s.Module(addr); m != nil {
		m.source().withDWARF(func(d *debuginfo.Data) { unit = Unit{d.FilesAt(addr - m.Bias), d.AtomicNames(addr - m.Bias)} })
	}
	return unit
}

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
