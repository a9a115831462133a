package disasm

import (
	"debug/elf"
	"slices"
	"strings"
	"testing"

	"lockspy/internal/testkit/fixture"
	"lockspy/objfile/cfi"
	"lockspy/snapshot"
)

// staticFile is a static executable as a Program. Unless it is named, it hides its symbols as stripping would.
type staticFile struct {
	*elf.File
	segments  map[uint64][]byte
	functions map[string]elf.Symbol
	names     map[uint64]string
	table     *cfi.Table
}

func openStatic(t *testing.T, path string, named bool) *staticFile {
	file, err := elf.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { file.Close() })
	f := &staticFile{File: file, segments: map[uint64][]byte{}, functions: map[string]elf.Symbol{}, names: map[uint64]string{}}
	for _, p := range file.Progs {
		if p.Type == elf.PT_LOAD {
			f.segments[p.Vaddr] = make([]byte, p.Filesz)
			_, _ = p.ReadAt(f.segments[p.Vaddr], 0)
		}
	}
	symbols, _ := file.Symbols()
	for _, s := range symbols {
		if f.functions[s.Name] = s; named && elf.ST_TYPE(s.Info) == elf.STT_FUNC && Lookup(f.names[s.Value]).Role == NoRole {
			f.names[s.Value] = s.Name
		}
	}
	frames := file.Section(".eh_frame")
	data, _ := frames.Data()
	f.table = cfi.FromEHFrame(data, frames.Addr)
	return f
}

func (f *staticFile) Read(p []byte, addr uint64) int {
	for start, data := range f.segments {
		if addr-start < uint64(len(data)) {
			return copy(p, data[addr-start:])
		}
	}
	return 0
}

func (f *staticFile) Bounds(pc uint64) (start, end uint64, ok bool) {
	if row := f.table.Row(pc); row != nil {
		return row.Start, row.End, true
	}
	return 0, 0, false
}

func (f *staticFile) IsPart(pc uint64) bool { return f.table.Row(pc).CFA.Offset > 8 }
func (f *staticFile) Name(pc uint64) string { return f.names[pc] }
func (f *staticFile) IsLibc(uint64) bool    { return false }

func (f *staticFile) Link(addr uint64) (uint64, string, bool) {
	pointer, ok := snapshot.Uint64(f, addr)
	got := f.Section(".got")
	return pointer, "", ok && addr-got.Addr < got.Size
}

// heldAtCall returns how many locks a function surely holds at all its calls of another, which a compiler may have copied.
func heldAtCall(f *Function, callee uint64) int {
	var counts []int
	for pc, c := range f.calls {
		if p := f.At(pc); c.entry == callee && p != nil {
			counts = append(counts, len(slices.DeleteFunc(slices.Clone(p.Locks), func(l Lock) bool { return l.Held == 0 })))
		}
	}
	return slices.Min(counts)
}

// TestHeldLocks reads the fixture's functions, whose names say whether they hold a lock where they call block.
func TestHeldLocks(t *testing.T) {
	for _, compiler := range []string{"cc", "aarch64-linux-gnu-gcc", "aarch64-linux-gnu-gcc -march=armv8.1-a"} {
		for _, level := range []string{"-O0", "-O2", "-Os"} {
			t.Run(compiler+level, func(t *testing.T) {
				t.Parallel()
				argv := strings.Fields(compiler)
				binary := fixture.BuildWith(t, argv[0], "locks/holders.c", append(argv[1:], level, "-static")...)
				for _, named := range []bool{true, false} {
					checkShapes(t, openStatic(t, binary, named), named)
				}
			})
		}
	}
}

func checkShapes(t *testing.T, file *staticFile, named bool) {
	a, checked := NewAnalyzer(snapshot.ArchOf(file.Machine), file), 0
	for name, s := range file.functions {
		kind, _, _ := strings.Cut(name, "_")
		want, isShape := map[string]int{"holds": 1, "free": 0}[kind]
		if _, isScenario := file.functions["run_"+name]; !isShape || !isScenario {
			continue
		}
		checked++
		if got := heldAtCall(a.Function(s.Value), file.functions["block"].Value); got != want {
			t.Errorf("%s, with names %t: holds %d locks, want %d", name, named, got, want)
		}
	}
	if checked < 20 {
		t.Errorf("only %d functions were checked", checked)
	}
}

// garbage is a Program of arbitrary bytes, of which nothing else is known.
type garbage struct{ image }

func (garbage) Bounds(uint64) (start, end uint64, ok bool) { return 0, 0, false }
func (garbage) IsPart(uint64) bool                         { return false }
func (garbage) Name(uint64) string                         { return "" }
func (garbage) IsLibc(uint64) bool                         { return false }
func (garbage) Link(uint64) (uint64, string, bool)         { return 0, "", false }

// FuzzAnalyzer checks that no code makes the analysis panic or exceed its bounds.
func FuzzAnalyzer(f *testing.F) {
	f.Add([]byte("\x90\x90\x90\x90\x31\xc0\xb9\x01\x00\x00\x00\xf0\x0f\xb1\x0f\x75\xf3\xe8\xee\xff\xff\xff\x87\x07\xc3"))
	f.Add([]byte("\x1f\x20\x03\xd5\x01\xfc\x5f\x88\xe1\xff\xff\x35\x02\x7c\x01\x88\xfd\xff\xff\x97\xc0\x03\x5f\xd6"))
	f.Fuzz(func(t *testing.T, code []byte) {
		for _, arch := range []*snapshot.Arch{snapshot.AMD64, snapshot.ARM64} {
			a := NewAnalyzer(arch, garbage{code})
			a.References(4, uint64(len(code)))
			if function := a.Function(4); function != nil {
				function.TailCalls()
				for pc := range uint64(len(code)) {
					function.At(pc)
				}
			}
			if a.steps > stepsInAll {
				t.Errorf("%d steps", a.steps)
			}
		}
	})
}

func TestLookup(t *testing.T) {
	for name, want := range map[string]Role{
		"___pthread_rwlock_rdlock": Takes, "pthread_rwlock_timedwrlock": Tries, "pthread_mutex_lock_all": NoRole, "": NoRole,
		"_ZSt20__throw_system_errori": Ends, "__cxa_guard_acquire": TriesForTrue, "pthread_cond_wait": Lends,
	} {
		if got := Lookup(name).Role; got != want {
			t.Errorf("%q has role %d, want %d", name, got, want)
		}
	}
}
