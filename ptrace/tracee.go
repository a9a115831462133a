package ptrace

import (
	"encoding/binary"
	"errors"
	"slices"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"lockspy/snapshot"
)

// tracee is a thread that the tracer has seized. Until it has been detached,
// only the tracer's exit is sure to free it.
type tracee struct {
	tid     int
	stopped bool
	signal  int // the one that it stopped to take, to be handed back
	reply   reply
	stack   []byte
}

// errNotSeized means that a thread is gone, is traced by someone else, or may not be traced.
var errNotSeized = errors.New("not seized")

// seize attaches to a thread, which runs on. PTRACE_ATTACH would send a SIGSTOP that outlives a tracer that is killed.
func seize(tid int) (*tracee, error) {
	if unix.PtraceSeize(tid) != nil {
		return nil, errNotSeized
	}
	// The TID may by now name a thread of another process.
	return &tracee{tid: tid}, unix.Faccessat(int(tracerTasks), taskFile(tid, ""), unix.F_OK, 0)
}

// poll notes whether an interrupted thread has stopped. It does not use a wait call: wait4 takes the
// thread's signal, which is then lost should we die, and waitid sees threads only from Linux 4.7.
func (e *tracee) poll() bool {
	var info unix.Siginfo
	if _, _, errno := unix.Syscall6(unix.SYS_PTRACE, unix.PTRACE_GETSIGINFO, uintptr(e.tid), 0, uintptr(unsafe.Pointer(&info)), 0, 0); errno != 0 {
		return false
	}
	if e.stopped = true; info.Code>>8 != unix.PTRACE_EVENT_STOP {
		e.signal = int(info.Signo)
	}
	return true
}

// exited reports whether the thread has ended. An exec or its parent then waits for the tracer to end too.
func (e *tracee) exited() bool {
	status, err := tracerTasks.Status(taskFile(e.tid, "status"))
	return err != nil || status.Exited()
}

// awaitStops waits for interrupted threads, until all have stopped or exited, or none has for a while.
// It reads the registers of each as it stops.
func awaitStops(tracees []*tracee, patience time.Duration, progress func()) {
	waiting, since := slices.Clone(tracees), time.Now()
	for pause := 10 * time.Microsecond; ; pause = min(2*pause, time.Millisecond) {
		left := waiting[:0]
		for _, e := range waiting {
			if e.poll() {
				e.readRegisters()
				progress()
				since = time.Now()
			} else if pause < time.Millisecond || !e.exited() {
				left = append(left, e)
			}
		}
		if waiting = left; len(waiting) == 0 || time.Since(since) > patience {
			return
		}
		nap(pause)
	}
}

// readRegisters fills in the reply, and repairs the call that the stop has broken, if it can.
func (e *tracee) readRegisters() {
	arch := snapshot.Native()
	set := e.reply.Registers[:arch.RegSetSize]
	if transferRegisters(unix.PTRACE_GETREGSET, e.tid, set) != nil {
		return
	}
	e.reply.Stopped = true
	if arch == snapshot.AMD64 && repairInterruptedCall(set) {
		_ = transferRegisters(unix.PTRACE_SETREGSET, e.tid, set) // it fails only if the thread was killed
	}
}

// detach lets a stopped thread go. It hands back a signal, which unix.PtraceDetach cannot.
func (e *tracee) detach() error {
	if !e.stopped {
		return unix.ESRCH // it may stop for a signal at any moment, which would be lost
	}
	if _, _, errno := unix.Syscall6(unix.SYS_PTRACE, unix.PTRACE_DETACH, uintptr(e.tid), 0, uintptr(e.signal), 0, 0); errno != 0 {
		return errno
	}
	return nil
}

// repairInterruptedCall handles a thread whose call the stop has
// made fail with EINTR. ERESTARTNOHAND has the kernel make the call again, unless a
// signal handler runs. It is safe only on x86-64, and only for calls that had no effect.
func repairInterruptedCall(set []byte) bool {
	const rax, restartNoHandler = 10, 514
	result := set[8*rax:]
	if -int64(binary.LittleEndian.Uint64(result)) != int64(unix.EINTR) {
		return false
	}
	switch snapshot.AMD64.CallName(int(binary.LittleEndian.Uint64(set[8*snapshot.AMD64OrigRax:]))) {
	case "epoll_wait", "epoll_pwait", "epoll_pwait2", "rt_sigtimedwait", "semop", "semtimedop",
		"read", "readv", "recvfrom", "recvmsg", "recvmmsg", "accept", "accept4", "connect",
		"write", "writev", "sendto", "sendmsg", "io_getevents", "io_uring_enter":
		binary.LittleEndian.PutUint64(result, ^uint64(restartNoHandler-1))
		return true
	default:
		return false
	}
}

func transferRegisters(request, tid int, set []byte) error {
	const prstatus = 1 // NT_PRSTATUS
	vector := unix.Iovec{Base: &set[0], Len: uint64(len(set))}
	if _, _, errno := unix.Syscall6(unix.SYS_PTRACE, uintptr(request), uintptr(tid), prstatus, uintptr(unsafe.Pointer(&vector)), 0, 0); errno != 0 {
		return errno
	}
	if vector.Len != uint64(len(set)) {
		return unix.EINVAL // it runs 32-bit code
	}
	return nil
}
