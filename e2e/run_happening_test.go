package e2e

import (
	"path/filepath"
	"strings"
	"testing"

	"lockspy/internal/testkit/fixture"
	"lockspy/model"
	"lockspy/report"
)

// expectHappening wants one likely deadlock of two threads, and returns where each took the other's lock.
func expectHappening(t *testing.T, result fixture.Result) (takers string) {
	t.Helper()
	r := result.Report(t)
	if f := r.Findings; result.Status != 1 || len(f) != 1 || f[0].Kind != model.Deadlock || f[0].Certainty != model.Likely || len(f[0].Actors) != 2 {
		t.Fatalf("exit status %d, want one likely deadlock: %s", result.Status, result.Stdout)
	}
	x, cycle := report.NewView(r), r.Findings[0].Actors
	for i, thread := range x.ActorsOf(cycle) {
		holders := x.Blockers(thread)
		if len(holders) != 1 || holders[0].ID() != cycle[1-i] || holders[0].TakenAt == nil {
			t.Fatalf("holders %+v: %s", holders, result.Stdout)
		}
		takers += x.Actor(holders[0].ID()).Name + " in " + x.Stack(*holders[0].TakenAt).Site().Function + "; "
	}
	return takers
}

// untilHung runs a command until lockspy says that it is hung, and then kills the command, so that no last look is possible.
func untilHung(t *testing.T, argv ...string) (run, replay fixture.Result) {
	t.Helper()
	dir := t.TempDir()
	const line = `cd $1; shift; $0 run --grace 0 --trace trace -f json -o report -- sh -c 'echo $$ >pid; exec "$@"' sh "$@" 2>log & run=$!
		for i in $(seq 3000); do grep -qs 'seems hung' log && break; sleep 0.01; done
		kill -KILL $(cat pid); wait $run; status=$?; cat report; exit $status`
	run = fixture.Exec(t, append([]string{"sh", "-c", line, fixture.Lockspy(t), dir}, argv...)...)
	return run, fixture.Exec(t, fixture.Lockspy(t), "snapshot", "-f", "json", filepath.Join(dir, "trace"))
}

func TestACycleOfSemaphoresIsADeadlock(t *testing.T) {
	program := fixture.Build(t, "run/semaphores.c")
	for _, mode := range []string{"alone", "cycle", "later"} {
		t.Run(mode, func(t *testing.T) {
			t.Parallel()
			run, replay := untilHung(t, program, mode)
			if takers := expectHappening(t, run); !strings.Contains(takers, "booker in take_seats") || !strings.Contains(takers, "refunder in take_fares") {
				t.Error(takers)
			}
			if replay != run {
				t.Errorf("the trace gives %+v, want %+v", replay, run)
			}
		})
	}
}

func TestACycleOfPythonLocksIsADeadlock(t *testing.T) {
	t.Parallel()
	fixture.Need(t, "python3")
	run, _ := untilHung(t, "python3", fixture.Path("run/locks.py"))
	expectHappening(t, run)
}

func TestWaitingBehindAThirdThreadIsNoDeadlock(t *testing.T) {
	t.Parallel()
	expectPotential(t, underRun(t, "--timeout", "3s", fixture.Build(t, "run/semaphores.c"), "queued"), 1, model.Likely)
}

// The look in this trace of "semaphores cycle" under --timeout names no holder and has no finding.
func TestATraceShowsTheDeadlockThatItsLookMissed(t *testing.T) {
	expectHappening(t, fixture.Exec(t, fixture.Lockspy(t), "snapshot", "-f", "json", fixture.Path("run/semaphores.trace")))
}
