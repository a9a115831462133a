package objfile

import "lockspy/objfile/internal/debuginfo"

// HasSection reports whether the binary has a section of this name.
func (b *Binary) HasSection(name string) bool { return b.file.has(name) }

// AtomicNames returns the variables and members of an atomic type that the compilation unit at an address declares.
func (s *Space) AtomicNames(addr uint64) (names map[string]bool) {
	if m := s.Module(addr); m != nil {
		m.source().withDWARF(func(d *debuginfo.Data) { names = d.AtomicNames(addr - m.Bias) })
	}
	return names
}
