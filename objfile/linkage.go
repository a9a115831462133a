package objfile

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"strings"

	"lockspy/objfile/internal/wire"
)

// MayExport reports whether a name occurs among the object's dynamic symbols. Unlike Lookup it
// reads neither the full symbol table nor a debug file, so it is cheap to ask of every program.
func (m *Module) MayExport(name string) bool {
	f := m.open()
	defer f.leave(f.enter())
	return bytes.Contains(f.Fetch(f.section(".dynstr").stored()), []byte(name+"\x00"))
}

// GOTEntry reports whether addr is in the global offset table, and names the symbol that the loader puts there, if any.
func (m *Module) GOTEntry(addr uint64) (symbol string, ok bool) {
	f := m.open()
	return f.gotEntry(addr - m.Bias)
}

// InPLT reports whether addr is in the procedure linkage table, where an entry of the GOT points until it is bound.
func (m *Module) InPLT(addr uint64) bool {
	f := m.open()
	defer f.leave(f.enter())
	return f.section(".plt").covers(addr - m.Bias)
}

func (f *file) gotEntry(addr uint64) (symbol string, ok bool) {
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
