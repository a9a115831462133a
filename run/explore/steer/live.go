package steer

import (
	"bytes"
	"context"
	"errors"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"lockspy/run/explore"
	"lockspy/run/recorder"
	"lockspy/run/trace"
)

// liveRun is a run under way.
type liveRun struct {
	*Stage
	*Run
	Options
	ctx    context.Context
	exited atomic.Bool
	// waited is closed when awaitExit ends. It is nil if that has not been started.
	waited chan struct{}
	// pollUntil is when the stage stops polling and sleeps.
	pollUntil time.Time

	tasks   map[*recorder.Seat]*Task
	handles map[handle]*Task
	unborn  map[*recorder.Seat]bool             // has asked before its creator has told of it
	shared  map[*recorder.Seat][]explore.Shared // has been probed for the next request
	free    map[int]bool                        // processes
	asked   []*recorder.Seat
	// exiting are the threads that have taken their last step, and that the kernel may still have.
	exiting []*Task
	// comebacks counts the threads that have come back from outside.
	comebacks int
	// Threads are steered for no more than longest at a stretch.
	steeredSince time.Time
	longest      time.Duration
	// idleSince is when a step was last taken, or zero if that was just now.
	idleSince time.Time
	naps      int // how often only timers could end, since a thread last came back
	// mayHaveWoken is set if those outside have not been looked at since a thread was let go.
	mayHaveWoken bool
	hangWatch
}

type handle struct {
	process int
	handle  uint64
}

func (s *Stage) runOnce(ctx context.Context, options Options) (*Run, error) {
	const leastPatience = 500
	t := &liveRun{
		Stage: s, Options: options, ctx: ctx, Run: &Run{Machine: explore.NewMachine(max(leastPatience, options.Usual.Steps/2))},
		tasks: map[*recorder.Seat]*Task{}, handles: map[handle]*Task{}, unborn: map[*recorder.Seat]bool{}, free: map[int]bool{},
		shared: map[*recorder.Seat][]explore.Shared{},
	}
	isFirst := options.Usual.Steps == 0
	switch {
	case options.realTime && options.Quick:
		t.longest = timeLeft(ctx)
	case isFirst:
		t.longest = timeLeft(ctx) * 2 / 3 // the rest is for the look
	default:
		t.longest = slack*(options.Usual.Real+options.Usual.Virtual) + time.Second
	}
	t.Machine.Punctual = options.Punctual
	s.board.Begin(recorder.Setting{Detailed: options.Detailed, KeepReadings: isFirst, Lent: options.Lent, Points: options.Points})
	began := time.Now()
	var err error
	if t.PID, err = s.start(options); err != nil {
		return nil, err
	}
	t.steer()
	t.Exited, t.Length = t.exited.Load(), Length{len(t.Steps), time.Since(began), t.Now}
	t.Inexact, t.skipped = t.Inexact || s.board.IsFull(), s.board.Skipped()
	s.isPreloaded = s.isPreloaded || len(t.Tasks) > 0 && t.Tasks[0].PID == t.PID
	if t.collectEvents(); isFirst {
		t.Readings = s.board.Readings()
	}
	if t.Kept = t.Kept || options.Keep && t.Hang != nil && !t.Exited; !t.Kept {
		t.endGroup()
	}
	if t.Exited && t.Status != 0 {
		t.Output = s.lastLines()
	}
	// The kernel kills a thread that meets a breakpoint while libc has all its signals blocked.
	t.Trapped = len(options.Points) > 0 && t.Status.Signaled() && t.Status.Signal() == syscall.SIGTRAP
	return t.Run, s.output.Truncate(0)
}

func timeLeft(ctx context.Context) time.Duration {
	deadline, _ := ctx.Deadline()
	return time.Until(deadline)
}

func (t *liveRun) endGroup() {
	_ = unix.Kill(-t.PID, unix.SIGKILL)
	_ = unix.Kill(t.PID, unix.SIGKILL) // it may have left its group
	if t.waited != nil {
		<-t.waited
	}
	for _, err := syscall.Wait4(t.PID, &t.Status, 0, nil); errors.Is(err, unix.EINTR); {
		_, err = syscall.Wait4(t.PID, &t.Status, 0, nil)
	}
	reapGroup(t.PID)
}

// reapGroup waits for the children in a group that has been killed. One in uninterruptible sleep, or of another user, may stay.
func reapGroup(group int) {
	for giveUp := time.Now().Add(time.Second); time.Now().Before(giveUp); {
		switch pid, _ := syscall.Wait4(-group, nil, syscall.WNOHANG, nil); {
		case pid < 0:
			return
		case pid == 0:
			time.Sleep(checkInterval)
		}
	}
}

func (t *liveRun) collectEvents() {
	if t.Detailed {
		t.board.Drain(func(e *trace.Event) {
			if seat := t.board.Seat(e.Thread); seat != nil {
				t.Events = append(t.Events, *e)
				last := &t.Events[len(t.Events)-1]
				last.Payload, last.Thread = bytes.Clone(e.Payload), uint32(seat.PID)
			}
		})
	}
}
