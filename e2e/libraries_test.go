package e2e

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"lockspy/internal/testkit/fixture"
	"lockspy/internal/testkit/reporttest"
	"lockspy/model"
)

const qt5, qt6 = " -fPIC -I/usr/include/x86_64-linux-gnu/qt5 -lQt5Core", " -fPIC -I/usr/include/x86_64-linux-gnu/qt6 -lQt6Core"

// runScenes checks a fixture that has the scenes of testdata/libraries/scenes.h. They all have threads that never rest.
func runScenes(t *testing.T, binary string, kind model.Kind, scenes string) {
	for scene := range strings.FieldsSeq(scenes) {
		t.Run(scene, func(t *testing.T) {
			c := hangCase{scenario: scene, verdict: deadlock, certainty: likely, causes: pair, traits: restless}
			switch scene {
			case "crossed":
				c.waits = []wantedWait{{"left", kind, "", "right", ""}, {"right", kind, "", "left", ""}}
			case "slow":
				c.verdict, c.causes, c.waits = contended, nil, []wantedWait{{"right", kind, "", "left", ""}}
			case "released":
				c.verdict, c.causes, c.waits = contended, nil, []wantedWait{{"left", kind, "", "right", ""}, {"right", kind, "", "", ""}}
			case "busy":
				c.verdict, c.causes = contended, nil
			}
			p := c.start(t, binary)
			for range 3 {
				r := fixture.Snapshot(t, p.Arg())
				if x := model.NewIndex(r); slices.ContainsFunc(r.Threads, func(a model.Actor) bool { return strings.HasPrefix(a.Name, "idle-") && x.WaitsForLock(&a) }) {
					t.Error("an idle thread is said to wait for a lock")
				}
				if headline := reporttest.Headline(r); c.verdict == contended && r.IsHung() || scene != "busy" && strings.Contains(headline, "not understood") {
					t.Error(headline)
				}
			}
		})
	}
}

func TestLibrariesLocks(t *testing.T) {
	const plain, shared = "crossed slow released busy", "crossed crossed_reader slow released busy"
	for _, l := range []struct {
		name, source, flags string
		kind                model.Kind
		scenes              string
		builds              string
	}{
		{"absl", "absl.cc", "-labsl_synchronization", model.Mutex, shared, "-O0 -s"},
		{"Qt 5 QMutex", "qt.cc", "-DLOCK=QMutex" + qt5, model.Mutex, plain, "-s"},
		{"Qt 5 QReadWriteLock", "qt.cc", "-DSHARE" + qt5, model.RWLock, shared, "-s"},
		{"Qt 6 QMutex", "qt.cc", "-DLOCK=QMutex" + qt6, model.Mutex, plain, "-O0 -s"},
		{"Qt 6 QRecursiveMutex", "qt.cc", "-DLOCK=QRecursiveMutex" + qt6, model.Mutex, plain, "-s"},
		{"Qt 6 QReadWriteLock", "qt.cc", "-DSHARE" + qt6, model.RWLock, shared, "-s"},
		{"TBB mutex", "lockable.cc", "-DHEADER=<oneapi/tbb/mutex.h> -DLOCK=tbb::mutex -ltbb", model.Mutex, plain, "-O0 -s"},
		{"TBB rw_mutex", "lockable.cc", "-DHEADER=<oneapi/tbb/rw_mutex.h> -DLOCK=tbb::rw_mutex -ltbb", model.Mutex, plain, "-s"},
		{"TBB spin_mutex", "lockable.cc", "-DHEADER=<oneapi/tbb/spin_mutex.h> -DLOCK=tbb::spin_mutex -ltbb", model.Spinlock, plain, "-O0 -s"},
		{"Boost", "lockable.cc", "-DHEADER=<boost/thread/shared_mutex.hpp> -DLOCK=boost::shared_mutex -DSHARE -lboost_thread", model.RWLock, shared, "-O2"},
		{"sleeping", "homemade.cc", "-DPAUSE=usleep(1000)", model.Spinlock, plain, "-s"},
		{"yielding", "homemade.cc", "-DPAUSE=sched_yield()", model.Spinlock, "crossed slow", "-s"},
	} {
		for build := range strings.FieldsSeq(l.builds) {
			t.Run(l.name+" "+build, func(t *testing.T) {
				t.Parallel()
				runScenes(t, fixture.Build(t, "libraries/"+l.source, strings.Fields("-std=c++17 "+build+" "+l.flags)...), l.kind, l.scenes)
			})
		}
	}
}

