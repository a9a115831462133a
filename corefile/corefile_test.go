package corefile

import (
	"bufio"
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"lockspy/internal/testkit/fixture"
	"lockspy/snapshot"
)

var dumpers = map[string]func(testing.TB, int) string{"kernel": fixture.KernelCore, "gcore": fixture.Gcore}

// startPair runs cores/pair.c, and returns it with the addresses and TIDs that it prints.
func startPair(t testing.TB, argv ...string) (*fixture.Process, map[string]uint64) {
	t.Helper()
	p := fixture.Start(t, argv...)
	facts := map[string]uint64{}
	for range 8 {
		name, number, _ := strings.Cut(p.Line(), " ")
		facts[name], _ = strconv.ParseUint(number, 0, 64)
	}
	return p, facts
}

func read(t testing.TB, path, sysroot string) (*Core, error) {
	t.Helper()
	file, err := os.Open(path)
	must(t, err)
	t.Cleanup(func() { _ = file.Close() })
	core, err := Read(t.Context(), file, bufio.NewReader(file), sysroot)
	if err == nil {
		t.Cleanup(core.Close)
	}
	return core, err
}

func mustRead(t testing.TB, path, sysroot string) *Core {
	t.Helper()
	core, err := read(t, path, sysroot)
	must(t, err)
	return core
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func textAt(core *Core, addr uint64) string {
	text := make([]byte, 17)
	return unix.ByteSliceToString(text[:core.Memory.Read(text, addr)])
}

func threadOf(t *testing.T, core *Core, inner uint64) *snapshot.Thread {
	t.Helper()
	i := slices.IndexFunc(core.Threads, func(thread *snapshot.Thread) bool { return thread.InnerTID == int(inner) })
	if i < 0 {
		t.Fatalf("no thread has the inner TID %d", inner)
	}
	return core.Threads[i]
}

func TestCoreIsTheProcess(t *testing.T) {
	program := fixture.Build(t, "cores/pair.c")
	for dumper, dump := range dumpers {
		t.Run(dumper, func(t *testing.T) {
			p, facts := startPair(t, program)
			maps, err := os.ReadFile("/proc/" + p.Settle().Arg() + "/maps")
			must(t, err)
			core := mustRead(t, dump(t, p.PID), "")

			if core.PID != p.PID || core.ParentPID == 0 || core.Name != "pair" || core.Executable != program ||
				!core.Dumped || core.Forked || core.Incomplete || len(core.Gaps) > 0 || len(core.Threads) != 4 {
				t.Errorf("process: %+v", core.Process)
			}
			for role, lock := range map[string]string{"rightward": "right", "leftward": "left"} {
				thread := threadOf(t, core, facts[role])
				if thread.State != snapshot.Sleeping || thread.Call.Name != "futex" || thread.Call.Args[0] != facts[lock] || thread.Signal != 0 {
					t.Errorf("%s: %+v in %+v", role, thread, thread.Call)
				}
			}
			if got, want := threadOf(t, core, uint64(p.PID)).Signal, map[string]int{"kernel": int(unix.SIGABRT)}[dumper]; got != want {
				t.Errorf("main's signal is %d, want %d", got, want)
			}
			for name, want := range map[string]string{"constant": "only in the file", "shared": "shared", "hidden": ""} {
				if got := textAt(core, facts[name]); got != want {
					t.Errorf("%s reads %q, want %q", name, got, want)
				}
			}
			if _, ok := snapshot.Uint32(core.Memory, facts["hidden"]); ok {
				t.Error("memory that was not dumped can be read")
			}
			compareMappings(t, core.Mappings, string(maps))
		})
	}
}

func compareMappings(t *testing.T, mappings snapshot.Mappings, maps string) {
	t.Helper()
	for line := range strings.Lines(maps) {
		fields := strings.Fields(line)
		if len(fields) < 6 || !strings.HasPrefix(fields[5], "/") && fields[5] != "[stack]" && fields[5] != "[vdso]" {
			continue
		}
		start, _ := strconv.ParseUint(strings.Split(fields[0], "-")[0], 16, 64)
		offset, _ := strconv.ParseUint(fields[2], 16, 64)
		has := func(flag string) bool { return strings.Contains(fields[1], flag) }
		m := mappings.At(start)
		if m == nil || m.Path != fields[5] || m.Offset != offset || m.Writable != has("w") || m.Executable != has("x") || m.Shared != has("s") {
			t.Errorf("got %+v for %s", m, line)
		}
	}
}

func TestComputingThreadIsInNoCall(t *testing.T) {
	p, _ := startPair(t, fixture.Build(t, "cores/pair.c"), "spinner")
	core := mustRead(t, fixture.KernelCore(t, p.PID), "")
	if !slices.ContainsFunc(core.Threads, func(thread *snapshot.Thread) bool { return thread.State == snapshot.Running && thread.Call == nil }) {
		t.Error("every thread is said to sleep")
	}
}

func TestInnerTIDsOfAGcoreFromOutsideTheNamespace(t *testing.T) {
	fixture.NeedRoot(t)
	for _, compiler := range []string{"cc", "musl-gcc"} {
		t.Run(compiler, func(t *testing.T) {
			p, facts := startPair(t, "unshare", "-pf", fixture.BuildWith(t, compiler, "cores/pair.c", "-static"))
			outer := p.Settle().Family()[1]
			core := mustRead(t, fixture.Gcore(t, outer), "")
			if main := threadOf(t, core, 1); main.TID != outer {
				t.Errorf("the thread with inner TID 1 is %d, want %d", main.TID, outer)
			}
			if thread := threadOf(t, core, facts["leftward"]); thread.Call.Args[0]&^7 != facts["left"] {
				t.Errorf("leftward is in %+v", thread.Call)
			}
		})
	}
}

func TestFilesComeFromTheSysrootAndOnlyTheRightBuild(t *testing.T) {
	program := fixture.Build(t, "cores/pair.c")
	p, facts := startPair(t, program)
	path := fixture.KernelCore(t, p.Settle().PID)
	for name, c := range map[string]struct {
		install []string
		want    string
	}{
		"same":     {[]string{"cp", program}, "only in the file"},
		"stripped": {[]string{"strip", program, "-o"}, "only in the file"},
		"rebuilt":  {[]string{"cp", fixture.Build(t, "cores/pair.c", "-O1")}, ""},
		"fifo":     {[]string{"mkfifo"}, ""},
		"link out": {[]string{"ln", "-s", program}, ""},
	} {
		sysroot := t.TempDir()
		must(t, os.MkdirAll(sysroot+filepath.Dir(program), 0o700))
		fixture.Run(t, append(c.install, sysroot+program)...)
		if got := textAt(mustRead(t, path, sysroot), facts["constant"]); got != c.want {
			t.Errorf("%s: read %q, want %q", name, got, c.want)
		}
	}
}

func TestTruncatedCore(t *testing.T) {
	p, facts := startPair(t, fixture.Build(t, "cores/pair.c"))
	byGcore := fixture.Gcore(t, p.Settle().PID)
	path := fixture.KernelCore(t, p.Settle().PID)

	must(t, os.Truncate(path, 1<<20))
	core := mustRead(t, path, "")
	if len(core.Threads) != 4 || core.Incomplete || len(core.Gaps) != 1 || !strings.Contains(core.Gaps[0].String(), "truncated") {
		t.Errorf("cut in the memory: %d threads, gaps %q", len(core.Threads), core.Gaps)
	}
	if word, _ := snapshot.Uint32(core.Memory, facts["left"]); word != 2 {
		t.Errorf("the lock before the cut reads %d", word)
	}
	sp, _ := threadOf(t, core, uint64(p.PID)).Regs.Get(core.Arch.SP)
	if _, ok := snapshot.Uint64(core.Memory, sp); ok {
		t.Error("the stack after the cut can be read")
	}

	file, err := os.Open(path)
	must(t, err)
	defer file.Close()
	l, err := readLayout(sectionOf(t, file))
	must(t, err)
	must(t, os.Truncate(path, int64(l.notes.Off+l.notes.Filesz/2)))
	if core := mustRead(t, path, ""); !core.Incomplete || len(core.Threads) == 4 {
		t.Errorf("cut in the notes: %d threads, gaps %q", len(core.Threads), core.Gaps)
	}

	must(t, os.Truncate(byGcore, 1<<20))
	if _, err := read(t, byGcore, ""); err == nil || !strings.Contains(err.Error(), "truncated") {
		t.Errorf("a gcore without its notes: %v", err)
	}
}

func TestFilesAreFoundWithoutTheKernelsList(t *testing.T) {
	for compiler, flag := range map[string]string{"cc": "-no-pie", "musl-gcc": "-pie"} {
		t.Run(compiler, func(t *testing.T) {
			p, facts := startPair(t, fixture.BuildWith(t, compiler, "cores/pair.c", flag))
			path := fixture.KernelCore(t, p.Settle().PID)
			listed := mustRead(t, path, "")

			file, err := os.OpenFile(path, os.O_RDWR, 0)
			must(t, err)
			defer file.Close()
			head := make([]byte, 64<<10)
			_, err = file.ReadAt(head, 0)
			must(t, err)
			_, err = file.WriteAt([]byte("none"), int64(bytes.Index(head, []byte("ELIFCORE")))) // the type and owner of NT_FILE
			must(t, err)

			core := mustRead(t, path, "")
			for i, want := range listed.Mappings {
				got := core.Mappings[i]
				got.Path, _ = filepath.EvalSymlinks(got.Path)
				if strings.HasPrefix(want.Path, "/") && !want.Shared && got != want {
					t.Errorf("got %+v, want %+v", got, want)
				}
			}
			if core.Executable != listed.Executable || !core.Incomplete || textAt(core, facts["constant"]) != "only in the file" {
				t.Errorf("executable %s, gaps %q", core.Executable, core.Gaps)
			}
		})
	}
}
