package steer

import (
	"slices"
	"time"

	"lockspy/run/explore"
)

func (t *liveRun) isOver() bool {
	return t.exited.Load() || t.Hang != nil || t.Quick && t.Stalled || t.ctx.Err() != nil
}

// steer takes steps until the run is over.
func (t *liveRun) steer() {
	for t.settle(); !t.isOver(); t.settle() {
		if t.Deadlocked || t.isOverlong() {
			t.Overlong = !t.Deadlocked
			t.stall()
			continue
		}
		enabled := t.Enabled()
		switch {
		case len(enabled) == 0:
			t.idle()
		case slices.ContainsFunc(enabled, (*explore.Thread).IsReady) || !t.pace(enabled):
			t.step(t.Tasks[t.Strategy.Choose(t.Machine, enabled).ID])
		}
	}
}

// isOverlong bounds a run that a busy or polling thread keeps alive. It also ends the steering before
// there is a thread without a seat, whose signals would not reach the parked ones.
func (t *liveRun) isOverlong() bool {
	const ever, margin, factor = 1_000_000, 20_000, 20
	steps := len(t.Steps)
	return len(t.Live()) > 0 && (steps > ever || t.board.IsFull() || t.Usual.Steps > 0 && steps > margin+factor*t.Usual.Steps || time.Since(t.steeredSince) > t.longest)
}

func (t *liveRun) step(task *Task) {
	if task.State == explore.Away {
		t.await(task)
		return
	}
	if t.realTime && !task.IsReady() && !t.awaitDue(task) {
		return
	}
	t.idleSince = time.Time{}
	if answer, isLast := t.Take(task.Thread); isLast {
		task.due = time.Time{}
		t.let(task, answer)
	}
	if task.State == explore.Ended {
		t.exiting = append(t.exiting, task)
	}
	if len(t.Steps)%4096 == 0 {
		t.trimOutput()
	}
}

// let lets a thread go. What it does may wake those that are outside.
func (t *liveRun) let(task *Task, answer explore.Answer) {
	task.watch = watch{}
	task.seat.Answer(answer)
	t.mayHaveWoken = true
}
