package ptrace

import (
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// watchdog is a kernel timer that sends SIGKILL to this process. Unlike a timer of Go's
// runtime it fires even if the process is stopped, or blocked in PTRACE_SEIZE.
type watchdog int32

func newWatchdog() (watchdog, error) {
	event := struct { // struct sigevent; its zero notify field means SIGEV_SIGNAL
		_      uint64
		signal int32
		_      [52]byte
	}{signal: int32(unix.SIGKILL)}
	var w watchdog
	if _, _, errno := unix.Syscall(unix.SYS_TIMER_CREATE, unix.CLOCK_MONOTONIC, uintptr(unsafe.Pointer(&event)), uintptr(unsafe.Pointer(&w))); errno != 0 {
		return 0, errno
	}
	return w, nil
}

func (w watchdog) restart(after time.Duration) error {
	setting := unix.ItimerSpec{Value: unix.NsecToTimespec(int64(after))}
	if _, _, errno := unix.Syscall6(unix.SYS_TIMER_SETTIME, uintptr(w), 0, uintptr(unsafe.Pointer(&setting)), 0, 0, 0); errno != 0 {
		return errno
	}
	return nil
}
