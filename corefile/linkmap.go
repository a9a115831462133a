package corefile

import (
	"debug/elf"
	"path"
	"strings"

	"golang.org/x/sys/unix"

	"lockspy/snapshot"
)

// loaderFiles makes the list of files from what the dynamic loader keeps for debuggers. The
// kernel leaves its own list out of the core of a process with some 65,000 mappings or more.
func loaderFiles(loads []elf.ProgHeader, auxv map[uint64]uint64, dumped snapshot.Memory) (files snapshot.Mappings) {
	page := make([]byte, pageSize)
	add := func(name string, base uint64) (dynamic uint64) {
		if dumped.Read(page, base) < pageSize {
			return 0
		}
		for _, segment := range segmentsAt(base, page) {
			if segment.Type == elf.PT_DYNAMIC {
				dynamic = segment.Vaddr
			}
			for _, load := range loadsFrom(loads, segment.Vaddr) {
				if !isLoad(segment) || load.Vaddr >= segment.Vaddr+segment.Filesz || len(files) == len(loads) {
					break
				}
				files = append(files, snapshot.Mapping{
					Start: load.Vaddr, End: load.Vaddr + load.Memsz, Offset: segment.Off + load.Vaddr - segment.Vaddr, Path: name,
				})
			}
		}
		return dynamic
	}
	word := func(addr uint64) uint64 {
		value, _ := snapshot.Uint64(dumped, addr)
		return value
	}

	// The executable is known only by the path that it was started with.
	dynamic := add(path.Join("/", stringAt(dumped, auxv[atExecFn])), auxv[atPhdr]&^(pageSize-1))
	const mostEntries = 1024
	for n := 0; n < mostEntries && word(dynamic) != uint64(elf.DT_DEBUG); n, dynamic = n+1, dynamic+16 {
		if word(dynamic) == uint64(elf.DT_NULL) {
			return files
		}
	}
	// struct r_debug has the first struct link_map at 8. That has the address at 0, the name at 8 and the next at 24.
	for n, object := 0, word(word(dynamic+8)+8); object != 0 && n < maxImages; n, object = n+1, word(object+24) {
		if name := stringAt(dumped, word(object+8)); strings.Contains(name, "/") {
			add(path.Join("/", name), word(object))
		}
	}
	return files
}

func stringAt(memory snapshot.Memory, addr uint64) string {
	text := make([]byte, unix.PathMax)
	return unix.ByteSliceToString(text[:memory.Read(text, addr)])
}
