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
		return t.restarts(thread.Call) && !wakesByItself(thread)
	}
}

// wakesByItself reports whether a call that restarts has a time limit. At that
// limit the thread could wake into another call just as the stop lands.
func wakesByItself(thread *snapshot.Thread) bool {
	switch args := thread.Call.Args; thread.Call.Name {
	case "nanosleep", "clock_nanosleep":
		return true
	case "restart_syscall": // of the calls without a limit, only poll goes by this name after a stop
		return !strings.Contains(thread.Wchan, "poll") || int32(args[2]) >= 0
	case "futex":
		return args[3] != 0
	case "poll":
		return int32(args[2]) >= 0
	case "ppoll":
		return args[2] != 0
	case "select", "pselect6":
		return args[4] != 0
	default:
		return false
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
	children, err := t.tasks.Text(taskFile(thread.TID, "children")) // some kernels are built without it
	return thread.TID == t.pid || children != "" || err != nil
}

// signalsDisturb reports whether such a signal could make a thread's call fail.
func (t *target) signalsDisturb(thread *snapshot.Thread) bool {
	if thread.State == snapshot.Running {
		return thread.TID != t.pid // it may be anywhere by now
	}
	return thread.State != snapshot.Stopped && !t.restarts(thread.Call)
}
