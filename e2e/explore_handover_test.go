package e2e

import (
	"testing"

	"lockspy/internal/testkit/fixture"
	"lockspy/internal/testkit/reporttest"
	"lockspy/model"
)

func TestExploreWaitsForAThreadToExit(t *testing.T) {
	t.Parallel()
	program := fixture.Build(t, "explore/handover.c")
	if r := expectExplored(t, explore(t, "--runs", "3", program, "slow_exit"), model.Clear); hasNote(r, model.UnseenEffects) {
		t.Errorf("the join was taken for I/O:\n%s", reporttest.Text(r, false))
	}
	expectExplored(t, explore(t, "--runs", "20", program, "blocked_exit"), model.Clear)
}

func TestExploreLosesNoSignalWhenSeatsRunOut(t *testing.T) {
	t.Parallel()
	expectExplored(t, explore(t, "--runs", "1", fixture.Build(t, "explore/handover.c"), "many_threads"), model.Clear)
}
