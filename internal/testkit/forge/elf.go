package forge

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"io/fs"
	"os"
	"path/filepath"

	"lockspy/snapshot"
)

// object is a forged ELF file. Its one segment fills a region, and has the headers and then the symbols.
type object struct {
	start   uint64
	symbols []string
	// sections are more sections than every object has. Only their names matter.
	sections []string
}

func symbolOffset(i int) uint64 { return uint64(i+1) * symbolSize }

func (p *Process) object(path string) *object {
	if p.objects[path] == nil {
		p.objects[path] = &object{start: p.mapRegion(path)}
	}
	return p.objects[path]
}

// AddSection gives a file a section of some name.
func (p *Process) AddSection(file, name string) {
	o := p.object(file)
	o.sections = append(o.sections, name)
}

type files struct{ *Process }

func (files) Open(string) (*os.File, error) { return nil, fs.ErrNotExist }

func (f files) OpenMapped(m *snapshot.Mapping) (*os.File, error) {
	segment := make([]byte, regionSize)
	f.Memory.Read(segment, m.Start)
	path := filepath.Join(f.t.TempDir(), "object")
	if err := os.WriteFile(path, f.objects[m.Path].link(segment), 0o600); err != nil {
		return nil, err
	}
	return os.Open(path)
}

// link returns the file whose segment has these bytes.
func (o *object) link(file []byte) []byte {
	const stringsIndex = 3
	names := []byte{0}
	name := func(s string) uint32 {
		names = append(append(names, s...), 0)
		return uint32(len(names) - len(s) - 1)
	}
	sections := []elf.Section64{{}}
	add := func(name uint32, kind elf.SectionType, data []byte) {
		sections = append(sections, elf.Section64{Name: name, Type: uint32(kind), Off: uint64(len(file)), Size: uint64(len(data)), Link: stringsIndex})
		file = append(file, data...)
	}
	symbols := []elf.Sym64{{}}
	for i, s := range o.symbols {
		symbols = append(symbols, elf.Sym64{Name: name(s), Info: elf.ST_INFO(elf.STB_GLOBAL, elf.STT_FUNC), Shndx: 1, Value: symbolOffset(i), Size: symbolSize})
	}
	add(name(".symtab"), elf.SHT_SYMTAB, encode(symbols))
	add(name(".eh_frame"), elf.SHT_PROGBITS, o.unwindTable())
	more := make([]uint32, len(o.sections))
	for i, s := range o.sections {
		more[i] = name(s)
	}
	strtab := name(".strtab")
	add(strtab, elf.SHT_STRTAB, names)
	for _, section := range more {
		add(section, elf.SHT_PROGBITS, []byte{0})
	}
	header := elf.Header64{
		Type: uint16(elf.ET_DYN), Machine: uint16(elf.EM_X86_64), Version: 1, Ehsize: 64, Phoff: 64, Phentsize: 56, Phnum: 1,
		Shoff: uint64(len(file)), Shentsize: 64, Shnum: uint16(len(sections)), Shstrndx: stringsIndex,
	}
	copy(header.Ident[:], elf.ELFMAG+"\x02\x01\x01")
	copy(file, encode(header, elf.Prog64{Type: uint32(elf.PT_LOAD), Flags: uint32(elf.PF_R | elf.PF_X), Filesz: regionSize, Memsz: regionSize}))
	return append(file, encode(sections)...)
}

// unwindTable says of every function that its frame is only its return address.
func (o *object) unwindTable() []byte {
	// Version 1, "zR", factors 1 and -8, the return address in column 16, addresses of 8 bytes; CFA = rsp+8, and the return address below it.
	table := encode(uint32(20), uint32(0), []byte("\x01zR\x00\x01\x78\x10\x01\x04"+"\x0c\x07\x08\x90\x01\x00\x00"))
	for i := range o.symbols {
		table = append(table, encode(uint32(24), uint32(len(table)+4), symbolOffset(i), uint64(symbolSize), uint32(0))...)
	}
	return append(table, 0, 0, 0, 0)
}

func encode(values ...any) []byte {
	var b bytes.Buffer
	for _, value := range values {
		_ = binary.Write(&b, binary.LittleEndian, value) // all are of fixed size
	}
	return b.Bytes()
}
