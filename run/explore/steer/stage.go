// Package steer runs a command under one schedule. It carries requests from the parked threads to an
// explore.Machine and the answers back, and sees to all that the machine cannot: I/O, spinning and real time.
package steer

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"lockspy/model"
	"lockspy/run/explore"
	"lockspy/run/recorder"
	"lockspy/run/trace"
)

// Command is how to start a command and to look at it.
type Command struct {
	Environment []string
	// Start starts it in a process group of its own.
	Start func(env []string, output *os.File) (pid int, err error)
	// MayFork is set if nothing that a run could notice happens before the program's own constructors.
	MayFork bool
	// Look reports on some processes of the command that has a PID, and on their descendants. Holders is as in diagnose.Options.
	Look func(ctx context.Context, command int, pids []int, holders func(pid int, address uint64) ([]int, bool)) (*model.Report, error)
	// Grace is how long a hang must last, if something in sight might end it.
	Grace time.Duration
}

// Stage is where runs take place, one at a time.
type Stage struct {
	command Command
	board   *recorder.Scheduler
	env     []string
	output  *os.File
	forkServer
	// pollingDebt is moved ahead of the clock by each slow step, and polling pauses while it is too far ahead.
	pollingDebt time.Time
	// spins are the requests after which a thread has kept a processor busy in some run.
	spins map[place]bool
	// hasComebacks is set once a thread has come back from outside while others only waited for timers.
	hasComebacks bool
}

// place counts a thread's requests.
type place struct{ thread, requests int }

// NewStage prepares for the first run.
func NewStage(command Command) (*Stage, error) {
	output, err := os.CreateTemp("", "lockspy-output-*")
	if err != nil {
		return nil, fmt.Errorf("cannot keep the command's output: %w; set TMPDIR to a folder that may be written", err)
	}
	_, err = unix.FcntlInt(output.Fd(), unix.F_SETFL, unix.O_APPEND)
	board, boardErr := recorder.NewScheduler()
	if err := errors.Join(os.Remove(output.Name()), err, boardErr); err != nil {
		output.Close()
		return nil, err
	}
	return &Stage{command: command, board: board, env: board.Environment(command.Environment), output: output, spins: map[place]bool{}}, nil
}

// Close frees the stage.
func (s *Stage) Close() {
	s.Dismiss()
	s.board.Close()
	s.output.Close()
}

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
	// comebacks counts the threads that have come back from outside.
	comebacks int
	// Threads are steered for no more than longest at a stretch.
	steeredSince time.Time
	longest      time.Duration
	// idleSince is when a step was last taken, or zero if that was just now.
	idleSince time.Time
	naps      int // in a row, since a thread last came back
	// mayHaveWoken is set if those outside have not been looked at since a thread was let go.
	mayHaveWoken bool
	hangWatch
}

type handle struct {
	process int
	handle  uint64
}

// Run runs the command until it ends or hangs, or until the deadline of ctx, and then ends its process group.
func (s *Stage) Run(ctx context.Context, options Options) (*Run, error) {
	const leastPatience = 500
	t := &liveRun{
		Stage: s, Options: options, ctx: ctx, Run: &Run{Machine: explore.NewMachine(max(leastPatience, options.Usual.Steps/2))},
		tasks: map[*recorder.Seat]*Task{}, handles: map[handle]*Task{}, unborn: map[*recorder.Seat]bool{}, free: map[int]bool{},
		shared: map[*recorder.Seat][]explore.Shared{},
	}
	if t.longest = 3*(options.Usual.Real+options.Usual.Virtual) + time.Second; options.Usual.Steps == 0 {
		deadline, _ := ctx.Deadline()
		t.longest = time.Until(deadline) * 2 / 3 // the rest is for the look
	}
	t.Machine.Punctual = options.Punctual
	isFirst := options.Usual.Steps == 0
	s.board.Begin(recorder.Setting{Detailed: options.Detailed, KeepReadings: isFirst, Lent: options.Lent, Points: options.Points})
	began := time.Now()
	var err error
	if t.PID, err = s.start(options); err != nil {
		return nil, err
	}
	t.steer()
	t.Exited, t.Length = t.exited.Load(), Length{len(t.Steps), time.Since(began), t.Now}
	t.Inexact = t.Inexact || s.board.IsFull()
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
