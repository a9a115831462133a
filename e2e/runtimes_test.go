package e2e

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"lockspy/internal/testkit/fixture"
	"lockspy/model"
)

func runCases(t *testing.T, cases []hangCase, symbols bool, argv ...string) {
	for _, c := range cases {
		t.Run(c.scenario, func(t *testing.T) { c.run(t, symbols, argv...) })
	}
}

// expectNote checks that the report names the tool that sees what lockspy cannot.
func expectNote(t *testing.T, r *model.Report, tool string) {
	t.Helper()
	if !slices.ContainsFunc(r.Sentences(), func(note string) bool { return strings.Contains(note, tool) }) {
		t.Errorf("notes %q do not name %s", r.Notes, tool)
	}
}

func TestCPlusPlus(t *testing.T) {
	t.Parallel()
	runCases(t, []hangCase{
		{"guards", deadlock, proven, pair, nil, []wantedWait{
			{"left", model.RWLock, "depot::dock.berths", "right", "depot::Dock::load"},
			{"right", model.Mutex, "depot::dock.manifest", "left", "depot::Dock::unload"},
		}, 0},
		{"statics", deadlock, likely, pair, nil, []wantedWait{{"left", model.Once, "singleton", "right", "__cxa_guard_acquire"}}, 0},
		{"future", stuck, likely, mainOnly, nil, []wantedWait{{"main", model.Futex, "", "", ""}}, 0},
		{"atomic", stuck, likely, mainOnly, nil, []wantedWait{{"main", model.Futex, "", "", ""}}, 0},
	}, true, fixture.Build(t, "runtimes/standard.cc", "-std=c++20"))
}

func TestGLib(t *testing.T) {
	t.Parallel()
	fixture.Need(t, "pkg-config")
	flags := fixture.Exec(t, "pkg-config", "--cflags", "--libs", "glib-2.0")
	if flags.Status != 0 {
		fixture.Unavailable(t, "GLib's headers are not installed")
	}
	runCases(t, []hangCase{
		{"mutexes", deadlock, likely, pair, nil, []wantedWait{{"left", model.Mutex, "locks[1]", "right", "take_both"}}, 0},
		{"condition", stuck, likely, mainOnly, nil, []wantedWait{{"main", model.Condvar, "changed", "", ""}}, 0},
	}, true, fixture.Build(t, "runtimes/glib.c", strings.Fields(flags.Stdout)...))
}

func TestRust(t *testing.T) {
	t.Parallel()
	named, stripped := filepath.Join(t.TempDir(), "locks"), filepath.Join(t.TempDir(), "locks")
	fixture.Run(t, "rustc", "--edition", "2021", "-O", "-o", named, fixture.Path("runtimes/locks.rs"))
	fixture.Run(t, "strip", "-o", stripped, named)
	mutexes := hangCase{"mutexes", deadlock, likely, pair, nil, []wantedWait{{"left", model.Mutex, "", "right", "lock_both"}}, 0}
	runCases(t, []hangCase{
		mutexes,
		{"rwlocks", deadlock, likely, pair, nil, []wantedWait{{"left", model.RWLock, "", "right", "read_then_write"}}, 0},
		{"condvar", healthy, "", nil, nil, []wantedWait{{"left", model.Condvar, "", "", ""}}, 0},
	}, true, named)
	runCases(t, []hangCase{mutexes, {"condvar", healthy, "", nil, nil, []wantedWait{{"left", model.Futex, "", "", ""}}, 0}}, false, stripped)
}

func TestPython(t *testing.T) {
	t.Parallel()
	argv := []string{"python3", fixture.Path("runtimes/hangs.py")}
	gil := hangCase{"gil", deadlock, proven, pair, nil, []wantedWait{{"left", model.GIL, "GIL", "right", ""}, {"right", model.Mutex, "", "left", ""}}, restless}
	gil.run(t, true, argv...)

	// Python's own SIGINT handler is no excuse.
	r := fixture.Snapshot(t, hangCase{scenario: "locks"}.start(t, argv...).Arg())
	if r.Verdict != stuck {
		t.Errorf("verdict %s, want stuck", r.Verdict)
	}
}

func TestCgo(t *testing.T) {
	t.Parallel()
	binary := filepath.Join(t.TempDir(), "cgo")
	fixture.Run(t, "env", "CGO_ENABLED=1", "go", "build", "-o", binary, fixture.Path("runtimes/cgo/main.go"))
	crossed := hangCase{"", deadlock, likely, pair, nil, []wantedWait{{"left", model.Mutex, "locks[1]", "right", "take_both"}}, restless}
	r := fixture.Snapshot(t, crossed.start(t, binary).Arg())
	crossed.check(t, r, true)
}
