package objfile

import (
	"cmp"
	"debug/elf"
	"encoding/binary"
	"iter"
	"strings"

	"lockspy/objfile/internal/ranges"
	"lockspy/objfile/internal/unpack"
	"lockspy/objfile/internal/wire"
)

const maxSymbols = 10_000_000

// symbol is a function or a variable that a file defines.
type symbol struct {
	name       string
	addr, size uint64
	function   bool
	local      bool
}

// symbolTable is a file's .symtab, or else its .dynsym. Entries are decoded only when they match.
type symbolTable struct {
	entries, names []byte
	index          *ranges.Index[uint32]
	byAddress      map[uint64]symbol
	byName         map[string]symbol
}

func (f *file) symbolTable() *symbolTable {
	if f.symbols != nil {
		return f.symbols
	}
	t := &symbolTable{byAddress: map[uint64]symbol{}, byName: map[string]symbol{}}
	f.symbols = t
	var entries, names []byte
	if s := cmp.Or(f.section(".symtab"), f.section(".dynsym")); s != nil {
		wire.Check(s.link < uint64(len(f.sections)), "the names of its symbols are missing")
		entries, names = s.data, f.sections[s.link].data
	} else {
		entries, names = f.dynamicSymbols()
	}
	if len(entries) > maxSymbols*elf.Sym64Size {
		panic(unpack.Limit("it has more than 10 million symbols"))
	}
	t.entries, t.names = f.Fetch(entries), f.Fetch(names)
	return t
}

func (t *symbolTable) count() uint32 { return uint32(len(t.entries) / elf.Sym64Size) }

// entry decodes all of a symbol but its name, and reports whether it is a definition.
func (t *symbolTable) entry(i uint32) (s symbol, name uint32, ok bool) {
	const indirectFunction = 10 // STT_GNU_IFUNC
	raw := t.entries[int(i)*elf.Sym64Size:][:elf.Sym64Size]
	kind, home := elf.ST_TYPE(raw[4]), elf.SectionIndex(binary.LittleEndian.Uint16(raw[6:]))
	s = symbol{
		addr:     binary.LittleEndian.Uint64(raw[8:]),
		size:     binary.LittleEndian.Uint64(raw[16:]),
		function: kind == elf.STT_FUNC || kind == indirectFunction,
		local:    elf.ST_BIND(raw[4]) == elf.STB_LOCAL,
	}
	ok = (s.function || kind == elf.STT_OBJECT) && home != elf.SHN_UNDEF && home != elf.SHN_ABS
	return s, binary.LittleEndian.Uint32(raw), ok
}

// symbolAt returns the symbol that covers addr. Its name is empty if there is none.
func (f *file) symbolAt(addr uint64) (best symbol) {
	defer f.leave(f.enter())
	t := f.symbolTable()
	if s, ok := t.byAddress[addr]; ok {
		return s
	}
	for i := range t.covering(addr) {
		s, name, _ := t.entry(i)
		s.name, _, _ = strings.Cut(wire.String(wire.From(t.names, uint64(name))), "@")
		if best.name == "" || s.name != "" && compareAliases(s, best) < 0 {
			best = s
		}
	}
	t.byAddress[addr] = best
	return best
}

// covering yields the definitions that cover addr. Most looks ask about so few addresses that an index would not pay.
func (t *symbolTable) covering(addr uint64) iter.Seq[uint32] {
	const mostScans = 32
	return func(yield func(uint32) bool) {
		if len(t.byAddress) < mostScans {
			for i, rest := uint32(0), t.entries; len(rest) >= elf.Sym64Size; i, rest = i+1, rest[elf.Sym64Size:] {
				if start := binary.LittleEndian.Uint64(rest[8:]); addr-start < binary.LittleEndian.Uint64(rest[16:]) && start <= addr {
					if _, _, ok := t.entry(i); ok && !yield(i) {
						return
					}
				}
			}
			return
		}
		for r := range t.indexed().Covering(addr) {
			if !yield(r.Value) {
				return
			}
		}
	}
}

func (t *symbolTable) indexed() *ranges.Index[uint32] {
	if t.index == nil {
		t.index = new(ranges.Index[uint32])
		t.index.Grow(int(t.count()))
		for i := range t.count() {
			if s, _, ok := t.entry(i); ok {
				t.index.Add(s.addr, s.addr+s.size, i)
			}
		}
	}
	return t.index
}

// compareAliases orders the symbols at one address: the tightest first, then the
// name that a programmer would have written.
func compareAliases(a, b symbol) int {
	privacy := func(s symbol) int {
		underscores := span(s.name, "_")
		if s.local {
			return 100 + underscores
		}
		return underscores
	}
	return cmp.Or(cmp.Compare(a.size, b.size), privacy(a)-privacy(b), len(a.name)-len(b.name), cmp.Compare(a.name, b.name))
}

// symbolNamed returns the symbol of a name, a global one if there is a choice.
func (f *file) symbolNamed(name string) (found symbol) {
	defer f.leave(f.enter())
	t := f.symbolTable()
	if s, ok := t.byName[name]; ok {
		return s
	}
	for i := t.count(); i > 0 && found.name == ""; i-- { // local symbols come first
		s, offset, ok := t.entry(i - 1)
		text := wire.Clip(t.names, uint64(offset), uint64(len(name))+1)
		if ok && len(text) > len(name) && string(text[:len(name)]) == name && (text[len(name)] == 0 || text[len(name)] == '@') {
			found, found.name = s, name
		}
	}
	t.byName[name] = found
	return found
}
