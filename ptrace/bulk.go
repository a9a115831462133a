package ptrace

import (
	"context"
	"os"
	"slices"

	"lockspy/ptrace/taskiter"
	"lockspy/snapshot"
)

// bulkThreads is about how many threads make up for loading the task iterator.
const bulkThreads = 200

// bulk is the threads of a large process as the task iterator gave them, by TID.
type bulk []taskiter.Task

// readBulk returns nil if the iterator cannot be used.
func readBulk(pid, count int) bulk {
	if os.Getenv("LOCKSPY_NO_BPF") != "" {
		return nil
	}
	tasks := make(bulk, 0, count+count/16)
	if taskiter.Each(pid, func(task *taskiter.Task) { tasks = append(tasks, *task) }) != nil {
		return nil
	}
	// A thread that is just exiting has no TID.
	tasks = slices.DeleteFunc(tasks, func(task taskiter.Task) bool { return task.TID == 0 })
	slices.SortFunc(tasks, func(a, b taskiter.Task) int { return int(a.TID - b.TID) })
	return slices.CompactFunc(tasks, func(a, b taskiter.Task) bool { return a.TID == b.TID })
}

// readSleepers reads the threads that were asleep and have stayed so, and returns the TIDs of the others.
func (t *target) readSleepers(ctx context.Context, tasks bulk, keep func(*snapshot.Thread) bool) (threads []*snapshot.Thread, others []int) {
	read := t.readEach(ctx, len(tasks), keep, func(i int) *snapshot.Thread {
		if !tasks[i].IsAsleep() {
			return nil
		}
		return t.fromBulk(&tasks[i], keep != nil)
	})
	threads = read[:0]
	for i, unmoved := range tasks.unmoved(t.pid) {
		if unmoved && read[i] != nil {
			threads = append(threads, read[i])
		} else {
			others = append(others, int(tasks[i].TID))
		}
	}
	return threads, others
}

// fromBulk makes a thread of a task that is asleep.
func (t *target) fromBulk(task *taskiter.Task, copyStack bool) *snapshot.Thread {
	sched, call := task.Sched(), task.Syscall()
	thread := &snapshot.Thread{TID: int(task.TID), InnerTID: int(task.InnerTID), Name: sched.Name, Switches: sched.Switches}
	if t.clocks != nil {
		thread.Asleep = t.clocks.of(int(task.Processor)).since(sched.LastRan)
	}
	if copyStack {
		thread.Stack = t.copyStack(call.SP, func() uint64 { return task.RobustList })
	}
	t.place(thread, 'S', call)
	return thread
}

// unmoved tells for each task whether it is still as it was.
func (b bulk) unmoved(pid int) []bool {
	same, next := make([]bool, len(b)), 0
	_ = taskiter.Each(pid, func(now *taskiter.Task) { // those that it does not reach count as moved
		if next >= len(b) || b[next].TID != now.TID {
			next, _ = slices.BinarySearchFunc(b, now.TID, func(task taskiter.Task, tid int32) int { return int(task.TID - tid) })
		}
		if next < len(b) && b[next] == *now {
			same[next] = true
		}
		next++
	})
	return same
}
