package supervise

import (
	"context"
	"time"

	"lockspy/model"
	"lockspy/run/explore"
	"lockspy/run/explore/steer"
)

// Replay runs the command once, under the schedule of an exploration's first finding.
func (c *Command) Replay(ctx context.Context, options Options, saved *model.Report, longest time.Duration, keep bool) (*model.Report, error) {
	theatre, err := c.newTheatre(ctx, options, 1)
	if err != nil {
		return nil, err
	}
	defer theatre.close()
	within, cancel := context.WithTimeout(theatre.ctx, longest)
	defer cancel()
	e := &exploration{theatre: theatre, search: explore.NewSearch(0)}
	e.usual = steer.Length{Steps: saved.Exploration.Steps, Real: time.Duration(saved.Exploration.Millis) * time.Millisecond}
	e.usePoints(saved.Exploration.Points)
	strategy := &explore.Replay{Turns: saved.Findings[0].Turns}
	run := e.replay(within, nil, steer.Options{Strategy: strategy, Detailed: true, Keep: keep})
	var r *model.Report
	switch {
	case e.err != nil:
		return nil, e.err
	case run.Failed() || run.Hang != nil:
		r = e.report(run, model.Note{})
	case run.Exited:
		r = c.emptyReport(run.PID)
		r.Exploration = e.summary()
	default:
		e.lastPID = run.PID
		return e.clear(), nil
	}
	if r.Exploration.Runs = 1; strategy.Strayed {
		r.Notes = append(r.Notes, model.Note{Kind: model.ReplayStrayed})
	}
	return r, nil
}
