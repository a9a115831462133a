package objfile

import (
	"cmp"
	"debug/elf"
	"encoding/binary"
	"slices"
	"strings"

	"lockspy/objfile/internal/wire"
)

const relocationSize = 24

// Dynamic is what a binary tells the loader.
type Dynamic struct {
	// Name is its soname, and Needed are those of its libraries, which are looked for in Paths first.
	Name          string
	Needed, Paths []string
	// Exports has the address of each symbol that it defines for others.
	Exports map[string]uint64
	// Pointers are the words that the loader fills in, by rising address.
	Pointers []Pointer
	// IsFixed is set if it can be loaded only where it was linked, and IsProgram if it is no library.
	IsFixed, IsProgram bool
}

// Pointer is a word that is set to the address of a symbol, or of the binary's start if there is none, plus a number.
type Pointer struct {
	At, Addend uint64
	Symbol     string
	// IsSlot is set for an entry of the global offset table, which the program itself never writes.
	IsSlot bool
}

// Dynamic reads the dynamic segment, as the loader does.
func (b *Binary) Dynamic() (d Dynamic) {
	f := b.file
	defer f.leave(f.enter())
	const typeAt = 16
	d.IsFixed = elf.Type((&wire.Reader{Data: f.data, Pos: typeAt}).Uint(2)) == elf.ET_EXEC
	d.IsProgram = d.IsFixed || f.segmentOf(elf.PT_INTERP) != nil
	if f.segmentOf(elf.PT_DYNAMIC) == nil {
		return d
	}
	entries, names := f.dynamicSymbols()
	symbols := &symbolTable{entries: entries, names: names}
	text := func(offset uint64) string { return wire.String(wire.From(names, offset)) }
	values := map[elf.DynTag]uint64{}
	for tag, value := range f.dynamicEntries {
		switch tag {
		case elf.DT_NEEDED:
			d.Needed = append(d.Needed, text(value))
		case elf.DT_SONAME:
			d.Name = text(value)
		case elf.DT_RPATH, elf.DT_RUNPATH:
			d.Paths = append(d.Paths, strings.Split(text(value), ":")...)
		default:
			values[tag] = value
		}
	}
	d.Exports = make(map[string]uint64, symbols.count())
	for i := range symbols.count() {
		if s, name, ok := symbols.entry(i); ok && !s.local {
			d.Exports[text(uint64(name))] = s.addr
		}
	}
	// A hash table need not count the symbols that are only imported.
	imports := f.loaded(values[elf.DT_SYMTAB])
	table := func(start, size elf.DynTag) []byte { return wire.Clip(f.loaded(values[start]), 0, values[size]) }
	data, calls := table(elf.DT_RELA, elf.DT_RELASZ), table(elf.DT_JMPREL, elf.DT_PLTRELSZ) //nolint:misspell // ELF's own name
	d.Pointers = make([]Pointer, 0, (len(data)+len(calls))/relocationSize)
	for _, rest := range [][]byte{data, calls} {
		for ; len(rest) >= relocationSize; rest = rest[relocationSize:] {
			at, info, addend := binary.LittleEndian.Uint64(rest), binary.LittleEndian.Uint64(rest[8:]), binary.LittleEndian.Uint64(rest[16:])
			p, kind := Pointer{At: at, Addend: addend}, elf.R_TYPE64(info)
			if p.IsSlot = isSlot(kind); !p.IsSlot && !isAddress(kind) {
				continue
			}
			if index := uint64(elf.R_SYM64(info)); index != 0 {
				p.Symbol = text((&wire.Reader{Data: imports, Pos: index * elf.Sym64Size}).Uint(4))
			}
			d.Pointers = append(d.Pointers, p)
		}
	}
	sortPointers(d.Pointers)
	return d
}

// dynamicEntries yields the tags and values of the dynamic segment, if there is one.
func (f *file) dynamicEntries(yield func(elf.DynTag, uint64) bool) {
	segment := f.segmentOf(elf.PT_DYNAMIC)
	if segment == nil {
		return
	}
	for r := (wire.Reader{Data: f.Fetch(segment.data)}); len(r.Rest()) >= 16; {
		if tag := elf.DynTag(r.Uint(8)); tag == elf.DT_NULL || !yield(tag, r.Uint(8)) {
			return
		}
	}
}

// dynamicSymbols finds .dynsym as the loader does, for a file without section headers.
func (f *file) dynamicSymbols() (entries, names []byte) {
	tables := map[elf.DynTag][]byte{}
	for tag, addr := range f.dynamicEntries {
		switch tag {
		case elf.DT_SYMTAB, elf.DT_STRTAB, elf.DT_HASH, elf.DT_GNU_HASH:
			if f.segmentAt(addr) == nil {
				addr -= f.imageBias // glibc relocates these entries in memory
			}
			tables[tag] = f.loaded(addr)
		default:
		}
	}
	var count uint64
	if hash := tables[elf.DT_HASH]; len(hash) > 0 {
		count = (&wire.Reader{Data: hash, Pos: 4}).Uint(4)
	} else if hash := tables[elf.DT_GNU_HASH]; len(hash) > 0 {
		count = countByGNUHash(hash)
	}
	return wire.Clip(tables[elf.DT_SYMTAB], 0, count*elf.Sym64Size), tables[elf.DT_STRTAB]
}

// countByGNUHash follows the last chain of a hash table to its end, which is the last symbol.
func countByGNUHash(hash []byte) uint64 {
	r := wire.Reader{Data: hash}
	buckets, first, bloomWords := r.Uint(4), r.Uint(4), r.Uint(4)
	r.Bytes(4 + 8*bloomWords)
	var last uint64
	for range buckets {
		last = max(last, r.Uint(4))
	}
	if last < first {
		return first
	}
	for r.Bytes(4 * (last - first)); r.Uint(4)&1 == 0; {
		last++
	}
	return last + 1
}

// sortPointers sorts by address. A linker puts the pointers without a symbol first and in order, and they are most.
func sortPointers(pointers []Pointer) {
	sorted := min(1, len(pointers))
	for sorted < len(pointers) && pointers[sorted-1].At <= pointers[sorted].At {
		sorted++
	}
	rest := slices.Clone(pointers[sorted:])
	slices.SortFunc(rest, func(a, b Pointer) int { return cmp.Compare(a.At, b.At) })
	for i, p := range slices.Backward(rest) {
		for ; sorted > 0 && pointers[sorted-1].At > p.At; sorted-- {
			pointers[sorted+i] = pointers[sorted-1]
		}
		pointers[sorted+i] = p
	}
}

// The two processors' kinds of relocation have no number in common.

func isSlot(kind uint32) bool {
	return kind == uint32(elf.R_X86_64_GLOB_DAT) || kind == uint32(elf.R_X86_64_JMP_SLOT) ||
		kind == uint32(elf.R_AARCH64_GLOB_DAT) || kind == uint32(elf.R_AARCH64_JUMP_SLOT)
}

func isAddress(kind uint32) bool {
	return kind == uint32(elf.R_X86_64_RELATIVE) || kind == uint32(elf.R_X86_64_64) ||
		kind == uint32(elf.R_AARCH64_RELATIVE) || kind == uint32(elf.R_AARCH64_ABS64)
}
