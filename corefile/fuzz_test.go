package corefile

import (
	"bytes"
	"context"
	"debug/elf"
	"io"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"golang.org/x/sys/unix"

	"lockspy/diagnose"
	"lockspy/internal/safefile"
	"lockspy/internal/testkit/fixture"
	"lockspy/model"
	"lockspy/report/text"
	"lockspy/snapshot"
)

// FuzzCore runs the whole pipeline on damaged cores. As a plain test it tries a fixed sample of them.
func FuzzCore(f *testing.F) {
	seed, files := smallCore(f)
	if r := diagnoseBytes(f, seed, files); r == nil || r.Verdict != model.Deadlock {
		f.Fatalf("the undamaged core gives %+v", r)
	}
	f.Add(seed)
	random := rand.New(rand.NewPCG(1, 1))
	for range 100 {
		damaged := slices.Clone(seed[:len(seed)-random.IntN(2)*random.IntN(len(seed))])
		for range 1 + random.IntN(30) {
			damaged[random.IntN(1+random.IntN(len(damaged)))] = []byte{0, 0xff, byte(random.Uint32())}[random.IntN(3)]
		}
		f.Add(damaged)
	}
	f.Fuzz(func(t *testing.T, data []byte) { diagnoseBytes(t, data, files) })
}

// diagnoseBytes returns nil for a core that is refused. Any other must give a report that can be saved and read.
func diagnoseBytes(t testing.TB, data []byte, files snapshot.Files) *model.Report {
	core := &Core{}
	defer core.Close()
	if core.parse(io.NewSectionReader(bytes.NewReader(data), 0, int64(len(data))), files) != nil {
		return nil
	}
	r, err := diagnose.Dump(context.Background(), core.Process, diagnose.Options{})
	must(t, err)
	var saved bytes.Buffer
	must(t, r.WriteJSON(&saved))
	must(t, text.Write(io.Discard, r, true))
	_, err = model.Read(&saved)
	must(t, err)
	return r
}

// smallCore returns a real core cut down to the pages that matter, and a sysroot with its files.
func smallCore(t testing.TB) ([]byte, snapshot.Files) {
	p, facts := startPair(t, fixture.Build(t, "cores/pair.c"))
	path := fixture.KernelCore(t, p.Settle().PID)
	core := mustRead(t, path, "")

	sysroot := t.TempDir()
	pages := map[uint64]bool{facts["left"]: true}
	for _, im := range core.images {
		pages[im.first.Start] = true
		must(t, os.MkdirAll(sysroot+filepath.Dir(im.first.Path), 0o700))
		fixture.Run(t, "cp", im.first.Path, sysroot+im.first.Path)
	}
	for _, thread := range core.Threads {
		sp, _ := thread.Regs.Get(core.Arch.SP)
		pages[sp], pages[sp+pageSize], pages[thread.Regs.ThreadPointer] = true, true, true
	}
	small := forged{machine: core.Arch.Machine}
	for _, addr := range slices.Sorted(maps.Keys(pages)) {
		page := make([]byte, pageSize)
		if addr &^= pageSize - 1; core.Memory.Read(page, addr) == pageSize && (small.loads == nil || small.loads[len(small.loads)-1].Vaddr != addr) {
			small.load(addr, page)
			if core.Mappings.At(addr).Writable {
				small.loads[len(small.loads)-1].Flags |= uint32(elf.PF_W)
			}
		}
	}

	file, err := os.Open(path)
	must(t, err)
	defer file.Close()
	dump := sectionOf(t, file)
	l, err := readLayout(dump)
	must(t, err)
	copiers := map[elf.NType]func([]byte){}
	for _, kind := range []uint32{unix.NT_PRSTATUS, unix.NT_PRPSINFO, unix.NT_AUXV, unix.NT_FILE, unix.NT_ARM_TLS} {
		copiers[elf.NType(kind)] = func(note []byte) { small.note(kind, note) }
	}
	eachNote(io.NewSectionReader(dump, int64(l.notes.Off), int64(l.notes.Filesz)), dump.Size(), copiers)

	root, err := safefile.OpenRoot(sysroot)
	must(t, err)
	t.Cleanup(func() { _ = root.Close() })
	return small.bytes(), rooted{root}
}
