package objfile

import (
	"os"
	"runtime"
	"strings"
	"testing"

	"lockspy/internal/testkit/fixture"
	"lockspy/ptrace"
	"lockspy/snapshot"
)

// withPlugin returns a process that has loaded plugin.c, and the library's path.
func withPlugin(t *testing.T) (*snapshot.Process, string) {
	library := fixture.Build(t, "symbols/plugin.c", "-DLIBRARY", "-shared", "-fPIC")
	pid := fixture.Start(t, fixture.Build(t, "symbols/plugin.c", "-ldl"), library).Settle().PID
	host := ptrace.NewHost(ptrace.Options{NoStop: true})
	t.Cleanup(host.Close)
	process, err := host.Process(t.Context(), pid, nil)
	if err != nil {
		t.Fatal(err)
	}
	return process, library
}

func lookup(t *testing.T, space *Space, path, name string) (addr, size uint64) {
	t.Helper()
	for _, m := range space.Modules() {
		if m.Path == path {
			if addr, size, ok := m.Lookup(name); ok {
				return addr, size
			}
		}
	}
	t.Fatalf("%s has no %s", path, name)
	return 0, 0
}

func TestFunctionHonoursSizes(t *testing.T) {
	process, library := withPlugin(t)
	space := NewStore(Options{}).Space(process)
	addr, size := lookup(t, space, library, "on_exported")
	if last, next := space.Function(addr+size-1), space.Function(addr+size); last != "on_exported" || next == last {
		t.Errorf("its last byte is in %q, and the next in %q", last, next)
	}
}

type refusing struct{}

func (refusing) OpenMapped(*snapshot.Mapping) (*os.File, error) { return nil, os.ErrPermission }
func (refusing) Open(string) (*os.File, error)                  { return nil, os.ErrPermission }

func TestImageFromMemory(t *testing.T) {
	process, library := withPlugin(t)
	process.Files = refusing{}
	space := NewStore(Options{}).Space(process)
	addr, _ := lookup(t, space, library, "on_exported")
	if space.Function(addr) != "on_exported" || space.Module(addr).Row(addr) == nil {
		t.Errorf("got %q and the rules %v", space.Function(addr), space.Module(addr).Row(addr))
	}
	if gaps := space.Gaps(); len(gaps) != 1 || gaps[0].Kind != FromMemory || gaps[0].Module != library {
		t.Errorf("the gaps are %q", gaps)
	}
	name := map[string]string{"amd64": "__vdso_clock_gettime", "arm64": "__kernel_clock_gettime"}[runtime.GOARCH]
	if addr, _ := lookup(t, space, VDSO, name); space.Module(addr).Row(addr) == nil && runtime.GOARCH == "amd64" {
		t.Error("the vDSO has no unwind rules")
	}
}

func TestFileTruncatedWhileMapped(t *testing.T) {
	process, library := withPlugin(t)
	space := NewStore(Options{}).Space(process)
	addr, _ := lookup(t, space, library, "on_exported")
	if err := os.Truncate(library, 0); err != nil {
		t.Fatal(err)
	}
	m := space.Module(addr)
	if space.Locate(addr) != nil || m.Row(addr) != nil || m.Read(make([]byte, 8), addr) != 0 || len(space.Gaps()) != 1 || space.Gaps()[0].Kind != Truncated {
		t.Errorf("got %v, with the gaps %q", space.Locate(addr), space.Gaps())
	}
}

func TestSweepUnmapsUnusedFiles(t *testing.T) {
	process, library := withPlugin(t)
	isMapped := func() bool {
		runtime.GC()
		maps, _ := os.ReadFile("/proc/self/maps")
		return strings.Contains(string(maps), library)
	}
	store := NewStore(Options{})
	lookup(t, store.Space(process), library, "on_exported")
	if store.Sweep(); !isMapped() {
		t.Fatal("a file that the last round used was dropped")
	}
	store.Sweep()
	fixture.Until(t, "the file is unmapped", func() bool { return !isMapped() })
	runtime.KeepAlive(store)
}
