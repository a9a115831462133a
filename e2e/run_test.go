package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"lockspy/internal/testkit/fixture"
	"lockspy/internal/testkit/guest"
	"lockspy/internal/testkit/reporttest"
	"lockspy/internal/testkit/script"
	"lockspy/model"
	"lockspy/report"
)

const runFlags = "run --grace 50ms --format json --output -"

// underRun runs a command that prints nothing, so that stdout has only the report.
func underRun(t *testing.T, args ...string) fixture.Result {
	t.Helper()
	return fixture.Exec(t, slices.Concat([]string{fixture.Lockspy(t)}, strings.Fields(runFlags), args)...)
}

func expectPotential(t *testing.T, result fixture.Result, want int, certainty model.Certainty) *model.Report {
	t.Helper()
	r := result.Report(t)
	asWanted := func(f model.Finding) bool { return f.Kind == model.Potential && f.Certainty == certainty }
	if len(r.Findings) != want || result.Status != min(want, 1) || want > 0 && !asWanted(r.Findings[0]) || !slices.ContainsFunc(r.Sentences(), isRecordedNote) {
		text := reporttest.Text(r, false)
		t.Fatalf("exit status %d, want %d %s potential deadlocks:\n%s%s", result.Status, want, certainty, text, result.Stderr)
	}
	return r
}

func isRecordedNote(note string) bool { return strings.HasPrefix(note, "Recorded") }

// The number of bugs in each mode of testdata/run/shapes.c and shapes.cc.
var (
	cShapes = map[string]int{
		"inversion": 1, "one_wrapper": 2, "many_callers": 1, "by_address": 0, "ring": 1, "deep": 1, "crowd": 1,
		"long_run": 1, "killed": 1, "forked": 1, "fork_apart": 0, "robust": 1, "c11": 1, "requests": 1,
	}
	cppShapes = map[string]int{
		"guards": 2, "scoped": 0, "shared": 1, "heap_reuse": 0, "stack_reuse": 0, "heap_kept": 1, "repeat_on_reused": 1,
		"once": 0, "unrelated_once": 1, "future": 0, "notified": 0, "throws": 0,
	}
)

func TestRunPredicts(t *testing.T) {
	for _, c := range []struct {
		build
		source string
		shapes map[string]int
	}{
		{build{"C", "cc", nil}, "run/shapes.c", cShapes},
		{build{"C unoptimised, stripped", "cc", []string{"-O0", "-s", "-no-pie"}}, "run/shapes.c", map[string]int{"one_wrapper": 2, "many_callers": 1}},
		{build{"musl", "musl-gcc", nil}, "run/shapes.c", cShapes},
		{build{"C++", "c++", []string{"-std=c++17"}}, "run/shapes.cc", cppShapes},
		{build{"C++ unoptimised", "c++", []string{"-std=c++17", "-O0"}}, "run/shapes.cc", cppShapes},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			program := fixture.BuildWith(t, c.compiler, c.source, c.flags...)
			for mode, bugs := range c.shapes {
				t.Run(mode, func(t *testing.T) { expectPotential(t, underRun(t, program, mode), bugs, model.Likely) })
			}
		})
	}
}

// sourceLine returns the line of source that a frame names.
func sourceLine(t *testing.T, f model.Frame) string {
	t.Helper()
	source, err := os.ReadFile(f.File)
	if err != nil {
		t.Fatalf("frame %+v: %v", f, err)
	}
	return strings.Split(string(source), "\n")[f.Line-1]
}

func expectInversion(t *testing.T, r *model.Report) {
	t.Helper()
	x := report.NewView(r)
	var got []string
	for _, step := range r.Findings[0].Schedule {
		_, remark, _ := strings.Cut(sourceLine(t, x.Stack(step.Stack).Site()), "// ")
		got = append(got, fmt.Sprintf("%s %s %s: %s", x.Actor(step.ID()).Name, step.Action, x.Resource(step.Resource).Name, remark))
	}
	want := []string{
		"first takes table: insert takes table", "second takes index_lock: reindex takes index",
		"first waits for index_lock: insert wants index", "second waits for table: reindex wants table",
	}
	if !slices.Equal(got, want) {
		t.Errorf("schedule %q, want %q", got, want)
	}
}

func TestRunShowsThePathThroughExec(t *testing.T) {
	program := fixture.Build(t, "run/shapes.c")
	expectInversion(t, expectPotential(t, underRun(t, "sh", "-c", "$0 inversion; $0 inversion; exec $0 by_address", program), 1, model.Likely))
}

func TestRunFollowsChildrenIntoEnvironmentsOfTheirOwn(t *testing.T) {
	for _, compiler := range []string{"cc", "musl-gcc"} {
		program := fixture.BuildWith(t, compiler, "run/shapes.c")
		for _, command := range []string{"$0 spawned", "$0 replaced", "env -i sh -c '$0 inversion; true' $0", "LD_PRELOAD= $0 inversion"} {
			expectPotential(t, underRun(t, "sh", "-c", command, program), 1, model.Likely)
		}
	}
}

