package e2e

import (
	"slices"
	"testing"

	"lockspy/internal/testkit/fixture"
	"lockspy/model"
)

// Each of these skips an hour, which no run in real time could make up for.
func TestDeadlinesAllowForSkippedTime(t *testing.T) {
	for _, libc := range []string{"glibc", "musl", "2.17"} {
		t.Run(libc, func(t *testing.T) {
			t.Parallel()
			compiler, flags := "cc", []string(nil)
			switch libc {
			case "musl":
				compiler = "musl-gcc"
			case "2.17":
				flags = append(withGlibc(t, libc).flags, "-lrt")
			}
			program := fixture.BuildWith(t, compiler, "explore/timers.c", flags...)
			for _, scenario := range []string{"timerfd_expires", "timerfd_stopped", "wall_timer", "processor_timer", "queue"} {
				expectExplored(t, explore(t, "--runs", "5", program, scenario), model.Clear)
			}
		})
	}
}

func TestDeadlinesAllowForSkippedTimeInALateLibrt(t *testing.T) {
	t.Parallel()
	flags := withGlibc(t, "2.17").flags
	library := fixture.Build(t, "explore/timers.c", slices.Concat(flags, []string{"-shared", "-fPIC", "-lrt"})...)
	loader := fixture.Build(t, "explore/loader.c", append(flags, "-ldl")...)
	for _, scenario := range []string{"wall_timer", "queue"} {
		expectExplored(t, explore(t, "--runs", "5", loader, library, scenario), model.Clear)
	}
}

func TestSkippedTimeIsNoFaultOfTheProgram(t *testing.T) {
	program := fixture.Build(t, "explore/timers.c")
	for scenario, want := range map[string]model.Verdict{
		"sleeps_past_timer": model.Clear, "hangs_unless_expired": model.Clear, "file_times": model.Clear, "generous_timeout": model.Clear,
		"sleeps_too_little": model.Failure,
	} {
		t.Run(scenario, func(t *testing.T) {
			t.Parallel()
			expectExplored(t, explore(t, "--runs", "3", program, scenario), want)
		})
	}
}
