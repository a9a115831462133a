package e2e

import (
	"bytes"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"lockspy/internal/testkit/fixture"
	"lockspy/internal/testkit/script"
	"lockspy/model"
)

func TestTraceGivesTheSameReportWithoutTheProgram(t *testing.T) {
	lockspy := fixture.Lockspy(t)
	for source, mode := range map[string]string{"run/shapes.c": "one_wrapper", "run/hangs.c": "pair"} {
		program, saved := fixture.Build(t, source), filepath.Join(t.TempDir(), "saved")
		want := underRun(t, "--trace", saved, program, mode)
		if err := os.Remove(program); err != nil {
			t.Fatal(err)
		}
		for _, open := range []string{"$0 snapshot -f json $1", "$0 view -f json $1", "cat $1 | $0 snapshot -f json -"} {
			if got := fixture.Exec(t, "sh", "-c", open, lockspy, saved); got != want || got.Status != 1 {
				t.Errorf("%s: %+v, want %+v", open, got, want)
			}
		}
	}
}

// Every later release must open this trace of "shapes inversion".
func TestTraceOfFormatOne(t *testing.T) {
	saved := fixture.Path("run/inversion.trace")
	expectOutput(t, fixture.Exec(t, fixture.Lockspy(t), "snapshot", saved), 1, "POTENTIAL DEADLOCK", "asks for index_lock while it holds table", "shapes.c:")
	ui := startOnTerminal(t, fixture.Lockspy(t), "view", saved)
	ui.expect("", "POTENTIAL DEADLOCK", "index_lock")
	ui.expect("q")
	ui.ends(1)
}

func TestDamagedTraces(t *testing.T) {
	whole, err := os.ReadFile(fixture.Path("run/inversion.trace"))
	if err != nil {
		t.Fatal(err)
	}
	for want, damaged := range map[string][]byte{
		"cut short":       whole[:len(whole)/2],
		"a newer lockspy": bytes.Replace(whole, []byte("trace 1"), []byte("trace 2"), 1),
	} {
		path := filepath.Join(t.TempDir(), "damaged")
		if err := os.WriteFile(path, damaged, 0o600); err != nil {
			t.Fatal(err)
		}
		expectOutput(t, fixture.Exec(t, fixture.Lockspy(t), "snapshot", path), 2, want)
	}
	expectOutput(t, fixture.Exec(t, fixture.Lockspy(t), "snapshot", "--format", "promela", "1"), 2, "needs one recording")
}

func TestTraceSurvivesLockspyBeingKilled(t *testing.T) {
	t.Setenv("TMPDIR", t.TempDir())
	saved := filepath.Join(t.TempDir(), "saved")
	fixture.Start(t, fixture.Lockspy(t), "run", "--trace", saved, "sh", "-c", "$0 inversion; echo ready; sleep 3600", fixture.Build(t, "run/shapes.c"))
	// What is on disk while lockspy runs is what a SIGKILL would leave.
	var result fixture.Result
	fixture.Until(t, "the trace has the deadlock", func() bool {
		result = fixture.Exec(t, fixture.Lockspy(t), "snapshot", "--format", "json", saved)
		return result.Status == 1
	})
	expectInversion(t, result.Report(t))
}

// reaches asks spin whether some schedule of a model's finding deadlocks.
func reaches(t *testing.T, model, finding string) bool {
	t.Helper()
	out := fixture.Run(t, "sh", "-c", `cd $(dirname $0) && spin -DFINDING=$1 -a $0 && cc -w -DSAFETY -o pan pan.c && ./pan -E -w16`, model, finding)
	if !strings.Contains(out, "errors: ") {
		t.Fatal(out)
	}
	return strings.Contains(out, "assertion violated")
}

func TestSpinReachesEveryPrediction(t *testing.T) {
	fixture.Need(t, "spin")
	program := script.Build(t)
	for _, c := range script.Cases() {
		if c.Deadlocks == 0 {
			continue
		}
		t.Run(c.Name, func(t *testing.T) {
			t.Parallel()
			model := filepath.Join(t.TempDir(), "model.pml")
			fixture.Exec(t, fixture.Lockspy(t), "run", "--format", "promela", "--output", model, program, c.Script)
			for _, finding := range "123"[:c.Deadlocks] {
				if !reaches(t, model, string(finding)) {
					text, _ := os.ReadFile(model)
					t.Errorf("spin cannot reach finding %c:\n%s", finding, text)
				}
			}
		})
	}
}

func TestModelOfALongRunAndOfItsCure(t *testing.T) {
	fixture.Need(t, "spin")
	saved, pml := filepath.Join(t.TempDir(), "saved"), filepath.Join(t.TempDir(), "model.pml")
	expectPotential(t, underRun(t, "--trace", saved, fixture.Build(t, "run/shapes.c"), "long_run"), 1, model.Likely)
	text := fixture.Exec(t, fixture.Lockspy(t), "snapshot", "--format", "promela", saved).Stdout
	// Without one of the mutexes, spin must find nothing: the check can fail.
	cured := strings.ReplaceAll(text, regexp.MustCompile(`\w+_taken == 0`).FindString(text), "true")
	for text, want := range map[string]bool{text: true, cured: false} {
		if err := os.WriteFile(pml, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		if reaches(t, pml, "1") != want {
			t.Errorf("want reachable: %v\n%s", want, text)
		}
	}
}

func TestModelOfASavedReport(t *testing.T) {
	fixture.Need(t, "spin")
	lockspy, saved, pml := fixture.Lockspy(t), filepath.Join(t.TempDir(), "saved"), filepath.Join(t.TempDir(), "model.pml")
	fixture.Exec(t, lockspy, "snapshot", "-f", "json", "-o", saved, fixture.Path("run/inversion.trace"))
	if result := fixture.Exec(t, lockspy, "snapshot", "-f", "promela", "-o", pml, saved); result.Status != 1 || !reaches(t, pml, "1") {
		t.Errorf("spin cannot reach it: %+v", result)
	}
	expectOutput(t, fixture.Exec(t, lockspy, "snapshot", "-f", "smv", fixture.Path("run/inversion.trace")), 1, "INVARSPEC !finding1.deadlock;", "index_lock_taken : 0..1;")
	underRun(t, "-o", saved, fixture.Build(t, "run/hangs.c"), "pair")
	expectOutput(t, fixture.Exec(t, lockspy, "snapshot", "-f", "smv", saved), 2, "no finding of this report has steps")
}

func TestSpinReachesEveryExploredHang(t *testing.T) {
	fixture.Need(t, "spin")
	program := fixture.Build(t, "explore/schedules.c")
	for mode, verdict := range rareBugs {
		if verdict == model.Failure {
			continue
		}
		t.Run(mode, func(t *testing.T) {
			t.Parallel()
			saved := save(t, explore(t, program, mode))
			fixture.Exec(t, fixture.Lockspy(t), "snapshot", "-f", "promela", "-o", saved+".pml", saved)
			if text, err := os.ReadFile(saved + ".pml"); err != nil || !reaches(t, saved+".pml", "1") {
				t.Errorf("spin cannot reach it: %v\n%s", err, text)
			}
			// Another search finds another schedule, but the same fault.
			expectOutput(t, explore(t, "--seed", "7", "--baseline", saved, program, mode), 0, `"known":true`)
		})
	}
}
