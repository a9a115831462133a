package steer

import (
	"slices"
	"syscall"
	"time"

	"lockspy/run/explore"
	"lockspy/run/recorder"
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

// isOverlong bounds a run that a busy or polling thread keeps alive.
func (t *liveRun) isOverlong() bool {
	const ever, margin, factor = 1_000_000, 20_000, 20
	steps := len(t.Steps)
	return len(t.Live()) > 0 && (steps > ever || t.Usual.Steps > 0 && steps > margin+factor*t.Usual.Steps || time.Since(t.steeredSince) > t.longest)
}

func (t *liveRun) step(task *Task) {
	if task.State == explore.Away {
		t.await(task)
		return
	}
	t.idleSince = time.Time{}
	if answer, isLast := t.Take(task.Thread); isLast {
		t.let(task, answer)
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

// receive takes in the new requests.
func (t *liveRun) receive() {
	t.asked = t.board.Asked(t.asked[:0])
	for _, seat := range slices.Backward(t.asked) {
		t.hear(seat)
	}
}

func (t *liveRun) hear(seat *recorder.Seat) {
	r, process, task := seat.Request, int(seat.Process), t.tasks[seat]
	switch {
	case r.Op == explore.Crash && task != nil:
		t.crashed(task, syscall.Signal(r.Value))
		return
	case t.free[process] || !r.IsValid():
		seat.SetFree(explore.Unsteered)
		return
	case r.Op == explore.Probe:
		t.probe(seat, r)
		return
	case task == nil && seat.Routine != 0:
		t.unborn[seat] = true
		return
	case task == nil:
		// Nothing orders it with the threads that are there already.
		t.Inexact = t.Inexact || len(t.Live()) > 0
		if len(t.Live()) == 0 {
			t.steeredSince = time.Now()
		}
		task = t.add(seat, false)
	case task.State == explore.Ended:
		seat.SetFree(explore.Unsteered)
		return
	}
	if task.State == explore.Away || task.wasAway {
		t.comebacks++
		t.naps, t.Inexact = 0, true
		r.Flags &^= explore.Vacant // it ran beside others, which may have taken the lock since
	}
	if task.requests++; task.TID == 0 {
		task.PID, task.TID, t.handles[handle{process, seat.Handle}] = int(seat.PID), int(seat.TID), task
	}
	if t.Detailed {
		task.Name = seat.Name()
	}
	task.Shared = t.shared[seat]
	delete(t.shared, seat)
	t.Ask(task.Thread, r, t.otherOf(task, r))
}

func (t *liveRun) add(seat *recorder.Seat, created bool) *Task {
	task := &Task{Thread: t.Add(int(seat.Process), seat.Routine, created), seat: seat}
	if first := t.board.Seat(seat.Process); first != nil {
		task.PID = int(first.PID) // 0 for a child process that is yet to sit down
	}
	t.Tasks, t.tasks[seat] = append(t.Tasks, task), task
	return task
}

// otherOf returns the thread that a request is about, or nil.
func (t *liveRun) otherOf(task *Task, r explore.Request) *explore.Thread {
	switch r.Op {
	case explore.Create:
		if seat := t.board.Seat(r.Value); seat != nil && t.tasks[seat] == nil {
			child := t.add(seat, true)
			if t.unborn[seat] {
				delete(t.unborn, seat)
				t.hear(seat)
			}
			return child.Thread
		}
	case explore.Join, explore.Cancel:
		if other := t.handles[handle{task.Process, r.Object}]; other != nil {
			return other.Thread
		}
	}
	return nil
}

func (t *liveRun) crashed(task *Task, signal syscall.Signal) {
	look, _ := t.command.Look(t.ctx, t.PID, []int{task.PID}, nil)
	t.Crash, task.Name = &Crash{task, signal, look}, task.seat.Name()
	// A test may expect a child of its own to crash, but not once the schedule is at its end.
	if replay, ok := t.Strategy.(*explore.Replay); t.Keep && (task.PID == t.PID || ok && replay.IsAtEnd()) {
		t.board.Keep()
		t.Kept, t.Status = true, syscall.WaitStatus(signal)
		t.exited.Store(true)
		return
	}
	if task.State == explore.Parked {
		task.State = explore.Running
	}
	task.seat.SetFree(explore.Unsteered)
}

// setFree gives up some processes. Their blocked threads go first, each until it sleeps in libc, so that none misses a wake-up.
func (t *liveRun) setFree(isAlive bool, processes ...int) {
	for _, process := range processes {
		t.free[process] = true
	}
	var blocked, writers, others []*Task
	for _, thread := range t.Live() {
		switch task := t.Tasks[thread.ID]; {
		case !t.free[thread.Process]:
		case thread.State != explore.Parked || thread.IsReady() || thread.Next().Op == explore.Nap:
			others = append(others, task)
		case thread.Next().Op == explore.Lock && thread.Next().Object.Sort == explore.RWLock:
			writers, task.Blocked = append(writers, task), thread.IsBlocked()
		default:
			blocked, task.Blocked = append(blocked, task), thread.IsBlocked()
		}
	}
	for i, task := range slices.Concat(writers, blocked, others) {
		isParked := task.State == explore.Parked
		isSpinner := isParked && task.Next().Object != nil && task.Next().Object.Sort == explore.Spinlock
		if answer := t.Free(task.Thread); isParked {
			task.seat.SetFree(answer)
		}
		if isAlive && i < len(writers)+len(blocked) && !isSpinner {
			t.awaitSleep(task)
		}
	}
	for seat := range t.unborn {
		if t.free[int(seat.Process)] {
			delete(t.unborn, seat)
			seat.SetFree(explore.Unsteered)
		}
	}
}