func TestRunConfirmsEveryPrediction(t *testing.T) {
	program := script.Build(t)
	for _, c := range script.Cases() {
		// Were these threads to run freely, they would use a destroyed mutex.
		if c.Deadlocks == 0 || strings.Contains(c.Script, "!") {
			continue
		}
		t.Run(c.Name, func(t *testing.T) {
			t.Parallel()
			r := expectPotential(t, underRun(t, "--confirm", program, c.Script, filepath.Join(t.TempDir(), "ran")), c.Deadlocks, model.Proven)
			for _, f := range r.Findings {
				if f.Certainty != model.Proven || f.Doubt.IsSet() {
					t.Errorf("not proven: %+v", f)
				}
			}
		})
	}
}

func TestRunDoesNotConfirmWhatCannotHappen(t *testing.T) {
	t.Parallel()
	// The program's own turns, which the recorder cannot see, keep the threads apart in every run.
	r := expectPotential(t, underRun(t, "--confirm", fixture.Build(t, "run/shapes.c"), "inversion"), 1, model.Likely)
	if doubt := r.Findings[0].Doubt; !strings.Contains(doubt.String(), "could not be steered") {
		t.Errorf("doubt %q", doubt)
	}
}

// The function that took the lock which each mode of testdata/run/hangs.c leaves its main thread waiting for.
var takers = map[string]string{"pair": "open_orders", "reader": "browse_catalog", "abandoned": "open_orders"}

func expectHang(t *testing.T, result fixture.Result, taker string) {
	t.Helper()
	r := result.Report(t)
	if result.Status != 1 || len(r.Findings) != 1 || r.Findings[0].Kind == model.Potential || r.Findings[0].Certainty != model.Proven {
		t.Fatalf("exit status %d, want one proven hang: %s", result.Status, result.Stdout)
	}
	x := report.NewView(r)
	main := slices.IndexFunc(r.Threads, func(t model.Actor) bool { return t.Name == "hangs" })
	holders := x.Blockers(&r.Threads[main])
	if len(holders) != 1 || holders[0].TakenAt == nil || x.Stack(*holders[0].TakenAt).Site().Function != taker {
		t.Errorf("want one holder that took it in %s: %s", taker, result.Stdout)
	}
	if site := x.Stack(r.Threads[main].Stack).Site(); strings.HasPrefix(site.Function, "pthread_") {
		t.Errorf("the recorder's frame %+v is not folded away", site)
	}
}

func TestRunReportsARealHangAndEndsTheTree(t *testing.T) {
	for _, compiler := range []string{"cc", "musl-gcc"} {
		for mode, taker := range takers {
			t.Run(compiler+" "+mode, func(t *testing.T) {
				t.Parallel()
				// The orphan keeps stdout open, so the test ends only if it is ended too.
				result := underRun(t, "sh", "-c", "(setsid sleep 3600 &); $0 $1; echo went on", fixture.BuildWith(t, compiler, "run/hangs.c"), mode)
				expectHang(t, result, taker)
			})
		}
	}
}

func TestRunTellsWhereALockWasTakenBeforeAFork(t *testing.T) {
	expectHang(t, underRun(t, fixture.Build(t, "run/hangs.c"), "forked"), "open_orders")
}

func TestRunWatchesAStaticProgram(t *testing.T) {
	result := underRun(t, fixture.Build(t, "run/hangs.c", "-static"), "pair")
	if r := result.Report(t); r.Verdict != model.Deadlock || result.Status != 1 || !strings.Contains(result.Stdout, "Watched for real hangs only: hangs.") {
		t.Errorf("exit status %d: %s", result.Status, result.Stdout)
	}
}

func TestRunOnOtherGlibcReleases(t *testing.T) {
	for _, version := range []string{"2.17", "2.28", "2.39"} {
		t.Run(version, func(t *testing.T) {
			t.Parallel()
			flags := withGlibc(t, version).flags
			program := fixture.Build(t, "run/script.c", append(flags, "-O0", "-g0")...)
			for _, c := range script.Cases() {
				expectPotential(t, underRun(t, program, c.Script), c.Deadlocks, model.Likely)
			}
			expectHang(t, underRun(t, fixture.Build(t, "run/hangs.c", flags...), "reader"), takers["reader"])
		})
	}
}

// testRunInGuest runs on arm64, as a user without privileges under Yama's scope 1.
func testRunInGuest(t *testing.T, g *guest.Guest) {
	g.Run(t, "echo 1 >/proc/sys/kernel/yama/ptrace_scope")
	defer g.Run(t, "echo 0 >/proc/sys/kernel/yama/ptrace_scope")
	run := func(args string) fixture.Result {
		return g.Sh(t, fmt.Sprintf("su nobody -c 'lockspy %s %s'", runFlags, args))
	}
	shapes, cpp, hangs := g.Build(t, "run/shapes.c"), g.Build(t, "run/shapes.cc", "-std=c++17"), g.Build(t, "run/hangs.c")
	expectInversion(t, expectPotential(t, run(shapes+" inversion"), 1, model.Likely))
	for _, mode := range []string{"one_wrapper", "forked", "robust"} {
		expectPotential(t, run(shapes+" "+mode), cShapes[mode], model.Likely)
	}
	for _, mode := range []string{"guards", "stack_reuse", "throws"} {
		expectPotential(t, run(cpp+" "+mode), cppShapes[mode], model.Likely)
	}
	expectHang(t, run(`sh -c "(`+hangs+` reader &); sleep 3600"`), takers["reader"])
	acted := g.Build(t, "run/script.c", "-O0", "-g0")
	expectPotential(t, run(`--confirm `+acted+` "1: +a +b /a -b -a 2: +a +b -b -a" /tmp/ran`), 1, model.Proven)
}
