package corefile

import (
	"debug/elf"

	"lockspy/snapshot"
)

// addressSpace joins the segments, which have permissions, with the list of files,
// which has paths. gcore writes no segment for a mapping that it does not dump.
func addressSpace(loads []elf.ProgHeader, n *notes, dumped snapshot.Memory, files snapshot.Files) (snapshot.Mappings, images) {
	bounds := func(m snapshot.Mapping) (uint64, uint64) { return m.Start, m.End }
	mapped := snapshot.Mappings(disjoint(n.files, bounds))
	found := findImages(mapped, dumped, files)
	code := map[string]bool{}
	for i := range mapped {
		m := &mapped[i]
		load, im := loadAt(loads, m.Start), found.of(m)
		switch {
		case load != nil:
			permit(m, load.Flags)
		case im != nil:
			permit(m, im.flagsOf(m))
		default:
			permit(m, elf.PF_R)
		}
		code[m.Path] = code[m.Path] || m.Executable || im != nil
	}
	// No core says which mappings are shared. To take one for private could
	// make a wait look hopeless that another process would have ended.
	for i := range mapped {
		mapped[i].Shared = !code[mapped[i].Path]
	}

	all := append(make(snapshot.Mappings, 0, len(mapped)+len(loads)), mapped...)
	for _, load := range loads {
		if mapped.At(load.Vaddr) == nil {
			m := snapshot.Mapping{Start: load.Vaddr, End: load.Vaddr + load.Memsz}
			permit(&m, load.Flags)
			all = append(all, m)
		}
	}
	all = disjoint(all, bounds)
	for key, label := range map[uint64]string{atVDSO: "[vdso]", atRandom: "[stack]"} {
		if m := all.At(n.auxv[key]); m != nil && m.Path == "" {
			m.Path = label
		}
	}
	return all, found
}

func permit(m *snapshot.Mapping, flags elf.ProgFlag) {
	m.Readable, m.Writable, m.Executable = flags&elf.PF_R != 0, flags&elf.PF_W != 0, flags&elf.PF_X != 0
}
