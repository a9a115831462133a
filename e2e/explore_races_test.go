package e2e

import (
	"slices"
	"strings"
	"testing"

	"lockspy/internal/testkit/fixture"
	"lockspy/internal/testkit/reporttest"
	"lockspy/model"
)

func TestExploreTurnsRacesIntoFailures(t *testing.T) {
	program := fixture.Build(t, "explore/races.c")
	for _, mode := range []string{"lost_update", "torn_pair", "unsteady", "rare_branch"} {
		t.Run(mode, func(t *testing.T) {
			t.Parallel()
			expectExplored(t, explore(t, "--runs", "60", program, mode), model.Clear)
			expectFoundAndReplayed(t, model.Failure, "--races", "--runs", "200", program, mode)
			if r := expectExplored(t, explore(t, "--races", "--runs", "40", program, mode, "fixed"), model.Clear); len(r.Exploration.Points) > 0 {
				t.Errorf("its twin has the points %v", r.Exploration.Points)
			}
		})
	}
}

func TestExploreSplitsAnIncrement(t *testing.T) {
	t.Parallel()
	program := fixture.Build(t, "explore/races.c")
	saved := save(t, explore(t, "--races", "--runs", "40", "sh", "-c", "$0 lost_update; exit", program))
	r := expectExplored(t, explore(t, "--replay", saved, program, "lost_update"), model.Failure)
	var got []model.Operation
	for _, step := range r.Findings[0].Schedule {
		if site := model.NewIndex(r).Stack(step.Stack).Site(); step.Operation == model.OpRead || step.Operation == model.OpWrite {
			if got = append(got, step.Operation); !strings.HasSuffix(sourceLine(t, site), "// counts") {
				t.Errorf("a step is at %v", site)
			}
		}
	}
	if want := []model.Operation{model.OpRead, model.OpRead, model.OpWrite, model.OpWrite}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	// Another build gets no breakpoints.
	rebuilt := fixture.Build(t, "explore/races.c", "-O0")
	if r := expectExplored(t, explore(t, "--replay", saved, rebuilt, "lost_update"), model.Clear); !hasNote(r, model.ReplayStrayed) {
		t.Error(reporttest.Text(r, false))
	}
}

// The program spins on a flag, races in a hot loop, blocks every signal and handles SIGTRAP.
func TestExploreSurvivesHarmlessRaces(t *testing.T) {
	t.Parallel()
	r := expectExplored(t, explore(t, "--races", "--runs", "20", fixture.Build(t, "explore/races.c"), "harmless"), model.Clear)
	if r.Exploration.Runs != 20 || len(r.Exploration.Points) == 0 || !hasNote(r, model.RacesSwitched) {
		t.Error(reporttest.Text(r, false))
	}
}