func TestLibrariesReaderBehindAWriter(t *testing.T) {
	for name, flags := range map[string]string{"Qt 5": qt5, "Qt 6": qt6, "Boost": "-DBOOST -lboost_thread"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			binary := fixture.Build(t, "libraries/timed_writer.cc", strings.Fields("-std=c++17 "+flags)...)
			if r := fixture.Snapshot(t, fixture.Start(t, binary, "endless").Settle().Arg()); r.Verdict != deadlock {
				t.Error(reporttest.Text(r, true))
			}
			r := fixture.Snapshot(t, fixture.Start(t, binary, "timed").Settle().Arg())
			if r.Verdict != contended || !strings.Contains(reporttest.Headline(r), "a writer that has a timeout") {
				t.Error(reporttest.Text(r, true))
			}
		})
	}
}

func TestLibrariesInRust(t *testing.T) {
	t.Parallel()
	crate := t.TempDir()
	if err := os.CopyFS(crate, os.DirFS(fixture.Path("libraries/rust"))); err != nil {
		t.Fatal(err)
	}
	fixture.Run(t, "cargo", "build", "--release", "--offline", "--manifest-path", filepath.Join(crate, "Cargo.toml"),
		"--config", `source.crates-io.replace-with="debian"`, "--config", `source.debian.directory="/usr/share/cargo/registry"`)
	runScenes(t, filepath.Join(crate, "target/release/scenes"), model.Mutex, "crossed crossed_reader crossed_writer printing locked_stdout released busy")
}

func TestLibrariesAllocators(t *testing.T) {
	t.Parallel()
	for flags, want := range map[string]struct {
		kind      model.Kind
		certainty model.Certainty
	}{"-ltcmalloc_minimal": {model.Spinlock, likely}, "-DJEMALLOC -ljemalloc": {model.Mutex, proven}} {
		waits := []wantedWait{{"right", want.kind, "", "left", ""}}
		binary := fixture.Build(t, "libraries/allocators.cc", strings.Fields("-s "+flags)...)
		hangCase{"crossed", deadlock, want.certainty, pair, nil, waits, restless}.start(t, binary)
		hangCase{"slow", contended, "", nil, nil, waits, restless}.start(t, binary)
	}
}

func TestLibrariesUnknownLockIsInHeadline(t *testing.T) {
	t.Parallel()
	p := fixture.Start(t, fixture.Build(t, "libraries/homemade.cc"), "crossed")
	fixture.Until(t, "the headline names the lock", func() bool {
		return strings.Contains(reporttest.Headline(fixture.Snapshot(t, p.Arg())), "waits in Lock::lock, for a lock that is not understood")
	})
}

func TestLibrariesLongWaitsThatAreHealthy(t *testing.T) {
	for _, build := range []string{"-O0", "-s"} {
		binary := fixture.Build(t, "libraries/healthy.c", build)
		for scenario, stalls := range map[string]bool{
			"parked": false, "kept_from_work": true, "kept_from_passing": true, "overlapping_readers": false, "lasting_readers": true,
		} {
			t.Run(scenario+build, func(t *testing.T) {
				p := fixture.Start(t, binary, scenario)
				fixture.Until(t, "the wait is old", func() bool {
					r := fixture.Snapshot(t, p.Arg())
					x := model.NewIndex(r)
					return slices.ContainsFunc(x.AwaitedLocks(), func(lock *model.Resource) bool { return x.OldestWaiter(lock).Age() > model.AgeOf(700*time.Millisecond) })
				})
				if r := fixture.Snapshot(t, "--stalled-after", "500ms", p.Arg()); r.IsHung() != stalls {
					t.Error(reporttest.Headline(r))
				}
			})
		}
	}
}
