package steer

import (
	"cmp"
	"slices"
	"strconv"
	"time"

	"lockspy/internal/procfs"
	"lockspy/ptrace/peers"
	"lockspy/run/explore"
)

// A thread that has been let go may never ask again by itself: it reads a pipe, waits for a child or spins on a
// flag. /proc tells, and then the others go on beside it, as they could have without lockspy.

// checkInterval is how soon such a thread is first looked for.
const checkInterval = 200 * time.Microsecond

// busyTicks is the processor time, in hundredths of a second, after which a thread is taken to spin or compute.
const busyTicks = 2

// watch is what has been seen of a thread since it was let go.
type watch struct {
	since             time.Time
	ticks             int
	slept             bool // when it was last seen
	wasAway, spinning bool
}

// stat reads the process's first thread for one whose TID is not known yet.
func (task *Task) stat() (stat procfs.Stat, isAlive bool) {
	return statOf(task.PID, cmp.Or(task.TID, task.PID))
}

func statOf(pid, tid int) (stat procfs.Stat, isAlive bool) {
	stat, err := procfs.Root.Stat(procfs.Path(pid, "task/"+strconv.Itoa(tid)+"/stat"))
	return stat, err == nil && stat.State != 'Z' && stat.State != 'X'
}

// isActive reports whether a thread runs, or waits only for a processor or for the kernel.
func isActive(stat procfs.Stat) bool { return stat.State == 'R' || stat.State == 'D' }

func isRunning(t *explore.Thread) bool { return t.State == explore.Running }

func isAway(t *explore.Thread) bool { return t.State == explore.Away }

// settle returns once every thread is parked or away.
func (t *liveRun) settle() {
	defer t.endPolling(t.beginPolling())
	for pause := checkInterval; ; {
		if t.receive(); t.isOver() || !slices.ContainsFunc(t.Live(), isRunning) && !t.findWoken() {
			return
		}
		began := time.Now()
		if t.wait(pause); time.Since(began) < pause {
			continue
		}
		// It is read before the board, for a thread that has just parked sleeps too.
		for _, thread := range slices.Clone(t.Live()) {
			if isRunning(thread) {
				t.check(t.Tasks[thread.ID])
			}
		}
		pause = min(2*pause, 10*checkInterval)
	}
}

// check finds out why a running thread has not asked again.
func (t *liveRun) check(task *Task) {
	// These are read first, since the end of each wakes a thread or brings a request.
	mayBeHeldUp := t.hasExiting() || task.TID == 0 && (task.since.IsZero() || time.Since(task.since) < time.Second || t.hasNewcomer(task))
	stat, isAlive := task.stat()
	if t.receive(); !isRunning(task.Thread) {
		return
	}
	if task.since.IsZero() {
		task.since, task.ticks = time.Now(), stat.Ticks
	}
	if !isAlive && (task.PID != 0 || !mayBeHeldUp) { // a fork may have failed
		t.setFree(false, task.Process)
		return
	}
	sleeps, at := !isActive(stat), place{task.ID, task.requests}
	switch {
	case mayBeHeldUp && (sleeps || task.TID == 0):
	case sleeps && (task.slept || task.wasAway), task.isStuckInKernel(stat):
		task.State, task.wasAway = explore.Away, true
	case !sleeps && (stat.Ticks-task.ticks >= busyTicks || t.spins[at] && time.Since(task.since) > checkInterval):
		task.State, task.wasAway, task.spinning, t.spins[at] = explore.Away, true, true, true
	}
	task.slept = sleeps
}

// hasExiting reports whether a thread that has taken its last step is still on its way out. Until it
// has gone, libc makes others wait: to join it, or for a lock of its own.
func (t *liveRun) hasExiting() (found bool) {
	t.exiting = slices.DeleteFunc(t.exiting, func(task *Task) bool {
		stat, isAlive := task.stat()
		if task.since.IsZero() {
			task.since, task.ticks = time.Now(), stat.Ticks
		}
		found = found || isAlive && isActive(stat) && !task.isStuckInKernel(stat) && stat.Ticks-task.ticks < busyTicks
		return !isAlive
	})
	return found
}

func (task *Task) isStuckInKernel(stat procfs.Stat) bool {
	return stat.State == 'D' && time.Since(task.since) > time.Second
}

// hasNewcomer reports whether a thread or process that has yet to ask may only be waiting for a processor.
func (t *liveRun) hasNewcomer(task *Task) bool {
	var ids []int
	if task.PID != 0 {
		ids, _ = procfs.Root.Numbers(procfs.Path(task.PID, "task"))
	} else {
		for _, parent := range t.Live() {
			ids = append(ids, peers.New().ChildrenOf(t.Tasks[parent.ID].PID, t.Tasks[parent.ID].TID)...)
		}
	}
	return slices.ContainsFunc(ids, func(id int) bool {
		stat, isAlive := statOf(id, id)
		return isAlive && stat.State == 'R' && stat.Ticks < busyTicks
	})
}

// findWoken reports whether the last step has woken a thread that slept outside, which is then waited for.
func (t *liveRun) findWoken() (found bool) {
	if !t.mayHaveWoken {
		return false
	}
	t.mayHaveWoken = false
	for _, thread := range t.Live() {
		if task := t.Tasks[thread.ID]; isAway(thread) && !task.spinning {
			if stat, isAlive := task.stat(); stat.State == 'R' || !isAlive {
				task.State, task.since, found = explore.Running, time.Time{}, true
			}
		}
	}
	t.receive() // one may have parked already
	return found && slices.ContainsFunc(t.Live(), isRunning)
}

// listen lets real time pass, and reports whether a thread has come back meanwhile.
func (t *liveRun) listen(longest time.Duration) bool {
	comebacks, threads, began := t.comebacks, len(t.Threads), time.Now()
	for left := longest; left > 0 && t.comebacks == comebacks && len(t.Threads) == threads && !t.isOver(); left = longest - time.Since(began) {
		t.wait(min(left, 100*checkInterval))
		t.receive()
	}
	return t.comebacks != comebacks || len(t.Threads) != threads
}

// await waits for a thread that is away, because the strategy wants it next.
func (t *liveRun) await(task *Task) {
	for giveUp := time.Now().Add(t.patience()); isAway(task.Thread) && !t.isOver(); {
		if t.listen(time.Until(giveUp)); time.Now().After(giveUp) {
			task.Overdue = isAway(task.Thread)
			return
		}
	}
}

// patience is how long the run may go without a step.
func (t *liveRun) patience() time.Duration {
	if t.Usual.Real == 0 {
		return 2 * time.Second
	}
	return 2*t.Usual.Real + 100*time.Millisecond
}
