package steer

import (
	"slices"
	"strconv"
	"time"

	"lockspy/internal/procfs"
	"lockspy/run/explore"
)

// A thread that has been let go may never ask again by itself: it reads a pipe, waits for a child or spins on a
// flag. /proc tells, and then the others go on beside it, as they could have without lockspy.

// checkInterval is how soon such a thread is first looked for.
const checkInterval = 200 * time.Microsecond

// watch is what has been seen of a thread since it was let go.
type watch struct {
	since             time.Time
	ticks             int
	slept             bool // when it was last seen
	wasAway, spinning bool
}

func (task *Task) stat() (procfs.Stat, bool) {
	path := procfs.Path(task.PID, "stat")
	if task.TID != 0 {
		path = procfs.Path(task.PID, "task/"+strconv.Itoa(task.TID)+"/stat")
	}
	stat, err := procfs.Root.Stat(path)
	return stat, err == nil && stat.State != 'Z' && stat.State != 'X'
}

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
	const busyTicks, afterJoin = 2, 20 * time.Millisecond
	stat, isAlive := task.stat()
	if t.receive(); !isRunning(task.Thread) {
		return
	}
	if task.since.IsZero() {
		task.since, task.ticks = time.Now(), stat.Ticks
	}
	if !isAlive && (task.PID != 0 || time.Since(task.since) > time.Second) { // a fork may have failed
		t.setFree(false, task.Process)
		return
	}
	sleeps, at := stat.State != 'R' && stat.State != 'D', place{task.ID, task.requests}
	// libc may take a moment to see the end of a thread that has been joined.
	isEarly := task.TID == 0 || len(t.Steps) > 0 && t.Steps[len(t.Steps)-1].Op == explore.Join && time.Since(task.since) < afterJoin
	switch {
	case isEarly && time.Since(task.since) < time.Second:
	case sleeps && (task.slept || task.wasAway), stat.State == 'D' && time.Since(task.since) > time.Second:
		task.State, task.wasAway = explore.Away, true
	case !sleeps && (stat.Ticks-task.ticks >= busyTicks || t.spins[at] && time.Since(task.since) > checkInterval):
		task.State, task.wasAway, task.spinning, t.spins[at] = explore.Away, true, true, true
	}
	task.slept = sleeps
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

func (t *liveRun) awaitSleep(task *Task) {
	for giveUp := time.Now().Add(time.Second); time.Now().Before(giveUp); time.Sleep(checkInterval / 4) {
		if stat, isAlive := task.stat(); !isAlive || stat.State == 'S' {
			return
		}
	}
}
