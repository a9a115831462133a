package recorder_test

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"lockspy/internal/testkit/fixture"
	"lockspy/internal/testkit/script"
	"lockspy/run/recorder"
	"lockspy/run/trace"
)

func TestEmbeddedLibrariesAreBuiltFromTheSource(t *testing.T) {
	for _, compiler := range []string{"x86_64-linux-gnu-gcc-12", "aarch64-linux-gnu-gcc-12"} {
		if version := fixture.Run(t, compiler, "--version"); !strings.Contains(version, "(Debian 12.2.0-") {
			fixture.Unavailable(t, "only Debian 12's compilers give the same bytes")
		}
	}
	dir := t.TempDir()
	fixture.Run(t, "sh", "c/build", dir)
	for _, name := range []string{"amd64.so", "arm64.so", "scheduler-amd64.so", "scheduler-arm64.so", "races-amd64.so"} {
		embedded, _ := os.ReadFile(filepath.Join("lib", name))
		if built, err := os.ReadFile(filepath.Join(dir, name)); err != nil || !bytes.Equal(built, embedded) {
			t.Errorf("lib/%s is not what the source gives (%v); run 'go generate ./run/recorder'", name, err)
		}
	}
}

func TestResultsAreUnchanged(t *testing.T) {
	const source = "run/results.c"
	plain := func(t *testing.T) string { return fixture.Build(t, source) }
	neighbour := func(t *testing.T, order string) []string {
		library := fixture.Build(t, "run/neighbour.c", "-shared", "-fPIC")
		return []string{"sh", "-c", "LD_PRELOAD=" + order + " exec $1", library, plain(t)}
	}
	for name, command := range map[string]func(t *testing.T) []string{
		"glibc":                  func(t *testing.T) []string { return []string{plain(t)} },
		"musl":                   func(t *testing.T) []string { return []string{fixture.BuildWith(t, "musl-gcc", source)} },
		"after another library":  func(t *testing.T) []string { return neighbour(t, "$0:$LD_PRELOAD") },
		"before another library": func(t *testing.T) []string { return neighbour(t, "$LD_PRELOAD:$0") },
		"AddressSanitizer": func(t *testing.T) []string {
			if exec.Command("cc", "-fsanitize=address", "-I", fixture.Path(""), fixture.Path(source), "-o", os.DevNull).Run() != nil {
				fixture.Unavailable(t, "the compiler lacks AddressSanitizer")
			}
			return []string{fixture.Build(t, source, "-fsanitize=address")}
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			argv := command(t)
			want, starts := fixture.Run(t, argv...), 0
			got, err := script.Record(t, func(e *trace.Event) {
				if e.Kind == trace.Start {
					starts++
				}
			}, argv...)
			if err != nil || got != want {
				t.Errorf("recorded, it ends with %v and prints\n%s\nwant\n%s", err, got, want)
			}
			if starts < 24 {
				t.Errorf("%d threads were recorded, want 4 and 20 children", starts)
			}
		})
	}
}

func TestRepeatsAndPrivateLocksAreNotLogged(t *testing.T) {
	program := fixture.Build(t, "bench/locking.c")
	for mode, most := range map[string]int{"nested": 100, "churn": 50_000} {
		events := 0
		if out, err := script.Record(t, func(*trace.Event) { events++ }, program, mode); err != nil {
			t.Fatal(err, out)
		}
		if events == 0 || events > most {
			t.Errorf("%s: %d events for millions of calls", mode, events)
		}
	}
}

func TestEnvironment(t *testing.T) {
	for _, temporary := range []string{t.TempDir(), "/nonexistent"} {
		t.Setenv("TMPDIR", temporary)
		outer, _ := recorder.New()
		inner, err := recorder.New()
		if err != nil {
			t.Fatal(err)
		}
		env := inner.Environment(outer.Environment([]string{"LD_PRELOAD=/lib/a.so b.so", "ASAN_OPTIONS=verbosity=1", "HOME=/"}))
		slices.Sort(env)
		library, keepsOthers := strings.CutPrefix(env[2], "LD_PRELOAD=/lib/a.so:b.so:")
		if _, err := os.Stat(library); err != nil || !keepsOthers || len(env) != 4 || !strings.HasPrefix(env[0], "ASAN_OPTIONS=verbosity=1:") {
			t.Errorf("environment %q: %v", env, err)
		}
		outer.Close()
		inner.Close()
	}
}

func TestOnlyTheUsersOwnIntactLibraryIsReused(t *testing.T) {
	fixture.NeedRoot(t)
	t.Setenv("TMPDIR", t.TempDir())
	library := func() (string, os.FileInfo) {
		r, err := recorder.New()
		if err != nil {
			t.Fatal(err)
		}
		defer r.Close()
		path := strings.TrimPrefix(r.Environment(nil)[0], "LD_PRELOAD=")
		info, err := os.Lstat(path)
		if err != nil {
			t.Fatal(err)
		}
		return path, info
	}
	for change, reused := range map[string]bool{
		"true": true, "chown 61001 $0": false, "chmod 666 $0": false, "echo >>$0": false,
		"printf x | dd of=$0 conv=notrunc": false, "mv $0 $0.moved; ln -s $0.moved $0": false,
	} {
		path, _ := library()
		fixture.Run(t, "sh", "-c", change, path)
		before, _ := os.Lstat(path)
		if _, after := library(); os.SameFile(before, after) != reused {
			t.Errorf("after %q, reused is not %v", change, reused)
		}
	}
}
