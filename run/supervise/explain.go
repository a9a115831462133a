package supervise

import (
	"cmp"
	"context"
	"time"

	"lockspy/model"
	"lockspy/run/analysis"
	"lockspy/run/explore"
	"lockspy/run/explore/steer"
)

// This file makes a finding of a run that has gone wrong.

// replay follows some turns. It returns nil if that cannot be done.
func (e *exploration) replay(ctx context.Context, turns []model.Turn, options steer.Options) *steer.Run {
	options.Strategy, options.Usual = cmp.Or[explore.Strategy](options.Strategy, &explore.Replay{Turns: turns}), e.usual
	options.Punctual = e.budget.Punctual
	run, err := e.run(ctx, 0, options)
	e.err = cmp.Or(e.err, err)
	return run
}

// isLikeBad reports whether a run has gone wrong as the first one did. A quick run only stalls, where that one hung.
func (e *exploration) isLikeBad(run *steer.Run) bool {
	switch {
	case run == nil:
		return false
	case e.bad.Hang == nil:
		return run.Failed() && run.Status == e.bad.Status
	default:
		return !run.Exited && (run.Hang != nil || run.Stalled) && run.HadCycle == e.bad.HadCycle
	}
}

// explain makes the report of the run that has gone wrong: it checks that the schedule is to blame, shrinks it, and runs it in detail.
func (e *exploration) explain(keep bool) (*model.Report, error) {
	const repeats, others = 2, 40
	// Each phase has a time of its own, for the budget may have run out just now.
	phase := func(longest time.Duration) (context.Context, context.CancelFunc) {
		return context.WithTimeout(e.ctx, longest+2*e.bad.Length.Real+e.options.Grace)
	}
	quick, turns := steer.Options{Quick: e.bad.Hang != nil}, e.bad.Turns()
	var doubt model.Note

	ctx, cancel := phase(e.budget.Time / 4)
	defer cancel()
	tried := 1
	for ; e.good == nil && tried < others && len(e.bad.Threads) > 1; tried++ {
		other := quick
		other.Strategy = e.search.Sample(len(e.bad.Steps))
		if run := e.replay(ctx, nil, other); ctx.Err() != nil || run == nil {
			break
		} else if run.Passed() {
			e.pass(run)
		}
	}
	for range repeats {
		if !e.isLikeBad(e.replay(ctx, turns, quick)) && ctx.Err() == nil {
			doubt.Kind = model.NotRepeated
		}
	}
	if e.good != nil && !doubt.IsSet() && !e.good.Stalled && e.isLikeBad(e.replay(ctx, e.good.Turns(), quick)) {
		doubt.Kind = model.NoLongerPasses
	}

	ctx, cancel = phase(e.budget.Time / 4)
	defer cancel()
	shrunk, isFewest := turns, false
	if !doubt.IsSet() {
		shrunk, isFewest = e.shrink(ctx, turns, quick)
	}

	shown := e.bad
	for _, turns := range [][]model.Turn{shrunk, turns, turns} {
		ctx, cancel := phase(e.budget.Time)
		run := e.replay(ctx, turns, steer.Options{Detailed: true, Keep: keep})
		if cancel(); e.isLikeBad(run) && (run.Exited || run.Hang != nil) || e.kept {
			shown = run
			break
		}
		isFewest = false
	}
	if e.err != nil {
		return nil, e.err
	}
	if shown == e.bad && !doubt.IsSet() && e.ctx.Err() == nil {
		doubt.Kind = model.NotRepeated
	}
	r := e.report(shown, doubt)
	r.Exploration.Fewest = isFewest && !doubt.IsSet()
	if r.Exploration.Runs = e.badAt; e.good == nil {
		r.Notes = append(r.Notes, model.Note{Kind: model.EverySchedule, Number: tried})
	} else {
		r.Notes = append(r.Notes, model.Note{Kind: model.FoundSchedule, Number: e.badAt})
		if shown.Failed() && shown.Delayed && !e.budget.Punctual {
			r.Notes = append(r.Notes, model.Note{Kind: model.ThreadDelayed})
		}
	}
	return r, nil
}

// shrink first makes small changes to a schedule, which is quick, and then looks through all that have fewer switches.
func (e *exploration) shrink(ctx context.Context, turns []model.Turn, options steer.Options) (shrunk []model.Turn, isFewest bool) {
	const mostRuns = 2000
	attempt := func(strategy explore.Strategy) (*steer.Run, bool) {
		options.Strategy = strategy
		run := e.replay(ctx, nil, options)
		return run, e.isLikeBad(run) && !e.failsByTiming(ctx, 0, run, e.good, e.usual)
	}
	more := func() bool { return ctx.Err() == nil && e.err == nil }
	shrunk = explore.Shrink(turns, func(turns []model.Turn) ([]model.Turn, bool) {
		if run, fails := attempt(&explore.Replay{Turns: turns}); fails {
			return run.Turns(), true
		}
		return nil, false
	}, more)
	left, until := min(mostRuns, cmp.Or(e.budget.Runs, mostRuns)), time.Now().Add(e.budget.Time/20)
	return explore.Fewest(shrunk, func(strategy explore.Strategy) (*explore.Machine, bool) {
		run, fails := attempt(strategy)
		if left--; run == nil || run.Overlong || ctx.Err() != nil {
			return nil, false
		}
		return run.Machine, fails
	}, func() bool { return more() && left > 0 && time.Now().Before(until) })
}

func (e *exploration) report(run *steer.Run, doubt model.Note) *model.Report {
	r := analysis.New(e.options.Files, e.options.Root).Explored(run, e.command.emptyReport(run.PID), doubt)
	if r.Exploration = e.summary(); e.kept {
		left := model.Note{Kind: model.LeftHung, Number: model.NewIndex(r).Actor(r.Findings[0].Actors[0]).PID, Total: run.PID}
		if run.Hang == nil {
			left.Kind = model.LeftCrashed
		}
		r.Notes = append(r.Notes, left)
	}
	return r
}
