package ptrace

import (
	"context"
	"os"
	"slices"

	"lockspy/internal/list"
	"lockspy/ptrace/taskiter"
	"lockspy/snapshot"
)

// bulkThreads is about how many threads make up for loading the task iterator.
const bulkThreads = 200

// bulk is the threads of a process as the task iterator gave them, by TID.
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

// completeSleepers gets all the registers of the threads that sleep and have not run since they were read, without a stop.
// It also returns the threads that are left to other means, which are all of them if the iterator cannot be used.
func (t *target) completeSleepers(ctx context.Context, p *snapshot.Process, threads []*snapshot.Thread) (learned, left []*snapshot.Thread) {
	isAwake := func(thread *snapshot.Thread) bool { return thread.State != snapshot.Sleeping }
	if left = list.Filter(threads, isAwake); len(left) == len(threads) {
		return nil, threads
	}
	tasks := readBulk(t.pid, len(p.Threads))
	if len(tasks) == 0 {
		return nil, threads
	}
	learned, _ = t.readSleepers(ctx, tasks.sameAs(threads), snapshot.KeepStacks(p))
	return learned, left
}

// stillSleepers returns the TIDs of threads that have slept ever since they were read, if there are enough to ask the iterator.
func (t *target) stillSleepers(p *snapshot.Process, threads []*snapshot.Thread) map[int]bool {
	const tasksPerFile = 8 // that two passes of the iterator read in the time
	if len(p.Threads) < bulkThreads || len(threads)*tasksPerFile < len(p.Threads) {
		return nil
	}
	tasks := readBulk(t.pid, len(p.Threads)).sameAs(threads)
	if len(tasks) == 0 {
		return nil
	}
	still := make(map[int]bool, len(tasks))
	for i, unmoved := range tasks.unmoved(t.pid) {
		still[int(tasks[i].TID)] = unmoved && tasks[i].IsAsleep()
	}
	return still
}

// sameAs keeps the tasks of those threads that were read asleep and have not been switched out since.
func (b bulk) sameAs(threads []*snapshot.Thread) bulk {
	switches := make(map[int]uint64, len(threads))
	for _, thread := range threads {
		if thread.State == snapshot.Sleeping {
			switches[thread.TID] = thread.Switches + thread.OwnSwitches
		}
	}
	return slices.DeleteFunc(b, func(task taskiter.Task) bool {
		before, wanted := switches[int(task.TID)]
		return !wanted || before != task.Sched().Switches
	})
}

// fromBulk makes a thread of a task that is asleep.
func (t *target) fromBulk(task *taskiter.Task, copyStack bool) *snapshot.Thread {
	sched, regs := task.Sched(), task.Registers()
	thread := &snapshot.Thread{TID: int(task.TID), InnerTID: int(task.InnerTID), Name: sched.Name, Switches: sched.Switches}
	if t.clocks != nil {
		thread.Asleep = t.clocks.of(int(task.Processor)).since(sched.LastRan)
	}
	if sp, _ := regs.Get(snapshot.Native().SP); copyStack {
		thread.Stack = t.copyStack(sp, func() uint64 { return task.RobustList })
	}
	t.place(thread, 'S', task.CallNumber(), regs)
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
