package analysis

import (
	"debug/elf"

	"lockspy/internal/elfheader"
	"lockspy/objfile"
	"lockspy/snapshot"
)

const (
	headerPage = 4096
	// moduleBias is where each module is taken to lie, alone in a process of its own.
	moduleBias = 1 << 40
)

// module is a recorded ELF object. Like a core file, a recording has its path and its first
// page, by which objfile can tell whether the file at that path is still the one that ran.
type module struct {
	path    string
	headers []byte
	process *snapshot.Process
	space   *objfile.Space
	used    bool // for a name
}

func newModule(path string, headers []byte) *module {
	m := &module{path: path, headers: headers}
	header, isELF := elfheader.Parse(headers)
	m.process = &snapshot.Process{Arch: snapshot.ArchOf(header.Machine), Memory: m, Dumped: true}
	if !isELF || m.process.Arch == nil {
		return m
	}
	for _, s := range elfheader.Segments(header.SegmentTable(headers)) {
		if s.Type == elf.PT_LOAD {
			m.process.Mappings = append(m.process.Mappings, snapshot.Mapping{
				Start: moduleBias + s.Vaddr, End: moduleBias + s.Vaddr + s.Memsz, Offset: s.Off, Path: path,
				Readable: true, Executable: s.Flags&elf.PF_X != 0,
			})
		}
	}
	return m
}

// Read implements snapshot.Memory with the first page.
func (m *module) Read(p []byte, addr uint64) int {
	if offset := addr - m.process.Mappings[0].Start; offset < headerPage {
		return copy(p, m.headers[offset:])
	}
	return 0
}
