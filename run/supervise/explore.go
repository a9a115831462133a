package supervise

import (
	"cmp"
	"context"
	"os"
	"sync"
	"time"

	"lockspy/internal/list"
	"lockspy/model"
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
