package supervise

import (
	"context"
	"fmt"
	"time"

	"lockspy/model"
	"lockspy/run/analysis"
	"lockspy/run/explore"
	"lockspy/run/explore/steer"
)

// findRaces checks some runs for data races, and makes points of the instructions that race. The runs
// are steered too, since some races are on branches that only a rare schedule takes.
func (e *exploration) findRaces(ctx context.Context) error {
	const timePerRun = 200 * time.Millisecond
	if e.command.isUnrecordable() {
		return fmt.Errorf("%s is static or setuid, so its data races cannot be found; link it dynamically", e.command.name())
	}
	found := analysis.New(e.options.Files, e.options.Root)
	recording, err := startRecording(found, Options{Files: e.options.Files, Races: true})
	if err != nil {
		return err
	}
	options := steer.Options{Strategy: explore.Natural{}, Punctual: e.budget.Punctual, Quick: true, Checked: recording.Environment(e.command.inherited.Environment)}
	runs := int(e.budget.Time / timePerRun)
	if e.budget.Runs > 0 {
		runs = min(runs, e.budget.Runs/4)
	}
	// The first run also waits for its code to be translated.
	ctx, cancel := context.WithTimeout(ctx, e.budget.Time/2)
	defer cancel()
	search, until := explore.NewSearch(e.budget.Seed), time.Now().Add(e.budget.Time/4)
	ended := 0
	for i := 0; i == 0 || i < runs && time.Now().Before(until) && ctx.Err() == nil; i++ {
		var run *steer.Run
		if run, err = e.run(ctx, 0, options); err != nil {
			break
		}
		if search.Learn(options.Strategy, run.Machine); run.Passed() {
			options.Usual = options.Usual.Max(run.Length)
		}
		if run.Exited || run.Stalled {
			ended++
		}
		if len(run.Threads) < 2 { // no schedule would differ
			break
		}
		options.Strategy = search.Sample(len(run.Steps))
	}
	recording.stop()
	e.usePoints(pointsOf(found.Racing()))
	e.raceNotes = append([]model.Note{{Kind: model.RacesSwitched, Number: len(e.points), Total: ended}}, found.RaceGaps()...)
	return err
}
