package e2e

import (
	"testing"

	"lockspy/internal/testkit/fixture"
	"lockspy/model"
)

func TestATimerfdAllowsForSkippedTime(t *testing.T) {
	t.Parallel()
	program := fixture.Build(t, "explore/timers.c")
	for _, scenario := range []string{"expires", "stopped"} {
		expectExplored(t, explore(t, "--runs", "5", program, scenario), model.Clear)
	}
}
