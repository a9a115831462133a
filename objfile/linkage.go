package objfile

import (
	"debug/elf"
	"encoding/binary"
	"strings"

	"lockspy/objfile/internal/wire"
)

// GOTEntry reports whether addr is in the global offset table, and names the symbol that the loader puts there, if any.
func (m *Module) GOTEntry(addr uint64) (symbol string, ok bool) {
	f := m.open()
	return f.gotEntry(addr - m.Bias)
}

// HasSections reports whether the object has section headers, which one that was read from memory lacks.
func (m *Module) HasSections() bool { return len(m.open().sections) > 0 }

// InPLT reports whether addr is in the procedure linkage table, where an entry of the GOT points until it is bound.
func (m *Module) InPLT(addr uint64) bool {
	f := m.open()
	defer f.leave(f.enter())
	return f.section(".plt").covers(addr - m.Bias)
}

func (s *section) covers(addr uint64) bool { return s != nil && addr-s.addr < uint64(len(s.data)) }

func (f *file) gotEntry(addr uint64) (symbol string, ok bool) {
	const relocationSize = 24
	defer f.leave(f.enter())
	lazy, eager := f.section(".got.plt"), f.section(".got")
	if !lazy.covers(addr) && !eager.covers(addr) {
		return "", false
	}
	// Only the PLT's entries can be unbound. The others' names are found where they point.
	symbols, relocations := f.section(".dynsym"), f.Fetch(f.section(".rela.plt").stored())
	for ; symbols != nil && len(relocations) >= relocationSize; relocations = relocations[relocationSize:] {
		if binary.LittleEndian.Uint64(relocations) == addr {
			index := uint64(elf.R_SYM64(binary.LittleEndian.Uint64(relocations[8:])))
			name := binary.LittleEndian.Uint32(f.Fetch(wire.Clip(symbols.data, index*elf.Sym64Size, 4)))
			symbol, _, _ = strings.Cut(wire.String(f.Fetch(f.sections[symbols.link].data)[name:]), "@")
			break
		}
	}
	return symbol, true
}
