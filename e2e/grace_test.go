package e2e

import (
	"path/filepath"
	"testing"

	"lockspy/internal/fixture"
	"lockspy/internal/script"
	"lockspy/report"
)

func TestRunDropsAHangThatTheCommandGetsOver(t *testing.T) {
	t.Parallel()
	// The cycle is broken once lockspy has said that it sees it.
	const line = `cd $1; $0 run --grace 1h -- $2 seen 2>log & run=$!
		for i in $(seq 3000); do grep -qs 'seems hung' log && break; sleep 0.01; done
		touch seen; wait $run; echo status $?; cat log`
	result := fixture.Exec(t, "sh", "-c", line, fixture.Lockspy(t), t.TempDir(), fixture.Build(t, "run/passing.c"))
	expectOutput(t, result, 0, "seems hung", "status 7", "CLEAR")
}

func TestRunEndsAHangThatSignalsKeepWaking(t *testing.T) {
	t.Parallel()
	result := fixture.Exec(t, fixture.Lockspy(t), "run", "--grace", "1s", "--timeout", "1m", fixture.Build(t, "run/passing.c"), "ticking")
	expectOutput(t, result, 1, "DEADLOCK", "The command was ended")
}

func TestRunTimeoutReportsAHangThatItDoesNotEnd(t *testing.T) {
	t.Parallel()
	result := fixture.Exec(t, fixture.Lockspy(t), "run", "--grace", "1h", "--timeout", "2s", fixture.Build(t, "run/hangs.c"), "pair")
	expectOutput(t, result, 1, "DEADLOCK", "ran for its --timeout")
	result = fixture.Exec(t, fixture.Lockspy(t), "run", "--grace", "0", "--timeout", "2s", fixture.Build(t, "run/passing.c"), "relocked")
	expectOutput(t, result, 1, "DEADLOCK (likely)", "ran for its --timeout")
}

func TestConfirmDoesNotWaitForTheGrace(t *testing.T) {
	t.Parallel()
	program, inversion := script.Build(t), "1: +a +b /a -b -a 2: +a +b -b -a"
	result := fixture.Exec(t, fixture.Lockspy(t), "run", "--grace", "1h", "--confirm", "-f", "json", "-o", "-", program, inversion, filepath.Join(t.TempDir(), "ran"))
	expectPotential(t, result, 1, report.Proven)
}

func TestSnapshotUnderGrace(t *testing.T) {
	t.Parallel()
	lockspy, hung := fixture.Lockspy(t), plainDeadlock.start(t, fixture.Build(t, "locks/mutexes.c"))
	expectOutput(t, fixture.Exec(t, lockspy, "snapshot", "--grace", "50ms", hung.Arg()), 1, "DEADLOCK")
	healthy := fixture.Start(t, fixture.Build(t, "run/passing.c"), "signalled")
	expectOutput(t, fixture.Exec(t, lockspy, "snapshot", "--grace", "2s", healthy.Arg()), 0)
}
