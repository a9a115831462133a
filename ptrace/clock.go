package ptrace

import (
	"fmt"
	"math"
	"os"
	"runtime"
	"slices"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"lockspy/internal/procfs"
)

// visitLimit is how long a processor is waited for. A real-time thread may never give it up.
const visitLimit = 100 * time.Millisecond

// taskClocks tell the time by which the scheduler notes when a thread last ran. Each processor has its own,
// which leaves out the time that a hypervisor or interrupts took, so they drift apart. Only a thread
// that runs on a processor can read its clock. That is done once for each, when it is first needed.
type taskClocks struct {
	byProcessor sync.Map // of func() *taskClock
}

// taskClock is the clock of a processor, or a stand-in for that of any. It is nil if it could not be read.
type taskClock struct {
	origin time.Time     // when it stood at 0
	showed time.Duration // when it was read
	spread time.Duration // by how much the clocks that it stands for can be ahead of it
}

func (c *taskClocks) of(processor int) *taskClock {
	read, known := c.byProcessor.Load(processor)
	if !known {
		read, _ = c.byProcessor.LoadOrStore(processor, sync.OnceValue(func() *taskClock { return readClock(processor) }))
	}
	return read.(func() *taskClock)()
}

// all reads the clock of every processor, and returns a stand-in that is behind them all.
func (c *taskClocks) all() *taskClock {
	if online, _ := os.ReadFile("/sys/devices/system/cpu/online"); string(online) != fmt.Sprintf("0-%d\n", runtime.NumCPU()-1) {
		return nil
	}
	origins, least := make([]time.Time, runtime.NumCPU()), time.Duration(math.MaxInt64)
	for processor := range origins {
		clock := c.of(processor)
		if clock == nil {
			return nil
		}
		origins[processor], least = clock.origin, min(least, clock.showed)
	}
	latest := slices.MaxFunc(origins, time.Time.Compare)
	return &taskClock{latest, least, latest.Sub(slices.MinFunc(origins, time.Time.Compare))}
}

// since returns how long ago the clock showed a time, at least, or 0 if that is not known.
func (c *taskClock) since(then time.Duration) time.Duration {
	if c == nil || then == 0 {
		return 0
	}
	return max(time.Since(c.origin)-then, time.Nanosecond)
}

// showsSlept reports whether a thread that last ran then has not run since the clock
// was read, and whether the clock tells its age well enough. A thread's note is set when it gets a processor.
func (c *taskClock) showsSlept(then time.Duration) bool {
	return c != nil && then != 0 && then < c.showed && c.spread <= max(c.since(then)/10, 180*time.Millisecond)
}

// readClock moves the calling thread to a processor for a moment. It keeps off those
// that lockspy was not given, which may be set aside for the target.
func readClock(processor int) *taskClock {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	tid := unix.Gettid()
	var allowed, only unix.CPUSet
	if unix.SchedGetaffinity(tid, &allowed) != nil || !allowed.IsSet(processor) {
		return nil
	}
	goBack := func() { _ = unix.SchedSetaffinity(tid, &allowed) }
	defer goBack()
	rescue := time.AfterFunc(visitLimit, goBack)
	only.Set(processor)
	moveErr := unix.SchedSetaffinity(tid, &only)
	// Asking for the thread's processor time brings its note up to date.
	_ = unix.ClockGettime(unix.CLOCK_THREAD_CPUTIME_ID, &unix.Timespec{})
	own, err := procfs.Root.Sched(procfs.Path(tid, "sched"))
	if rescue.Stop() && moveErr == nil && err == nil && own.LastRan != 0 {
		return &taskClock{origin: time.Now().Add(-own.LastRan), showed: own.LastRan}
	}
	return nil
}
