// Package steer runs a command under one schedule. It carries requests from the parked threads to an
// explore.Machine and the answers back, and sees to all that the machine cannot: I/O, spinning and real time.
package steer

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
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
	// debt runs ahead of the clock when polling has cost time.
	debt time.Time
	// spins are the requests after which a thread has kept a processor busy in some run.
	spins map[place]bool
	// hasNews is set once a thread has come back from outside while others only waited for timers.
	hasNews bool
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

// Options say how to make one run.
type Options struct {
	Strategy explore.Strategy
	// Usual is the most that a run has taken and passed. It is zero if none has.
	Usual Length
	// Detailed gives steps their stacks and threads their names, and has a crash looked at.
	Detailed bool
	// Punctual is as in explore.Machine.
	Punctual bool
	// Lent, if set, is what the threads are to read from the clocks.
	Lent *recorder.Readings
	// Points are the instructions at which threads switch too.
	Points []recorder.Point
	// Checked, if set, is the environment of a search for races, which the run then takes part in.
	Checked []string
	// Quick ends the run once it is Stalled, without a look.
	Quick bool
	// Keep leaves a hung or crashed command as it is.
	Keep bool
}

// Length is how long a run was.
type Length struct {
	Steps int
	// Real is the time that it took, and Virtual what passed for the threads that were steered.
	Real, Virtual time.Duration
}

// Max returns the greater of each part.
func (l Length) Max(other Length) Length {
	return Length{max(l.Steps, other.Steps), max(l.Real, other.Real), max(l.Virtual, other.Virtual)}
}

// Run is what became of one run.
type Run struct {
	*explore.Machine
	Length Length
	PID    int
	// Tasks has an entry for each thread of the machine.
	Tasks []*Task
	// Exited is set if the command ended by itself, and then Status says how.
	Exited bool
	Status syscall.WaitStatus
	// Output is the last lines of a command that has failed.
	Output []string
	// Kept is set if it has been left as it is. After a crash, it counts as Exited.
	Kept bool
	// Trapped is set if one of lockspy's breakpoints may have killed it.
	Trapped bool
	// Stalled is set if threads had to be set free. They HadCycle, the run was Overlong, or else none could go on.
	Stalled, HadCycle, Overlong bool
	// Hang is the look at a command that has hung. It has no findings if the command only would not end.
	Hang *model.Report
	// Crash is the last in a detailed run, if there was one.
	Crash *Crash
	// Readings are what it read from the clocks, if anything, and if there was no Usual length.
	Readings *recorder.Readings
	// Events are the modules and stacks of a detailed run. Their Thread is a PID.
	Events []trace.Event
}

// Task is a thread as the kernel knows it.
type Task struct {
	*explore.Thread
	PID, TID int
	Name     string
	// Blocked is set if it waited for another when it was set free.
	Blocked bool

	seat     *recorder.Seat
	requests int
	watch
}

// Crash is a thread that has got a fatal signal.
type Crash struct {
	Task   *Task
	Signal syscall.Signal
	Look   *model.Report // nil if that failed
}

// Passed reports whether the command has ended with the status 0.
func (r *Run) Passed() bool { return r.Exited && r.Status == 0 }

// Failed reports whether the command has ended badly, under a schedule that could well happen.
func (r *Run) Failed() bool { return r.Exited && r.Status != 0 && !r.Hastened && !r.Trapped }

// trial is a run under way.
type trial struct {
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
	// news counts the threads that have come back from outside.
	news int
	// Threads are steered for no more than longest at a stretch.
	steeredSince time.Time
	longest      time.Duration
	// idleSince is when a step was last taken, or zero if that was just now.
	idleSince time.Time
	naps      int // in a row, without news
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
	t := &trial{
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

func (t *trial) endGroup() {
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
			time.Sleep(glance)
		}
	}
}

func (t *trial) collectEvents() {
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

const mostOutputBytes, mostOutputLines = 2000, 12

func (s *Stage) outputSize() int64 {
	var stat unix.Stat_t
	_ = unix.Fstat(int(s.output.Fd()), &stat)
	return stat.Size
}

func (s *Stage) lastLines() []string {
	tail := make([]byte, mostOutputBytes)
	n, _ := s.output.ReadAt(tail, max(s.outputSize()-mostOutputBytes, 0))
	lines := slices.DeleteFunc(strings.Split(strings.ToValidUTF8(string(tail[:n]), "?"), "\n"), func(line string) bool { return line == "" })
	return lines[max(len(lines)-mostOutputLines, 0):]
}

// trimOutput keeps a command that writes without end from filling the disk.
func (s *Stage) trimOutput() {
	const kept = 1 << 20
	if size := s.outputSize(); size > 2*kept {
		_ = unix.Fallocate(int(s.output.Fd()), unix.FALLOC_FL_PUNCH_HOLE|unix.FALLOC_FL_KEEP_SIZE, 0, size-kept)
	}
}
