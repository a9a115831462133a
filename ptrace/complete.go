package ptrace

import (
	"context"
	"slices"
	"time"

	"lockspy/internal/procfs"
	"lockspy/snapshot"
)

const (
	// quiet is how long a thread must have slept before it is stopped. One that wakes
	// more often could be in a call that a stop disturbs by the time the stop lands.
	quiet = 10 * time.Millisecond
	// computeTicks is the processor time, in hundredths of a second, that a running
	// thread must use without sleeping or doing I/O before it is stopped.
	computeTicks = 2
	// chase is how long a thread that runs and sleeps by turns is watched, to catch it
	// asleep; starved is how long one is watched that the scheduler gives little time.
	chase, starved = 20 * time.Millisecond, time.Second
)

// Complete implements snapshot.Host.
func (h *Host) Complete(ctx context.Context, p *snapshot.Process, threads []*snapshot.Thread) []*snapshot.Thread {
	t := h.use(p)
	if t == nil {
		return nil
	}
	defer t.done()
	began := time.Now()
	mayStop := !h.options.NoStop && p.TracerPID == 0

	var running, stoppable []*snapshot.Thread
	for _, thread := range threads {
		if thread.State == snapshot.Running {
			running = append(running, thread)
		} else if mayStop && t.stopIsHarmless(thread) {
			stoppable = append(stoppable, thread)
		}
	}
	learned, computing := t.watch(ctx, running, mayStop)
	stoppable = append(stoppable, computing...)
	if len(stoppable) == 0 {
		return learned
	}
	if slices.ContainsFunc(p.Threads, t.signalsDisturb) {
		stoppable = slices.DeleteFunc(stoppable, t.receivesProcessSignals)
	}
	time.Sleep(quiet - time.Since(began))
	return append(learned, t.stopEach(ctx, stoppable)...)
}

// activity is what tells a thread that computes from one that keeps making system calls.
type activity struct {
	sleeps uint64
	stat   procfs.Stat
	io     string
}

func (t *target) activity(tid int) (a activity) {
	status, _ := t.tasks.Status(taskFile(tid, "status"))
	a.sleeps = status.Sleeps
	a.stat, _ = t.tasks.Stat(taskFile(tid, "stat"))
	a.io, _ = t.tasks.Text(taskFile(tid, "io"))
	return a
}

// watch follows running threads until each is caught asleep, or has shown that it only
// computes, or that it does neither. A computing thread's Switches are its sleeps alone.
func (t *target) watch(ctx context.Context, running []*snapshot.Thread, findComputing bool) (asleep, computing []*snapshot.Thread) {
	began := time.Now()
	first := make(map[int]activity, len(running))
	for pause := 50 * time.Microsecond; len(running) > 0 && ctx.Err() == nil; pause = min(pause*3/2, 2*time.Millisecond) {
		running = slices.DeleteFunc(running, func(thread *snapshot.Thread) bool {
			now := t.readThread(thread.TID, true)
			if now == nil {
				return true
			}
			if now.State != snapshot.Running {
				asleep = append(asleep, now)
				return true
			}
			if !findComputing {
				return time.Since(began) > chase
			}
			is := t.activity(thread.TID)
			was, seen := first[thread.TID]
			if !seen {
				first[thread.TID] = is
				return false
			}
			// The kernel's split of time between user and system is an estimate, so one tick proves nothing.
			if is.sleeps != was.sleeps || is.io != was.io || is.stat.SystemTicks > was.stat.SystemTicks+1 {
				return time.Since(began) > chase
			}
			if is.stat.UserTicks >= was.stat.UserTicks+computeTicks+2*(is.stat.SystemTicks-was.stat.SystemTicks) {
				now.Switches = is.sleeps
				computing = append(computing, now)
				return true
			}
			return time.Since(began) > starved
		})
		if len(running) > 0 {
			nap(pause)
		}
	}
	return asleep, computing
}
