package steer

import (
	"slices"
	"syscall"
	"time"

	"lockspy/internal/procfs"
	"lockspy/ptrace/peers"
	"lockspy/run/explore"
)

// This file decides what happens when no thread is ready: time passes, really or virtually, or the run has stalled.

// hasUnsteered reports whether something unsteered may act in real time: a thread, a child process or a timer's signal.
func (t *liveRun) hasUnsteered() bool {
	const realTimeSignals = 1<<64 - 1<<34 // from 35 on, since libc catches the first few itself
	const timerSignals = 1<<(syscall.SIGALRM-1) | realTimeSignals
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

// pace is called when only timers can end, and reports whether a thread has come back meanwhile.
//
// If something unsteered may act they take their real time, or a thread that polls for it would run out
// of tries. The first few still end at once, until a thread has come back during such a wait in some run.
func (t *liveRun) pace(enabled []*explore.Thread) bool {
	const spared = 16
	if t.naps++; !t.realTime && t.Usual.Steps > 0 && !t.hasComebacks && t.naps < spared {
		return false
	}
	if !t.realTime && !t.hasUnsteered() {
		t.naps = 0
		return false
	}
	soonest := time.Hour
	for _, thread := range enabled {
		soonest = min(soonest, t.Remaining(thread))
	}
	comebacks := t.comebacks
	cameBack := t.listen(max(soonest, checkInterval)) || t.recheck() || t.comebacks != comebacks
	t.hasComebacks = t.hasComebacks || cameBack
	return cameBack || t.isOver() || slices.ContainsFunc(enabled, func(thread *explore.Thread) bool { return thread.State != explore.Parked })
}

// recheck has the threads ask again whose waits something unseen can end, and reports whether one of them now can go on.
func (t *liveRun) recheck() bool {
	var asked []*explore.Thread
	for _, thread := range t.Live() {
		if thread.State == explore.Parked && !thread.IsReady() && thread.Next().MayEndUnseen() {
			thread.State, asked = explore.Running, append(asked, thread)
			t.Tasks[thread.ID].requests--
			t.let(t.Tasks[thread.ID], explore.Again)
		}
	}
	t.settle()
	cameBack := slices.ContainsFunc(asked, func(thread *explore.Thread) bool { return thread.State == explore.Parked && thread.IsReady() })
	t.Inexact = t.Inexact || cameBack
	return cameBack
}

// idle is called when no thread can take a step.
func (t *liveRun) idle() {
	if t.idleSince.IsZero() {
		t.idleSince = time.Now()
	}
	quiet := time.Since(t.idleSince)
	pause := min(max(quiet/4, checkInterval), 50*time.Millisecond)
	if len(t.Live()) == 0 {
		t.watchForHang()
		t.listen(max(pause, 2*time.Millisecond))
		return
	}
	comebacks := t.comebacks
	if t.recheck() || t.comebacks != comebacks || t.isOver() || len(t.Live()) == 0 {
		return
	}
	timer, hasUnsteered := t.NextTimer(), t.hasUnsteered()
	switch {
	case timer != nil && !hasUnsteered && !t.realTime:
		t.Now += t.Remaining(timer)
	case timer == nil && (!hasUnsteered || quiet > t.patience()):
		t.isAlone = !hasUnsteered
		t.stall()
	default:
		began := time.Now()
		t.listen(pause)
		t.Now += time.Since(began)
		t.mayHaveWoken = true
		t.trimOutput()
	}
}
