package ptrace

import (
	"context"

	"lockspy/internal/parallel"
	"lockspy/snapshot"
)

// Recheck implements snapshot.Host.
func (h *Host) Recheck(p *snapshot.Process, threads ...*snapshot.Thread) []*snapshot.Thread {
	now := make([]*snapshot.Thread, len(threads))
	t := h.use(p)
	if t == nil {
		return now
	}
	defer t.done()
	still := t.stillSleepers(p, threads)
	parallel.For(len(threads), 16, func(i int) {
		switch thread := threads[i]; {
		case t.lacksSyscallFile:
			now[i] = t.recheckByStop(thread)
		case still[thread.TID] || t.unmoved(thread):
			now[i] = thread
		default:
			now[i] = t.readThread(thread.TID, true)
		}
	})
	return now
}

// unmoved reports whether a thread has been off the processor ever since it was read.
// Had it run, it would be running still or have been switched out. The syscall file
// comes first because it waits for a switch in progress, which the state does not show.
func (t *target) unmoved(thread *snapshot.Thread) bool {
	if thread.State == snapshot.Running {
		return false
	}
	if call, err := t.tasks.Syscall(taskFile(thread.TID, "syscall")); err != nil || call.Running {
		return false
	}
	status, err := t.tasks.Status(taskFile(thread.TID, "status"))
	return err == nil && stateOf(status.State) == thread.State && !status.Exited() &&
		status.Switches == thread.Switches+thread.OwnSwitches
}

// Census implements snapshot.Host.
func (h *Host) Census(p *snapshot.Process) (newcomers []*snapshot.Thread, count int) {
	t := h.use(p)
	if t == nil {
		return nil, 0
	}
	defer t.done()
	// A listing can pass over a thread when others exit, so it is checked against the kernel's count.
	for range 2 * listings {
		tids, _ := t.tasks.Numbers(".")
		leader, err := t.tasks.Status(taskFile(t.pid, "status"))
		if err != nil || leader.Threads != len(tids) {
			continue
		}
		if count = leader.Threads; leader.Exited() {
			count--
		}
		newcomers, _ = t.readThreads(context.Background(), unlisted(p, tids), snapshot.KeepStacks(p))
		break
	}
	return newcomers, count
}
