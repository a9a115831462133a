package steer

import (
	"syscall"
	"time"

	"lockspy/model"
	"lockspy/run/explore"
	"lockspy/run/recorder"
	"lockspy/run/trace"
)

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

	// realTime lets each sleep and timeout last as long as it asks for, so that no clock jumps.
	realTime bool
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

	skipped time.Duration // how far its clocks have jumped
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
	due      time.Time // when its sleep or timeout really ends, in a run in real time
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

// Turns returns the turns that repeat the run. Of an overlong one, they end where the last thread blocked.
func (r *Run) Turns() []model.Turn {
	const withoutBlocked = 1000
	end := len(r.Steps)
	for r.Overlong && end > 0 && !r.Tasks[r.Steps[end-1].Thread.ID].Blocked {
		end--
	}
	if end == 0 {
		end = min(len(r.Steps), withoutBlocked)
	}
	return explore.TurnsOf(r.Steps[:end])
}
