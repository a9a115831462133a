package steer

import (
	"slices"
	"strconv"
	"syscall"
	"time"

	"lockspy/internal/procfs"
	"lockspy/ptrace/peers"
	"lockspy/run/explore"
)

// A thread that has been let go may never ask again by itself: it reads a pipe, waits for a child or spins on a
// flag. /proc tells, and then the others go on beside it, as they could have without lockspy.

// glance is how soon such a thread is first looked for.
const glance = 200 * time.Microsecond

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
func (t *trial) settle() {
	defer t.endPolling(t.beginPolling())
	for pause := glance; ; {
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
		pause = min(2*pause, 10*glance)
	}
}

// check finds out why a running thread has not asked again.
func (t *trial) check(task *Task) {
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
	case !sleeps && (stat.Ticks-task.ticks >= busyTicks || t.spins[at] && time.Since(task.since) > glance):
		task.State, task.wasAway, task.spinning, t.spins[at] = explore.Away, true, true, true
	}
	task.slept = sleeps
}

// findWoken reports whether the last step has woken a thread that slept outside, which is then waited for.
func (t *trial) findWoken() (found bool) {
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
func (t *trial) listen(longest time.Duration) bool {
	news, threads, began := t.news, len(t.Threads), time.Now()
	for left := longest; left > 0 && t.news == news && len(t.Threads) == threads && !t.isOver(); left = longest - time.Since(began) {
		t.wait(min(left, 100*glance))
		t.receive()
	}
	return t.news != news || len(t.Threads) != threads
}

// await waits for a thread that is away, because the strategy wants it next.
func (t *trial) await(task *Task) {
	for giveUp := time.Now().Add(t.patience()); isAway(task.Thread) && !t.isOver(); {
		if t.listen(time.Until(giveUp)); time.Now().After(giveUp) {
			task.Overdue = isAway(task.Thread)
			return
		}
	}
}

// patience is how long the run may go without a step.
func (t *trial) patience() time.Duration {
	if t.Usual.Real == 0 {
		return 2 * time.Second
	}
	return 2*t.Usual.Real + 100*time.Millisecond
}

func (t *trial) awaitSleep(task *Task) {
	for giveUp := time.Now().Add(time.Second); time.Now().Before(giveUp); time.Sleep(glance / 4) {
		if stat, isAlive := task.stat(); !isAlive || stat.State == 'S' {
			return
		}
	}
}

// hasCompany reports whether something unsteered may act in real time: a thread, a child process or a timer's signal.
func (t *trial) hasCompany() bool {
	const timerSignals = 1<<(syscall.SIGALRM-1) | (1<<64 - 1<<34)
	if slices.ContainsFunc(t.Live(), isAway) {
		return true
	}
	threads := map[int]int{}
	for _, thread := range t.Live() {
		threads[t.Tasks[thread.ID].PID]++
	}
	for pid, steered := range threads {
		status, err := procfs.Root.Status(procfs.Path(pid, "status"))
		if status.Exited() {
			steered++ // the first thread is counted until the last has ended
		}
		if err != nil || status.Threads > steered || status.Caught&timerSignals != 0 || len(peers.New().Children(pid)) > 0 {
			return true
		}
	}
	return false
}

// pace is called when only timers can end. Beside company they take their real time, or a thread that polls for
// it would run out of tries. A few are spared that if no run has needed it. It reports whether there is news.
func (t *trial) pace(enabled []*explore.Thread) bool {
	const spared = 16
	if t.naps++; t.Usual.Steps > 0 && !t.hasNews && t.naps < spared {
		return false
	}
	if !t.hasCompany() {
		t.naps = 0
		return false
	}
	soonest := time.Hour
	for _, thread := range enabled {
		soonest = min(soonest, t.Remaining(thread))
	}
	news := t.news
	isNews := t.listen(max(soonest, glance)) || t.recheck() || t.news != news
	t.hasNews = t.hasNews || isNews
	return isNews || t.isOver() || slices.ContainsFunc(enabled, func(thread *explore.Thread) bool { return thread.State != explore.Parked })
}

// recheck has the threads ask again whose waits something unseen can end, and reports whether one of them now can go on.
func (t *trial) recheck() bool {
	var asked []*explore.Thread
	for _, thread := range t.Live() {
		if thread.State == explore.Parked && !thread.IsReady() && thread.Next().MayEndUnseen() {
			thread.State, asked = explore.Running, append(asked, thread)
			t.Tasks[thread.ID].requests--
			t.let(t.Tasks[thread.ID], explore.Again)
		}
	}
	t.settle()
	isNews := slices.ContainsFunc(asked, func(thread *explore.Thread) bool { return thread.State == explore.Parked && thread.IsReady() })
	t.Inexact = t.Inexact || isNews
	return isNews
}

// idle is called when no thread can take a step.
func (t *trial) idle() {
	if t.idleSince.IsZero() {
		t.idleSince = time.Now()
	}
	quiet := time.Since(t.idleSince)
	pause := min(max(quiet/4, glance), 50*time.Millisecond)
	if len(t.Live()) == 0 {
		t.watchForHang()
		t.listen(max(pause, 2*time.Millisecond))
		return
	}
	news := t.news
	if t.recheck() || t.news != news || t.isOver() || len(t.Live()) == 0 {
		return
	}
	timer, hasCompany := t.NextTimer(), t.hasCompany()
	switch {
	case timer != nil && !hasCompany:
		t.Now += t.Remaining(timer)
	case timer == nil && (!hasCompany || quiet > t.patience()):
		t.isAlone = !hasCompany
		t.stall()
	default:
		began := time.Now()
		t.listen(pause)
		t.Now += time.Since(began)
		t.mayHaveWoken = true
		t.trimOutput()
	}
}
