package e2e

import (
	"path/filepath"
	"testing"

	"lockspy/internal/testkit/fixture"
	"lockspy/internal/testkit/script"
	"lockspy/model"
)

func TestRunDropsAHangThatTheCommandGetsOver(t *testing.T) {
	t.Parallel()
	seen := filepath.Join(t.TempDir(), "seen")
	ui := startOnTerminal(t, fixture.Lockspy(t), "run", "--grace", "1h", fixture.Build(t, "run/passing.c"), seen)
	ui.expect("", "seems hung")
	fixture.Run(t, "touch", seen)
	ui.expect("", "CLEAR")
	ui.ends(7)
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
	expectPotential(t, result, 1, model.Proven)
}

func TestSnapshotUnderGrace(t *testing.T) {
	t.Parallel()
	lockspy, hung := fixture.Lockspy(t), plainDeadlock.start(t, fixture.Build(t, "locks/mutexes.c"))
	expectOutput(t, fixture.Exec(t, lockspy, "snapshot", "--grace", "50ms", hung.Arg()), 1, "DEADLOCK")
	healthy := fixture.Start(t, fixture.Build(t, "run/passing.c"), "signalled")
	expectOutput(t, fixture.Exec(t, lockspy, "snapshot", "--grace", "2s", healthy.Arg()), 0)
}
