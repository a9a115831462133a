package ptrace

import (
	"time"

	"golang.org/x/sys/unix"

	"lockspy/internal/procfs"
)

// From Linux 6.12, a thread that wakes takes the processor from one that asked for a longer time slice.
// Unlike nice, that costs no share of a busy machine. Older kernels ignore the request.
const (
	givingWay = 20 * time.Millisecond  // during a look, so that the target does not wait for it
	hurrying  = 100 * time.Microsecond // in the tracer, for which a stopped thread waits
	usual     = time.Duration(0)
)

// setTimeSlice applies to every thread of this process, and to the threads and children that they start.
func setTimeSlice(slice time.Duration) {
	tids, _ := procfs.Root.Numbers("/proc/self/task")
	for _, tid := range tids {
		if attributes, err := unix.SchedGetAttr(tid, 0); err == nil && attributes.Policy == unix.SCHED_NORMAL {
			attributes.Runtime = uint64(slice)
			_ = unix.SchedSetAttr(tid, attributes, 0)
		}
	}
}
