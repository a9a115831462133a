package ptrace

import (
	"golang.org/x/sys/unix"

	"lockspy/snapshot"
)

// readSleeper is a quicker readThread for the bulk of a large process: threads that have not run
// since the look began. That they have not shows that the stack fits the registers, without a second reading.
// It returns nil for any other thread.
func (t *target) readSleeper(tid int, copyStack bool) *snapshot.Thread {
	// Where most threads keep waking, to try costs more than it saves.
	const mostMisses = 16
	if t.allClocks == nil || t.misses.Load() > mostMisses {
		return nil
	}
	thread := t.trySleeper(tid, copyStack)
	if thread == nil {
		t.misses.Add(4)
	} else if t.misses.Load() > -mostMisses {
		t.misses.Add(-1)
	}
	return thread
}

func (t *target) trySleeper(tid int, copyStack bool) *snapshot.Thread {
	call, err := t.tasks.Syscall(taskFile(tid, "syscall"))
	if err != nil || call.Running {
		return nil
	}
	var stack []byte
	if copyStack {
		stack = t.copyStackOf(tid, call.SP)
	}
	sched, err := t.tasks.Sched(taskFile(tid, "sched"))
	if err != nil {
		return nil
	}
	// In a process that is not stopped, traced or frozen, a thread in a futex wait can only be asleep.
	// If any processor's clock will do for its age, the stat file has nothing to add.
	clock := t.allClocks
	if call.Number != unix.SYS_FUTEX || !clock.showsSlept(sched.LastRan) {
		stat, err := t.tasks.Stat(taskFile(tid, "stat"))
		if err != nil || stat.State != 'S' {
			return nil
		}
		if clock = t.clocks.of(stat.Processor); !clock.showsSlept(sched.LastRan) {
			return nil
		}
	}
	thread := t.threadOf(tid, sched)
	if thread.InnerTID == 0 {
		return nil
	}
	thread.Stack, thread.Asleep = stack, clock.since(sched.LastRan)
	t.place(thread, 'S', call.Number, registersIn(call))
	return thread
}
