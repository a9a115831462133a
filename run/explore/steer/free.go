package steer

import (
	"time"

	"lockspy/internal/list"
	"lockspy/run/explore"
)

// rank is the order in which threads are set free. Those before the last rank each go until they sleep in libc.
type rank int

const (
	// A condition variable keeps no signal, so its waiters must be there before any thread can send one.
	waiter rank = iota
	timedWaiter
	writer // it may hold back the readers of its lock
	blocked
	runnable
)

func rankOf(t *explore.Thread) rank {
	switch {
	case t.State != explore.Parked:
		return runnable
	case t.AwaitsSignal() && t.HasTimeout():
		return timedWaiter
	case t.AwaitsSignal():
		return waiter
	case t.IsReady() || t.Next().Op == explore.Nap:
		return runnable
	case t.Next().Op == explore.Lock && t.Next().Object.Sort == explore.RWLock:
		return writer
	default:
		return blocked
	}
}

// setFree stops steering some processes.
func (t *liveRun) setFree(isAlive bool, processes ...int) {
	for _, process := range processes {
		t.free[process] = true
	}
	var byRank [runnable + 1][]*Task
	for _, thread := range list.Filter(t.Live(), func(thread *explore.Thread) bool { return t.free[thread.Process] }) {
		task, rank := t.Tasks[thread.ID], rankOf(thread)
		task.Blocked = thread.State == explore.Parked && thread.IsBlocked()
		byRank[rank] = append(byRank[rank], task)
	}
	for rank, tasks := range byRank {
		for _, task := range tasks {
			isParked := task.State == explore.Parked
			isSpinner := isParked && task.Next().Object != nil && task.Next().Object.Sort == explore.Spinlock
			if answer := t.Free(task.Thread); isParked {
				task.seat.SetFree(answer)
			}
			if isAlive && rank < int(runnable) && !isSpinner {
				t.awaitSleep(task)
			}
		}
	}
	for seat := range t.unborn {
		if t.free[int(seat.Process)] {
			delete(t.unborn, seat)
			seat.SetFree(explore.Unsteered)
		}
	}
}

// awaitSleep returns once a thread sleeps or has gone, or has computed for a while instead.
func (t *liveRun) awaitSleep(task *Task) {
	first, isAlive := task.stat()
	for stat := first; isAlive && isActive(stat) && stat.Ticks-first.Ticks < busyTicks && t.ctx.Err() == nil; stat, isAlive = task.stat() {
		time.Sleep(checkInterval / 4)
	}
}
