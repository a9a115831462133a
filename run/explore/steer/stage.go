// Package steer runs a command under one schedule. It carries requests from the parked threads to an
// explore.Machine and the answers back, and sees to all that the machine cannot: I/O, spinning and real time.
package steer

import (
	"context"
	"errors"
	"fmt"
	"os"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"lockspy/model"
	"lockspy/run/recorder"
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
	// needsRealTime is set once a run has gone wrong only because time was skipped.
	needsRealTime bool
	// tried has the statuses of the bad runs that were repeated in real time.
	tried map[syscall.WaitStatus]bool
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
	return &Stage{
		command: command, board: board, env: board.Environment(command.Environment), output: output,
		spins: map[place]bool{}, tried: map[syscall.WaitStatus]bool{},
	}, nil
}

// Run runs the command until it ends or hangs, or until the deadline of ctx, and then ends its process group.
// A run that goes wrong may be repeated in real time, and then that one is returned if it ends otherwise.
func (s *Stage) Run(ctx context.Context, options Options) (*Run, error) {
	options.realTime = s.needsRealTime
	run, err := s.runOnce(ctx, options)
	if err != nil || !s.mayBlameSkipping(run, options) {
		return run, err
	}
	return s.retryInRealTime(ctx, run, options)
}

// Close frees the stage.
func (s *Stage) Close() {
	s.Dismiss()
	s.board.Close()
	s.output.Close()
}
