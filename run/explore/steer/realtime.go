package steer

import (
	"context"
	"time"

	"lockspy/run/explore"
)

// Skipped time passes only on the clocks that libc shows. The kernel's timers, the times of files and other
// programs do not see it, which can break a correct program. So a bad run is repeated in real time before it is believed.

// mayBlameSkipping reports whether a run might have gone wrong only because its clocks jumped. A cycle of locks is a fault in any case.
func (s *Stage) mayBlameSkipping(run *Run, options Options) bool {
	isBad := run.Failed() || run.Hang != nil && !run.HadCycle && !run.Hastened
	isSearch := options.Lent == nil && options.Checked == nil && !options.Keep
	return isBad && isSearch && run.skipped > 0 && !options.realTime && !s.tried[run.Status]
}

// retryInRealTime returns the run that counts. If skipping was to blame, all later runs are in real time too.
func (s *Stage) retryInRealTime(ctx context.Context, bad *Run, options Options) (*Run, error) {
	replay := func(ctx context.Context, realTime bool) (*Run, error) {
		options.Strategy, options.Quick, options.realTime = &explore.Replay{Turns: bad.Turns()}, true, realTime
		return s.runOnce(ctx, options)
	}
	endsOtherwise := func(run *Run) bool { return run.Exited && (!bad.Exited || run.Status != bad.Status) }

	// Even without the time for all of it, what a long timeout was waiting for may come soon.
	longest := 2*bad.Length.Real + max(s.command.Grace, 2*time.Second)
	if bad.skipped < timeLeft(ctx)*2/3 {
		longest += bad.skipped
	}
	within, cancel := context.WithTimeout(ctx, min(longest, timeLeft(ctx)))
	defer cancel()
	slow, err := replay(within, true)
	if err != nil || !endsOtherwise(slow) {
		s.tried[bad.Status] = true
		return bad, err
	}
	// A command that does not repeat itself proves nothing by ending otherwise.
	if again, err := replay(ctx, false); err != nil || endsOtherwise(again) {
		return bad, err
	}
	s.needsRealTime, slow.Inexact = true, true
	return slow, nil
}

// awaitDue lets a thread's sleep or timeout really end, and reports whether the run goes on.
func (t *liveRun) awaitDue(task *Task) bool {
	for time.Now().Before(task.due) && !t.isOver() {
		time.Sleep(min(time.Until(task.due), 100*checkInterval))
	}
	return !t.isOver()
}
