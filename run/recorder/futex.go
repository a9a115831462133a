package recorder

import (
	"sync/atomic"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

const futexWait, futexWake = 0, 1

func wake(word *atomic.Uint32) {
	_, _, _ = unix.RawSyscall(unix.SYS_FUTEX, uintptr(unsafe.Pointer(word)), futexWake, 1)
}

// sleepOn keeps its processor from Go's scheduler, which would otherwise wake to take it over some thousand times a second.
func sleepOn(word *atomic.Uint32, value uint32, longest time.Duration) {
	timeout := unix.NsecToTimespec(int64(longest))
	_, _, _ = unix.RawSyscall6(unix.SYS_FUTEX, uintptr(unsafe.Pointer(word)), futexWait, uintptr(value), uintptr(unsafe.Pointer(&timeout)), 0, 0)
}
