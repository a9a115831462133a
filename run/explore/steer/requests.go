package steer

import (
	"slices"
	"syscall"
	"time"

	"lockspy/run/explore"
	"lockspy/run/recorder"
)

// receive takes in the new requests.
func (t *liveRun) receive() {
	t.asked = t.board.Asked(t.asked[:0])
	for _, seat := range slices.Backward(t.asked) {
		t.hear(seat)
	}
}

// hear passes a request on to the machine, or answers it if it is no step.
func (t *liveRun) hear(seat *recorder.Seat) {
	r, process, task := seat.Request, int(seat.Process), t.tasks[seat]
	switch {
	case r.Op == explore.Crash && task != nil:
		t.crashed(task, syscall.Signal(r.Value))
		return
	case t.free[process] && r.Op == explore.Wait && r.Sort == explore.Condition:
		// It has released its mutex, so a signal may have come and gone. A spurious wake-up loses none.
		seat.SetFree(explore.Go)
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
	if t.realTime && task.due.IsZero() { // else it only asks again
		task.due = time.Now().Add(r.Timeout)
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

// crashed looks at a thread that has parked in the handler of a fatal signal.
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
