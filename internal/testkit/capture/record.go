package capture

import (
	"bytes"
	"encoding/hex"
	"io"
	"maps"
	"slices"

	"lockspy/objfile"
	"lockspy/snapshot"
)

// Record captures what look reads of a process. The look must give the same text for the same bytes.
func Record(p *snapshot.Process, look func(*snapshot.Process) string) *Capture {
	c := &Capture{Process: *p, ARM64: p.Arch == snapshot.ARM64, Registers: map[int]map[int]uint64{}, Memory: map[uint64][]byte{}, Files: map[string]*File{}}
	c.Process.Arch, c.Process.Memory, c.Process.Files, c.Process.Threads, c.Process.Cgroup = nil, nil, nil, nil, ""
	for _, t := range p.Threads {
		c.addThread(*t)
	}
	modules := objfile.NewStore(objfile.Options{}).Space(p).Modules()
	for _, m := range p.Mappings {
		if c.Files[m.Path] == nil && slices.ContainsFunc(modules, func(module *objfile.Module) bool { return module.Path == m.Path }) {
			c.addFile(p.Files, &m, modules)
		}
	}
	c.source = func(addr uint64) []byte {
		page := make([]byte, pageSize)
		return changeBuildIDs(page[:p.Memory.Read(page, addr)], modules)
	}
	want := look(c.Replay())
	c.source = nil
	for _, f := range c.Files {
		f.trim(slices.Sorted(maps.Keys(f.Pages)), func() bool { return look(c.Replay()) == want })
	}
	return c
}

func (c *Capture) addThread(t snapshot.Thread) {
	const generalRegisters = 32
	c.Registers[t.TID] = map[int]uint64{}
	for number := range generalRegisters {
		if value, known := t.Regs.Get(number); known {
			c.Registers[t.TID][number] = value
		}
	}
	t.Stack = nil // it is read from memory instead, as far as it is needed
	c.Process.Threads = append(c.Process.Threads, &t)
}

// addFile leaves out a file that cannot be read, as a look does.
func (c *Capture) addFile(from snapshot.Files, m *snapshot.Mapping, modules []*objfile.Module) {
	opened, err := from.OpenMapped(m)
	if err != nil {
		return
	}
	defer opened.Close()
	data, err := io.ReadAll(opened)
	if err != nil {
		return
	}
	f := &File{Pages: map[int64][]byte{}}
	for page := range slices.Chunk(changeBuildIDs(data, modules), pageSize) {
		f.Pages[f.Size] = page
		f.Size += int64(len(page))
	}
	c.Files[m.Path] = f
}

// changeBuildIDs keeps a replay from finding the debug files that its machine happens to have.
func changeBuildIDs(data []byte, modules []*objfile.Module) []byte {
	for _, m := range modules {
		if id, _ := hex.DecodeString(m.BuildID()); len(id) > 0 {
			data = bytes.ReplaceAll(data, id, append([]byte{^id[0]}, id[1:]...))
		}
	}
	return data
}

// trim drops those of some pages that the look does not need. Files are mapped, so reads of them cannot be
// seen: it finds the pages by bisection. A small file is kept whole, for whatever a later release will read.
func (f *File) trim(offsets []int64, sameResult func() bool) {
	const small = 128 << 10
	if f.Size <= small {
		return
	}
	before := maps.Clone(f.Pages)
	for _, offset := range offsets {
		delete(f.Pages, offset)
	}
	if sameResult() {
		return
	}
	if f.Pages = before; len(offsets) > 1 {
		f.trim(offsets[:len(offsets)/2], sameResult)
		f.trim(offsets[len(offsets)/2:], sameResult)
	}
}
