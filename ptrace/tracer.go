package ptrace

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"os"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"lockspy/internal/procfs"
	"lockspy/snapshot"
)

// This file is the tracer: a child process that stops threads and does nothing else.
// Whatever goes wrong, it ends, and the kernel then lets go of the thread it held.

const (
	tracerName = "lockspy-tracer"
	// The descriptors that it inherits: the target's task directory and its memory.
	tracerTasks, tracerMem = procfs.Dir(3), 4
	// holdLimit is when the kernel kills a tracer that is stopped or blocked over one thread.
	holdLimit = 500 * time.Millisecond
	// runningStackCopy is how much of a computing thread's stack is copied while it is held.
	runningStackCopy = 64 << 10
)

// request asks for one thread, provided that it is still as it was seen.
type request struct {
	TID       int64
	Computing bool
	Switches  uint64 // of a computing thread, only the times it slept
}

// reply is followed by StackSize bytes.
type reply struct {
	Stopped   bool
	Registers [34 * 8]byte
	StackSize uint32
}

// Initialisers run on the main thread, and ptrace needs all its calls made from one.
// Being here also makes any program that imports this package, a test too, its own tracer.
func init() {
	if os.Args[0] == tracerName {
		if trace() != nil {
			os.Exit(2)
		}
		os.Exit(0)
	}
}

func trace() error {
	setTimeSlice(hurrying)
	watchdog, err := newWatchdog()
	if err != nil {
		return err
	}
	requests := bufio.NewReader(os.Stdin)
	stack := make([]byte, runningStackCopy)
	for {
		// It stays armed between threads too, or lockspy would wait for a tracer that was stopped there.
		if err := watchdog.restart(holdLimit); err != nil {
			return err
		}
		var r request
		if binary.Read(requests, binary.NativeEndian, &r) != nil {
			return nil
		}
		var answer reply
		if r.stillHolds() {
			if err := visit(r, &answer, stack); err != nil {
				return err
			}
		}
		// The thread is free again by now, so a parent that does not read harms nobody.
		var out bytes.Buffer
		_ = binary.Write(&out, binary.NativeEndian, &answer)
		out.Write(stack[:answer.StackSize])
		if _, err := os.Stdout.Write(out.Bytes()); err != nil {
			return err
		}
	}
}

func (r request) stillHolds() bool {
	status, err := tracerTasks.Status(taskFile(int(r.TID), "status"))
	if r.Computing {
		return err == nil && status.State == 'R' && status.Sleeps == r.Switches
	}
	return err == nil && (status.State == 'S' || status.State == 'T') && status.Switches == r.Switches
}

// visit stops a thread, copies what is wanted and lets it go. After an error the thread may
// still be attached, and only the tracer's exit is sure to free it.
func visit(r request, answer *reply, stack []byte) error {
	tid := int(r.TID)
	// Not PTRACE_ATTACH: its SIGSTOP would outlive a tracer that is killed.
	if unix.PtraceSeize(tid) != nil {
		return nil // gone, traced by someone else, or not allowed
	}
	if err := unix.Faccessat(int(tracerTasks), taskFile(tid, ""), unix.F_OK, 0); err != nil {
		return err // the TID now names a thread of another process
	}
	if err := unix.PtraceInterrupt(tid); err != nil {
		return err
	}
	signal, err := awaitStop(tid)
	if err != nil {
		return err
	}
	arch := snapshot.Native()
	set := answer.Registers[:arch.RegSetSize]
	if err := transferRegisters(unix.PTRACE_GETREGSET, tid, set); err != nil {
		return err
	}
	if arch == snapshot.AMD64 && repairInterruptedCall(set) {
		if err := transferRegisters(unix.PTRACE_SETREGSET, tid, set); err != nil {
			return err
		}
	}
	if r.Computing {
		regs := arch.Registers(set)
		sp, _ := regs.Get(arch.SP)
		n, _ := unix.Pread(tracerMem, stack, int64(sp))
		answer.StackSize = uint32(max(n, 0))
	}
	answer.Stopped = true
	return detach(tid, signal)
}

// awaitStop waits for a seized thread to stop. If it stopped to take a signal, that is
// returned, to be handed back. WNOWAIT leaves the signal with the thread should we die.
func awaitStop(tid int) (signal int, err error) {
	const trapped = 4 // CLD_TRAPPED
	var info struct {
		_      [2]int32
		code   int32
		_      [3]int32
		status int32
		_      [100]byte
	}
	for err = unix.EINTR; errors.Is(err, unix.EINTR); {
		err = unix.Waitid(unix.P_PID, tid, (*unix.Siginfo)(unsafe.Pointer(&info)), unix.WSTOPPED|unix.WEXITED|unix.WALL|unix.WNOWAIT, nil)
	}
	switch {
	case err != nil:
		return 0, err
	case info.code != trapped:
		return 0, unix.ESRCH // it exited, and an exec or its parent waits for us to let go
	case info.status>>8 == unix.PTRACE_EVENT_STOP:
		return 0, nil
	default:
		return int(info.status), nil
	}
}

// repairInterruptedCall handles a thread that entered a call just before the stop, which
// made it fail with EINTR. ERESTARTNOHAND has the kernel make the call again, unless a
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

// detach hands back a signal, which unix.PtraceDetach cannot.
func detach(tid, signal int) error {
	if _, _, errno := unix.Syscall6(unix.SYS_PTRACE, unix.PTRACE_DETACH, uintptr(tid), 0, uintptr(signal), 0, 0); errno != 0 {
		return errno
	}
	return nil
}
