package diagnose

import (
	"path/filepath"
	"strings"
	"testing"

	"lockspy/internal/testkit/capture"
	"lockspy/internal/testkit/fixture"
	"lockspy/internal/testkit/forge"
	"lockspy/internal/testkit/reporttest"
	"lockspy/model"
	"lockspy/mutexstate"
	"lockspy/snapshot"
)

func dumpText(t *testing.T, p *snapshot.Process) string {
	r, err := Dump(t.Context(), p, Options{})
	if err != nil {
		t.Fatal(err)
	}
	return reporttest.Text(r, true)
}

// docs/architecture.md says how to add a capture.
func TestCaptures(t *testing.T) {
	paths, _ := filepath.Glob("testdata/captures/*.json.gz")
	if len(paths) == 0 {
		t.Fatal("there are no captures")
	}
	for _, path := range paths {
		name := strings.TrimSuffix(filepath.Base(path), ".json.gz")
		t.Run(name, func(t *testing.T) {
			c, err := capture.Load(path)
			if err != nil {
				t.Fatal(err)
			}
			reporttest.Golden(t, "captures/"+name+".txt", dumpText(t, c.Replay()))
		})
	}
}

func TestCaptureOutlivesItsProcess(t *testing.T) {
	host := newMeddlingHost(t)
	p, err := host.Process(t.Context(), fixture.Start(t, fixture.BuildWith(t, "musl-gcc", "locks/mutexes.c"), "recursive").Settle().PID, nil)
	if err != nil {
		t.Fatal(err)
	}
	path := filepath.Join(t.TempDir(), "capture")
	if err := capture.Record(p, func(p *snapshot.Process) string { return dumpText(t, p) }).Save(path); err != nil {
		t.Fatal(err)
	}
	host.Release(p)
	c, err := capture.Load(path)
	if err != nil {
		t.Fatal(err)
	}
	if text := dumpText(t, c.Replay()); !strings.HasPrefix(text, "DEADLOCK") || !strings.Contains(text, "take_both") {
		t.Errorf("got:\n%s", text)
	}
}

// A lone thread in a wait that is not understood would otherwise be stuck.
func TestBrokenWaitIsNoFinding(t *testing.T) {
	p := forge.New(t, forge.Glibc)
	p.AddThread(forge.PID, forge.Futex(forge.Unmapped, mutexstate.OpWaitBitset|mutexstate.OpPrivate|mutexstate.OpRealtime, 2), "pthread_rwlock_wrlock", "/app:main")
	r, err := Dump(t.Context(), p.Process, Options{})
	if err != nil {
		t.Fatal(err)
	}
	if len(r.Findings) > 0 || r.Verdict == model.Clear || !strings.Contains(reporttest.Text(r, false), "makes no sense") {
		t.Errorf("got:\n%s", reporttest.Text(r, true))
	}
}
