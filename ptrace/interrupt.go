package ptrace

import (
	"bytes"
	"unsafe"

	"golang.org/x/sys/unix"
)

// callText is what a thread's syscall file holds, padded with zeros.
type callText [256]byte

//go:nosplit
//go:norace
func (c *callText) read(file int) {
	_, _, _ = unix.RawSyscall6(unix.SYS_PREAD64, uintptr(file), uintptr(unsafe.Pointer(c)), uintptr(len(c)), 0, 0, 0)
}

func (c *callText) isAsleep() bool { return c[0] != 0 && !bytes.HasPrefix(c[:], []byte("running")) }

// interruptIfStill interrupts a seized thread if its syscall file is as it was. To lose the processor between the check
// and the stop would give the thread time to wake, so both are made at real-time priority, where that is allowed.
//
// Meanwhile nothing may enter Go's runtime: it can spin until another of its threads is done, which a real-time
// thread would never let run. So the calls are raw, and nosplit keeps preemption away.
//
//go:nosplit
//go:norace
func interruptIfStill(tid, file int, was *callText) (interrupted bool) {
	var now callText
	policy, _, errno := unix.RawSyscall(unix.SYS_SCHED_GETSCHEDULER, 0, 0, 0)
	ordinary := errno == 0 && policy != unix.SCHED_FIFO && policy != unix.SCHED_RR
	if ordinary {
		setPolicy(unix.SCHED_FIFO, 1)
	}
	if now.read(file); now == *was {
		_, _, errno = unix.RawSyscall6(unix.SYS_PTRACE, unix.PTRACE_INTERRUPT, uintptr(tid), 0, 0, 0, 0)
		interrupted = errno == 0
	}
	if ordinary {
		setPolicy(policy, 0)
	}
	return interrupted
}

//go:nosplit
//go:norace
func setPolicy(policy uintptr, priority int32) {
	_, _, _ = unix.RawSyscall(unix.SYS_SCHED_SETSCHEDULER, 0, policy, uintptr(unsafe.Pointer(&priority)))
}
