package static

import (
	"bytes"
	"cmp"
	"debug/elf"
	"encoding/binary"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"lockspy/internal/list"
	"lockspy/internal/testkit/fixture"
	"lockspy/model"
	"lockspy/report/dot"
	"lockspy/report/text"
)

func lint(t *testing.T, options Options, files ...string) *model.Report {
	t.Helper()
	r, failures := Lint(files, options)
	if len(failures) > 0 {
		t.Fatal(failures)
	}
	return r
}

func told(t *testing.T, r *model.Report) string {
	var out strings.Builder
	if err := text.Write(&out, r, true); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func readFile(t testing.TB, path string) []byte {
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func writeFile(t testing.TB, data []byte) string {
	path := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(path, data, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// expectAnnounced compares a report with the findings that the comments of some sources announce.
func expectAnnounced(t *testing.T, r *model.Report, sources ...string) {
	left := slices.Clone(r.Findings)
	for _, source := range sources {
		for _, want := range regexp.MustCompile(`finding: (\S+) (\S+) \*/`).FindAllStringSubmatch(string(readFile(t, fixture.Path(source))), -1) {
			i := slices.IndexFunc(left, func(f model.Finding) bool {
				return string(f.Flaw) == want[1] && slices.ContainsFunc(f.Orders, func(o model.Order) bool {
					return slices.ContainsFunc(slices.Concat(r.Stacks[o.HeldAt], r.Stacks[o.WantsAt]), func(f model.Frame) bool { return f.Function == want[2] && f.Line > 0 })
				})
			})
			if i < 0 {
				t.Errorf("no %s in %s", want[1], want[2])
			} else {
				left = slices.Delete(left, i, i+1)
			}
		}
	}
	if len(left) > 0 {
		r.Findings = left
		t.Errorf("these are false, or told twice:\n%s", told(t, r))
	}
}

func TestFaultsAndLookAlikes(t *testing.T) {
	for _, tools := range []struct{ c, cxx, target string }{
		{"gcc", "g++", ""}, {"aarch64-linux-gnu-gcc", "aarch64-linux-gnu-g++", ""},
		{"clang-14", "clang++-14", ""}, {"clang-14", "clang++-14", "--target=aarch64-linux-gnu"},
	} {
		for _, level := range []string{"-O0", "-O1", "-O2", "-O3"} {
			t.Run(tools.c+tools.target+level, func(t *testing.T) {
				t.Parallel()
				for _, source := range []string{"static/faulty.c", "static/sound.c", "static/phases.c", "static/paths.c"} {
					expectAnnounced(t, lint(t, Options{}, fixture.BuildWith(t, tools.c, source, append(strings.Fields(tools.target), level)...)), source)
				}
				const guards = "static/guards.cc"
				expectAnnounced(t, lint(t, Options{}, fixture.BuildWith(t, tools.cxx, guards, append(strings.Fields(tools.target), level, "-std=c++17")...)), guards)
			})
		}
	}
}

// The work is spread over the processors, in an order that differs from run to run.
func TestReportIsTheSameEachTime(t *testing.T) {
	object := fixture.Build(t, "bench/modules.c", "-c", "-fPIC", "-O0")
	library := fixture.Build(t, "static/faulty.c", "-shared", "-fPIC", object, object)
	var first string
	for range 4 {
		var graph strings.Builder
		r := lint(t, Options{AllOrders: true}, library)
		if err := dot.Write(&graph, r); err != nil {
			t.Fatal(err)
		}
		if first = cmp.Or(first, told(t, r)+graph.String()); first != told(t, r)+graph.String() || len(r.Lint.Orders) < 300 {
			t.Fatalf("want the same %d orders and findings, got:\n%s", len(r.Lint.Orders), told(t, r))
		}
	}
}

func TestWaysToLink(t *testing.T) {
	for _, flags := range []string{"-no-pie -fno-pie", "-fno-plt -Wl,-z,now", "-fcf-protection -Os", "-gdwarf-4 -fstack-protector-all"} {
		t.Run(flags, func(t *testing.T) {
			t.Parallel()
			for _, source := range []string{"static/faulty.c", "static/sound.c"} {
				expectAnnounced(t, lint(t, Options{}, fixture.Build(t, source, strings.Fields(flags)...)), source)
			}
		})
	}
}

// The C library's own calls are checked too here, and some of its signals cannot be told from the program's.
func TestStaticBinary(t *testing.T) {
	expectAnnounced(t, lint(t, Options{}, fixture.Build(t, "static/sound.c", "-static")))
	if r := lint(t, Options{}, fixture.Build(t, "static/faulty.c", "-static")); len(r.Findings) < 14 {
		t.Error(told(t, r))
	}
}

func TestStrippedFileHasItsGlobalsChecked(t *testing.T) {
	r := lint(t, Options{}, fixture.Build(t, "static/faulty.c", "-s"))
	cycles := list.Filter(r.Findings, func(f model.Finding) bool { return f.Flaw == model.LockOrder })
	if out := strings.Join(r.Sentences(), " "); len(cycles) != 6 || !strings.Contains(out, "has no debug info") || !strings.Contains(out, "went unchecked") {
		t.Errorf("want all the cycles but that of the pool, and notes on the rest:\n%s", out)
	}
	if r := lint(t, Options{}, fixture.Build(t, "static/sound.c", "-s")); len(r.Findings) > 0 {
		t.Error(told(t, r))
	}
}

func TestPhasesOfAStrippedProgram(t *testing.T) {
	for _, tools := range []string{"gcc", "gcc -no-pie -fno-pie", "aarch64-linux-gnu-gcc"} {
		argv := strings.Fields(tools)
		findings := func(flags ...string) int {
			return len(lint(t, Options{}, fixture.BuildWith(t, argv[0], "static/phases.c", append(flags, argv[1:]...)...)).Findings)
		}
		if got, want := findings("-s"), findings(); got != want {
			t.Errorf("%s: %d findings, and %d with symbols", tools, got, want)
		}
	}
}

func TestCycleThroughLibrary(t *testing.T) {
	library := fixture.Build(t, "static/store.c", "-shared", "-fPIC", "-Wl,-soname,store")
	needed := fixture.Build(t, "static/shop.c", library, "-Wl,-rpath,"+filepath.Dir(library))
	expectAnnounced(t, lint(t, Options{}, needed), "static/shop.c")

	alone := fixture.Build(t, "static/shop.c", library)
	expectAnnounced(t, lint(t, Options{}, alone, library), "static/shop.c")
	if out := told(t, lint(t, Options{}, alone)); !strings.HasPrefix(out, "CLEAR") || !strings.Contains(out, "(store)") {
		t.Errorf("want a note on the missing library:\n%s", out)
	}
}

func TestReportIsSavedWhole(t *testing.T) {
	r := lint(t, Options{AllOrders: true}, fixture.Build(t, "static/faulty.c"))
	var saved, graph bytes.Buffer
	if err := r.WriteJSON(&saved); err != nil {
		t.Fatal(err)
	}
	read, err := model.Read(&saved)
	if err != nil {
		t.Fatal(err)
	}
	if told(t, read) != told(t, r) || slices.ContainsFunc(r.Against(read).Findings, func(f model.Finding) bool { return !f.Known }) {
		t.Errorf("the saved report differs:\n%s", told(t, read))
	}
	// This edge is in no cycle.
	if err := dot.Write(&graph, read); err != nil || !strings.Contains(graph.String(), `"nested_inner`) {
		t.Errorf("the graph is not whole (%v):\n%s", err, &graph)
	}
}

// withHugeCode writes a sparse copy of a file whose code segment has grown to 600 MiB.
func withHugeCode(t *testing.T, data []byte) string {
	const size, tableAt, entrySize, sizesAt = 600 << 20, 32, 56, 32
	data = bytes.Clone(data)
	file, err := elf.NewFile(bytes.NewReader(data))
	if err != nil {
		t.Fatal(err)
	}
	code := slices.IndexFunc(file.Progs, func(p *elf.Prog) bool { return p.Flags&elf.PF_X != 0 })
	sizes := data[int(binary.LittleEndian.Uint64(data[tableAt:]))+code*entrySize+sizesAt:]
	binary.LittleEndian.PutUint64(sizes, size)
	binary.LittleEndian.PutUint64(sizes[8:], size)
	path := writeFile(t, data)
	if err := os.Truncate(path, 2*size); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestBadFilesDoNotStopTheOthers(t *testing.T) {
	good := fixture.Build(t, "static/faulty.c")
	whole := readFile(t, good)
	const classAt, machineAt = 4, 18
	edited := func(at int, to byte) string {
		data := bytes.Clone(whole)
		data[at] = to
		return writeFile(t, data)
	}
	for file, want := range map[string]string{
		withHugeCode(t, whole):                       "the limit is 512 MiB",
		fixture.Path("static/faulty.c"):              "not a 64-bit",
		edited(classAt, 1):                           "not a 64-bit",
		edited(machineAt, 21):                        "only x86-64 and arm64",
		writeFile(t, whole[:6000]):                   "truncated",
		fixture.Build(t, "static/faulty.c", "-c"):    "not linked",
		t.TempDir():                                  "not a regular file",
		filepath.Join(t.TempDir(), "does-not-exist"): "no such file",
	} {
		r, failures := Lint([]string{file, good}, Options{})
		if len(failures) != 1 || !strings.Contains(failures[0].Error(), want) || len(r.Findings) == 0 {
			t.Errorf("%s: want %q and the other file's findings, got %v", file, want, failures)
		}
	}
}

// FuzzLint checks that no damage to a file makes the check panic.
func FuzzLint(f *testing.F) {
	files := [][]byte{readFile(f, fixture.Build(f, "static/faulty.c")), readFile(f, fixture.BuildWith(f, "aarch64-linux-gnu-gcc", "static/faulty.c"))}
	f.Add(uint8(0), uint32(0x1500), []byte("\xff\xe0\xe8\xf9\xff\xff\xff"))
	f.Add(uint8(1), uint32(0x40), []byte("\x01\x00\x00\x00\x07"))
	f.Fuzz(func(t *testing.T, which uint8, at uint32, damage []byte) {
		data := bytes.Clone(files[int(which)%len(files)])
		// Three bytes say where the fourth goes, so that the damage is spread over the file.
		copy(data[int(at)%len(data):], damage)
		for ; len(damage) >= 4; damage = damage[4:] {
			data[(int(damage[0])|int(damage[1])<<8|int(damage[2])<<16)%len(data)] = damage[3]
		}
		if r, failures := Lint([]string{writeFile(t, data)}, Options{AllOrders: true}); (r == nil) == (len(failures) == 0) {
			t.Error("want a report or an error")
		} else if r != nil && slices.ContainsFunc(r.Sentences(), func(note string) bool { return strings.Contains(note, "bug in lockspy") }) {
			t.Error(r.Sentences())
		}
	})
}
