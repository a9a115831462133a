package ptrace

import (
	"fmt"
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
	byProcessor sync.Map // of func() time.Time, which is when that clock stood at 0, or zero if unknown
}

func (c *taskClocks) origin(processor int) time.Time {
	read, known := c.byProcessor.Load(processor)
	if !known {
		read, _ = c.byProcessor.LoadOrStore(processor, sync.OnceValue(func() time.Time { return clockOrigin(processor) }))
	}
	return read.(func() time.Time)()
}

// anyClock stands for the clock of a processor that is not known: the one that is furthest behind.
type anyClock struct {
	origin time.Time
	spread time.Duration
}

// any reads the clock of every processor. It returns nil if one cannot be read.
func (c *taskClocks) any() *anyClock {
	if online, _ := os.ReadFile("/sys/devices/system/cpu/online"); string(online) != fmt.Sprintf("0-%d\n", runtime.NumCPU()-1) {
		return nil
	}
	origins := make([]time.Time, runtime.NumCPU())
	for processor := range origins {
		if origins[processor] = c.origin(processor); origins[processor].IsZero() {
			return nil
		}
	}
	latest := slices.MaxFunc(origins, time.Time.Compare)
	return &anyClock{latest, latest.Sub(slices.MinFunc(origins, time.Time.Compare))}
}

// since is taskClocks.since, if the processors' clocks are close enough for that.
func (c *anyClock) since(then time.Duration) (age time.Duration, ok bool) {
	if then == 0 {
		return 0, true
	}
	age = max(time.Since(c.origin)-then, time.Nanosecond)
	return age, c.spread <= max(age/10, 180*time.Millisecond)
}

// since returns how long ago a processor's clock showed a time, at least, or 0 if that is not known.
func (c *taskClocks) since(processor int, then time.Duration) time.Duration {
	if then == 0 {
		return 0
	}
	origin := c.origin(processor)
	if origin.IsZero() {
		return 0
	}
	return max(time.Since(origin)-then, time.Nanosecond)
}

// clockOrigin moves the calling thread to a processor for a moment. It keeps off those
// that lockspy was not given, which may be set aside for the target.
func clockOrigin(processor int) (origin time.Time) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	tid := unix.Gettid()
	var allowed, only unix.CPUSet
	if unix.SchedGetaffinity(tid, &allowed) != nil || !allowed.IsSet(processor) {
		return origin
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
		origin = time.Now().Add(-own.LastRan)
	}
	return origin
}
