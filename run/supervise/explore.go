package supervise

import (
	"cmp"
	"context"
	"os"
	"sync"
	"time"

	"lockspy/internal/list"
	"lockspy/model"
	"lockspy/run/analysis"
	"lockspy/run/explore"
	"lockspy/run/explore/steer"
	"lockspy/run/recorder"
)

// Budget says how far to search.
type Budget struct {
	Time time.Duration
	Runs int // 0 for no limit
	Jobs int
	Seed uint64
	// Punctual keeps sleeps and timeouts from ending while a thread could run.
	Punctual bool
	// Races has threads switch at the instructions that race, too.
	Races bool
	// Progress is told of the runs so far, after each. Once one has gone wrong, it is told so instead.
	Progress func(runs int, found bool)
}

// exploration is a search under way.
type exploration struct {
	*theatre
	budget   Budget
	deadline time.Time

	mu      sync.Mutex
	search  *explore.Search
	started int
	passes  int
	usual   steer.Length
	good    *steer.Run // the first that passed
	bad     *steer.Run // the first that did not
	badAt   int
	lastPID int
	threads int // the most in one run
	timings int // runs that failed only by the times that they measured
	// raceNotes say how far the search for races got.
	raceNotes []model.Note
	// undecided is set if a run that took far longer than the others had to be given up.
	undecided bool
	err       error
}

// Explore runs the command under schedule after schedule, until one goes wrong. Of the options it uses Files, Root, NoStop and Grace.
// With keep, a hang or a crash is left as it is.
func (c *Command) Explore(ctx context.Context, options Options, budget Budget, keep bool) (*model.Report, error) {
	theatre, err := c.newTheatre(ctx, options, budget.Jobs)
	if err != nil {
		return nil, err
	}
	defer theatre.close()
	e := &exploration{theatre: theatre, budget: budget, search: explore.NewSearch(budget.Seed)}
	e.deadline = time.Now().Add(budget.Time)
	within, cancel := context.WithCancel(theatre.ctx)
	defer cancel()
	if budget.Races {
		if err := e.findRaces(within); err != nil {
			return nil, err
		}
	}
	if e.runNext(within, 0) {
		e.aim(within)
		var jobs sync.WaitGroup
		for stage := range budget.Jobs {
			jobs.Go(func() {
				for e.runNext(within, stage) {
				}
				if e.isDecided() {
					cancel()
				}
			})
		}
		jobs.Wait()
	}
	switch {
	case e.err != nil:
		return nil, e.err
	case e.bad == nil:
		return e.clear(), nil
	}
	budget.Progress(e.started, true)
	return e.explain(keep)
}

func (e *exploration) isDecided() bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.bad != nil || e.err != nil
}

// runsPerLayout is how many runs share a fork server, and so the addresses that the kernel has drawn for it.
const runsPerLayout = 251

// runNext makes a run, and reports whether to go on.
func (e *exploration) runNext(ctx context.Context, stage int) bool {
	e.mu.Lock()
	options := steer.Options{Usual: e.usual, Punctual: e.budget.Punctual}
	if e.bad == nil && e.err == nil && ctx.Err() == nil && time.Now().Before(e.deadline) && (e.budget.Runs == 0 || e.started < e.budget.Runs) {
		options.Strategy = e.search.Next()
	}
	if options.Strategy == nil {
		e.mu.Unlock()
		return false
	}
	e.started++
	number, good := e.started, e.good
	e.mu.Unlock()

	if number%runsPerLayout == 0 {
		e.renew(stage)
	}
	_, options.Detailed = options.Strategy.(*explore.Aim)
	ctx, cancel := context.WithDeadline(ctx, e.deadline.Add(e.overtime(options.Usual)))
	defer cancel()
	run, err := e.run(ctx, stage, options)
	isTiming := err == nil && e.failsByTiming(ctx, stage, run, good, options.Usual)

	e.mu.Lock()
	defer e.mu.Unlock()
	if e.err = cmp.Or(e.err, err); err != nil {
		return false
	}
	e.lastPID, e.threads = run.PID, max(e.threads, len(run.Threads))
	switch {
	case isTiming:
		e.timings++
		run.Inexact = true
		e.search.Learn(options.Strategy, run.Machine)
	case run.Passed():
		e.pass(run)
		e.search.Learn(options.Strategy, run.Machine)
		e.budget.Progress(e.passes, false)
	case e.bad == nil && (run.Failed() || run.Hang != nil):
		e.bad, e.badAt = run, number
	case run.Exited: // it has failed by a sleep that was cut short
	default:
		e.undecided = e.undecided || e.ctx.Err() == nil && run.Length.Real > 2*e.usual.Real+time.Second
	}
	return e.bad == nil
}

