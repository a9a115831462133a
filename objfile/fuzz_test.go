package objfile

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"os"
	"strings"
	"testing"

	"lockspy/internal/testkit/fixture"
	"lockspy/objfile/cfi"
	"lockspy/snapshot"
)

func seeds(t testing.TB) (objects [][]byte) {
	for _, flags := range [][]string{{"-gdwarf-5"}, {"-gdwarf-4", "-fno-asynchronous-unwind-tables"}, {"-gz"}, {"-s"}} {
		flags = append(flags, "-shared", "-fPIC", "-nostdlib", "-Wl,--build-id,-z,noseparate-code,-z,norelro,-z,max-page-size=4096")
		data, err := os.ReadFile(fixture.Build(t, "symbols/seed.c", flags...))
		if err != nil {
			t.Fatal(err)
		}
		objects = append(objects, data)
	}
	return objects
}

// bytesAt is memory that holds these bytes from address 0 on.
type bytesAt []byte

func (b bytesAt) Read(p []byte, addr uint64) int { return copy(p, b[min(addr, uint64(len(b))):]) }

func FuzzELF(f *testing.F) {
	for _, object := range seeds(f) {
		f.Add(object)
	}
	f.Fuzz(func(t *testing.T, data []byte) { readAll(t, data) })
}

// readAll asks every kind of question of seed.c, as a file and as an image, and returns the gaps.
func readAll(t *testing.T, data []byte) (gaps []Gap) {
	var files []*file
	if whole, err := parseFile(data, nil); err == nil {
		files = append(files, whole)
	}
	if image, ok := readHeaders(bytesAt(data), 0); ok {
		image.readImage(bytesAt(data), 0)
		files = append(files, image)
	}
	for _, object := range files {
		source := object.source(func() *finder { return &finder{store: NewStore(Options{})} })
		function, variable := object.symbolNamed("visit"), object.symbolNamed("table")
		for offset := uint64(0); offset < 128; offset += 7 {
			source.locate(function.addr + offset)
			source.variable(variable.addr+offset, 8)
			object.ehRow(function.addr + offset)
			object.debugRow(function.addr + offset)
		}
		if again := object.symbolNamed("visit"); again != function {
			t.Errorf("a symbol changed from %v to %v", function, again)
		}
		gaps = append(gaps, object.gaps("seed", false)...)
	}
	for _, gap := range gaps {
		if gap.Kind == Bug {
			t.Error(gap)
		}
	}
	return gaps
}

func TestBadBytesAreCalledDamage(t *testing.T) {
	for _, object := range seeds(t) {
		if gaps := readAll(t, object); len(gaps) > 0 {
			t.Errorf("a sound file has the gaps %q", gaps)
		}
		damaged := 0
		for i, original := range object {
			for _, object[i] = range []byte{0, 0xff} {
				if object[i] != original {
					damaged += len(readAll(t, object))
				}
			}
			object[i] = original
		}
		if damaged == 0 {
			t.Error("no damage was noticed")
		}
	}
}

func TestABugIsNotCalledDamage(t *testing.T) {
	for name, step := range map[string]func(*file){
		"index":       func(f *file) { _ = f.sections[1] },
		"nil pointer": func(f *file) { f.symbols.count() },
		"short slice": func(f *file) { binary.LittleEndian.Uint32(f.data) },
	} {
		f := new(file)
		func() {
			defer f.leave(f.enter())
			step(f)
		}()
		if gaps := f.gaps("a", false); len(gaps) != 1 || gaps[0].Kind != Bug || !strings.Contains(gaps[0].Cause, ".go:") {
			t.Errorf("%s: %q", name, gaps)
		}
	}
}

func FuzzUnwindTable(f *testing.F) {
	for _, object := range seeds(f) {
		parsed, err := elf.NewFile(bytes.NewReader(object))
		if err != nil {
			f.Fatal(err)
		}
		code := parsed.Section(".text").Addr + 20
		for name, isHeader := range map[string]bool{".eh_frame_hdr": true, ".eh_frame": false, ".debug_frame": false} {
			if s := parsed.Section(name); s != nil {
				f.Add(object[s.Offset:][:min(256, uint64(len(object))-s.Offset)], s.Addr, code, isHeader)
			}
		}
	}
	f.Fuzz(func(t *testing.T, table []byte, addr, pc uint64, isHeader bool) {
		object := &file{sections: []section{
			{name: []byte(".eh_frame\x00"), addr: addr, data: table},
			{name: []byte(".debug_frame\x00"), data: table},
		}}
		if isHeader {
			for _, kind := range []elf.ProgType{elf.PT_LOAD, elf.PT_GNU_EH_FRAME} {
				size := uint64(len(table))
				object.segments = append(object.segments, segment{elf.ProgHeader{Type: kind, Vaddr: addr, Filesz: size, Memsz: size}, table})
			}
		}
		var regs snapshot.Registers
		for register := range 16 {
			regs.Set(register, uint64(register))
		}
		for _, row := range []*cfi.Row{object.ehRow(pc), object.debugRow(pc)} {
			if row == nil {
				continue
			}
			if pc-row.Start >= row.End-row.Start {
				t.Errorf("the row for %#x is that of %#x to %#x", pc, row.Start, row.End)
			}
			for _, saved := range append(row.Saved, cfi.Saved{Rule: row.CFA}, cfi.Saved{Rule: row.Return}) {
				cfi.Evaluate(saved.Expression, &regs, snapshot.AMD64, bytesAt(table), 8)
			}
		}
	})
}
