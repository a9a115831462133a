package ptrace

import (
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"lockspy/snapshot"
)

// stopIsHarmless reports whether a thread that is off the processor will carry on
// after a stop as if there had been none.
func (t *target) stopIsHarmless(thread *snapshot.Thread) bool {
	switch {
	case thread.State == snapshot.Stopped:
		return true
	case thread.State != snapshot.Sleeping: // in D state it would stop only later, when nobody is waiting for it
		return false
	case thread.Call != nil && thread.Call.Name == "futex" && lendsPriority(thread.Call.Args[1]):
		return false // the lock's holder would lose the priority that this waiter lends it
	default:
		return t.restarts(thread.Call)
	}
}

// restarts reports whether the kernel resumes a call unnoticed when something other than
// a signal handler interrupts it. Calls that are not listed fail with EINTR or return short.
func (t *target) restarts(call *snapshot.Call) bool {
	if call == nil {
		return false
	}
	switch call.Name {
	case "futex", "nanosleep", "clock_nanosleep", "restart_syscall", "poll", "ppoll", "select", "pselect6",
		"pause", "rt_sigsuspend", "wait4", "waitid", "flock":
		return true
	case "fcntl":
		return call.Args[1] == unix.F_SETLKW || call.Args[1] == unix.F_OFD_SETLKW
	case "read": // the descriptor decides: a socket may have a timeout, or part of the data
		file, _ := t.self.Link("fd/" + strconv.Itoa(int(int32(call.Args[0]))))
		return strings.HasPrefix(file, "pipe:") || file == "anon_inode:[eventfd]"
	default:
		return false
	}
}

func lendsPriority(op uint64) bool {
	const command, lockPI, waitRequeuePI, lockPI2 = 0x7f, 6, 11, 13
	return op&command == lockPI || op&command == waitRequeuePI || op&command == lockPI2
}

// receivesProcessSignals reports whether signals for the whole process are addressed to a
// thread: to the leader, or in the case of SIGCHLD to the child's parent. While such a thread is
// traced, the kernel no longer drops ignored signals, and one may interrupt another thread.
func (t *target) receivesProcessSignals(thread *snapshot.Thread) bool {
	children, _ := t.tasks.Text(taskFile(thread.TID, "children"))
	return thread.TID == t.pid || children != ""
}

// signalsDisturb reports whether such a signal could make a thread's call fail.
func (t *target) signalsDisturb(thread *snapshot.Thread) bool {
	if thread.State == snapshot.Running {
		return thread.TID != t.pid // it may be anywhere by now
	}
	return thread.State != snapshot.Stopped && !t.restarts(thread.Call)
}