// failsByTiming reports whether a run has failed, but no longer does if it reads from the clocks what a good one read.
// Holding threads back breaks any test that asserts how long things take.
func (e *exploration) failsByTiming(ctx context.Context, stage int, run, good *steer.Run, usual steer.Length) bool {
	if !run.Failed() || good == nil || good.Readings == nil {
		return false
	}
	replay := &explore.Replay{Turns: run.Turns()}
	again, err := e.run(ctx, stage, steer.Options{Strategy: replay, Usual: usual, Punctual: e.budget.Punctual, Lent: good.Readings})
	return err == nil && !again.Failed()
}

// overtime is how far a run may go beyond the budget, so that one which hangs just then is not lost.
func (e *exploration) overtime(usual steer.Length) time.Duration {
	if usual.Real == 0 {
		return 0
	}
	return min(6*(usual.Real+usual.Virtual), e.budget.Time) + e.options.Grace + 5*time.Second
}

func (e *exploration) pass(run *steer.Run) {
	e.passes++
	e.good, e.usual = cmp.Or(e.good, run), e.usual.Max(run.Length)
}

// aim records one run, as lockspy run does, for the deadlocks that it predicts. That is only done if it is quick.
func (e *exploration) aim(ctx context.Context) {
	limit := e.budget.Time / 8
	if e.threads < 2 || e.usual.Real+e.usual.Virtual > limit/2 || e.budget.Runs == 1 {
		return
	}
	nowhere, err := os.OpenFile(os.DevNull, os.O_WRONLY, 0)
	if err != nil {
		return
	}
	defer nowhere.Close()
	command, done, err := e.command.apart(nowhere)
	if err != nil {
		return
	}
	defer done() //nolint:errcheck // it closes a file that was only read
	defer e.sweep()
	options := Options{Files: e.options.Files, Root: e.options.Root, NoStop: true, Timeout: limit}
	options.OnHang = func(_ *model.Report, lasting []model.Finding, _ *Run) bool { return len(lasting) > 0 }
	if recorded, err := command.Run(ctx, options); err == nil {
		deadlocks, _ := recorded.Analysis.Finish()
		e.search.Suspects = list.Map(deadlocks, rolesOf)
	}
}

func (e *exploration) summary() *model.Exploration {
	return &model.Exploration{Runs: e.passes, Seed: e.budget.Seed, Points: e.points, Steps: e.usual.Steps, Millis: (e.usual.Real + e.usual.Virtual + time.Millisecond - 1).Milliseconds()}
}

// clear is the report of a search that has found nothing.
func (e *exploration) clear() *model.Report {
	r := e.command.emptyReport(e.lastPID)
	r.Exploration = e.summary()
	note := func(applies bool, kind model.NoteKind) {
		if applies {
			r.Notes = append(r.Notes, model.Note{Kind: kind})
		}
	}
	switch x := &e.search.Exhaustive; {
	case e.passes == 0 || e.undecided:
		r.Processes[0].Incomplete = true
		note(true, model.UnendedRun)
	case e.threads < 2:
		r.Processes[0].Incomplete = e.command.isUnrecordable()
		note(true, model.NothingSteered)
	case x.Done && !x.Inexact && e.timings == 0 && len(e.points) < recorder.MostPoints:
		r.Exploration.Distinct = x.Distinct
		note(true, model.AllSchedules)
		note(x.Cut, model.LoopsCut)
	default:
		note(true, model.SomeSchedules)
		note(x.Inexact && e.timings == 0, model.UnseenEffects)
		note(x.Diverged && !x.Inexact, model.Unrepeatable)
	}
	r.Notes = append(r.Notes, e.raceNotes...)
	if e.timings > 0 {
		r.Notes = append(r.Notes, model.Note{Kind: model.FailsByTiming, Number: e.timings})
	}
	return r
}

func (c *Command) emptyReport(pid int) *model.Report {
	return &model.Report{Verdict: model.Clear, Observation: model.Observation{Taken: time.Now(), Processes: []model.Process{{PID: pid, Name: c.name()}}}}
}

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
