package steer

import (
	"fmt"
	"slices"
	"time"

	"lockspy/internal/list"
	"lockspy/internal/procfs"
	"lockspy/model"
	"lockspy/run/explore"
)

// The machine only suspects a hang. The threads are then set free, to block in libc's own calls, and the ordinary look judges.

// slack is how many times its usual length a run is steered, and then left to itself, before it is taken not to end.
const slack = 3

type hangWatch struct {
	// isAlone is set if all threads were blocked, with nothing outside that could act.
	isAlone bool
	// giveUp is when a command that has been set free is taken not to end. It is zero if that cannot be known.
	giveUp, nextLook time.Time
	history          model.History
	// switches has the blocked threads that have not run since they were set free, and so still hold what they held.
	switches map[*Task]uint64
}

// stall sets all threads free.
func (t *liveRun) stall() {
	t.Stalled, t.Inexact = true, true
	t.HadCycle, t.Deadlocked = t.HadCycle || t.Deadlocked, false
	if t.Quick {
		for _, thread := range t.Live() {
			t.Tasks[thread.ID].Blocked = thread.State == explore.Parked && thread.IsBlocked()
		}
		return
	}
	var longestTimer time.Duration
	for _, thread := range t.Live() {
		if thread.State == explore.Parked && thread.Next().Flags.Has(explore.Timed) {
			longestTimer = max(longestTimer, t.Remaining(thread))
		}
	}
	t.setFree(true, list.Map(t.Live(), func(thread *explore.Thread) int { return thread.Process })...)
	t.switches, t.nextLook = map[*Task]uint64{}, time.Now()
	for _, task := range t.Tasks {
		if task.Blocked {
			t.switches[task] = task.switches()
		}
	}
	if t.Usual.Real > 0 {
		t.giveUp = time.Now().Add(slack*(t.Usual.Real+t.Usual.Virtual) + min(longestTimer, time.Minute) + max(t.command.Grace, time.Second))
	}
}

// switches counts the context switches of a thread, which tell whether it has run.
func (task *Task) switches() uint64 {
	status, _ := procfs.Root.Status(procfs.Path(task.TID, "status"))
	return status.Switches
}

// watchForHang is called again and again while no thread is steered.
func (t *liveRun) watchForHang() {
	const interval, lookShare = 200 * time.Millisecond, 10
	began := time.Now()
	if t.nextLook.IsZero() {
		t.nextLook = began.Add(interval)
	}
	isEndless := t.isEndless(began)
	if began.Before(t.nextLook) && !isEndless {
		return
	}
	t.trimOutput()
	look, err := t.look()
	t.nextLook = time.Now().Add(max(interval, lookShare*time.Since(began)))
	// A thread that has asked meanwhile was seen parked, which is no hang.
	if t.receive(); err != nil || look.TimedOut || t.exited.Load() || len(t.Live()) > 0 {
		return
	}
	t.history = t.history.After(model.NewIndex(look))
	isSure := func(f model.Finding) bool {
		return f.Certainty == model.Proven && t.Stalled || t.isAlone && !hasHandlers(look, f)
	}
	if isEndless || len(t.history.Lasting(look.Findings, t.command.Grace)) > 0 || slices.ContainsFunc(look.Findings, isSure) {
		t.Hang = look
	}
}

// isEndless reports whether a command that has been set free is taken not to end.
// It puts giveUp off by the time that a busy machine has taken from it.
func (t *liveRun) isEndless(now time.Time) bool {
	if t.giveUp.IsZero() || !now.After(t.giveUp) {
		return false
	}
	var starved time.Duration
	for _, pid := range list.Distinct(list.Map(t.Tasks, func(task *Task) int { return task.PID })) {
		starved = max(starved, starvedFor(pid))
	}
	if lacking := 2*slack*t.Usual.Real - (now.Sub(t.steeredSince) - starved); lacking > 0 {
		t.giveUp = now.Add(lacking)
		return false
	}
	return true
}

// starvedFor returns the longest that a thread of a process has waited for a processor, in all.
func starvedFor(pid int) (longest time.Duration) {
	tids, _ := procfs.Root.Numbers(procfs.Path(pid, "task"))
	for _, tid := range tids {
		var ran, waited time.Duration
		text, _ := procfs.Root.Text(procfs.Path(tid, "schedstat"))
		_, _ = fmt.Sscan(text, &ran, &waited)
		longest = max(longest, waited)
	}
	return longest
}

func hasHandlers(look *model.Report, f model.Finding) bool {
	x := model.NewIndex(look)
	return slices.ContainsFunc(x.ActorsOf(f.Actors), func(a *model.Actor) bool { return x.Process(a.Process()).Handlers })
}

func (t *liveRun) look() (*model.Report, error) {
	pids := []int{t.PID}
	for task, before := range t.switches {
		if task.switches() != before {
			delete(t.switches, task)
		} else {
			pids = append(pids, task.PID)
		}
	}
	look, err := t.command.Look(t.ctx, t.PID, list.Distinct(pids), t.holders)
	for task := range t.switches {
		t.switches[task] = task.switches() // the look may have stopped it
	}
	return look, err
}

func (t *liveRun) holders(pid int, address uint64) (tids []int, known bool) {
	for _, task := range t.Tasks {
		_, isStill := t.switches[task]
		if task.PID == pid && (isStill || task.State == explore.Ended) && slices.ContainsFunc(task.Held, func(o *explore.Object) bool { return o.Address == address }) {
			tids = append(tids, task.TID)
		}
	}
	return tids, len(tids) > 0
}
