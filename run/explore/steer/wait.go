package steer

import (
	"errors"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"lockspy/run/explore"
)

// To wake a sleeper costs several times as much as a step. So both sides poll for a while, and yield in between in
// case they share a processor. On a busy machine a yield gives away a whole time slice, and then they sleep at once.

// beginPolling is called when a thread has been let go. It returns the time, or zero if there is to be no polling.
func (t *liveRun) beginPolling() time.Time {
	const longest, mostDebt, fewThreads, manyYields, fewYields = 500 * time.Microsecond, 50 * time.Millisecond, 6, 100, 3
	now := time.Now()
	switch {
	case len(t.Live()) == 0 && (t.server == 0 || len(t.Threads) > 0): // no request is near
		return time.Time{}
	case t.pollingDebt.Sub(now) > mostDebt:
		t.board.SetYields(0)
		return time.Time{}
	case len(t.Live()) > fewThreads: // they would stand in each other's way
		t.board.SetYields(fewYields)
	default:
		t.board.SetYields(manyYields)
	}
	t.pollUntil = now.Add(longest)
	return now
}

// endPolling keeps the slow steps to a sixth of the time.
func (t *liveRun) endPolling(began time.Time) {
	const slow, longest, factor = time.Millisecond, 500 * time.Millisecond, 6
	if took := time.Since(began); !began.IsZero() && took > slow {
		if t.pollingDebt.Before(began) {
			t.pollingDebt = began
		}
		t.pollingDebt = t.pollingDebt.Add(factor * min(took, longest))
	}
}

// wait returns when a thread has asked, when the command has ended, or after a time.
func (t *liveRun) wait(longest time.Duration) {
	began := time.Now()
	for now := began; now.Before(t.pollUntil); now = time.Now() {
		if t.board.HasRung() || now.Sub(began) >= longest || t.isEnding() && t.pollExit() {
			return
		}
		_, _, _ = unix.RawSyscall(unix.SYS_SCHED_YIELD, 0, 0, 0)
	}
	if t.waited == nil {
		t.waited = make(chan struct{})
		go t.awaitExit()
	}
	t.board.Listen(max(longest-time.Since(began), 0))
}

// isEnding reports whether the command's end is expected.
func (t *liveRun) isEnding() bool {
	return len(t.Live()) == 0 || len(t.Steps) > 0 && t.Steps[len(t.Steps)-1].Op == explore.Exit
}

// pollExit and awaitExit leave the command a zombie, so that its group's ID stays its own.
func (t *liveRun) pollExit() bool {
	var info unix.Siginfo
	_, _, _ = unix.RawSyscall6(unix.SYS_WAITID, unix.P_PID, uintptr(t.PID), uintptr(unsafe.Pointer(&info)), unix.WEXITED|unix.WNOWAIT|unix.WNOHANG, 0, 0)
	if info.Signo != 0 {
		t.exited.Store(true)
	}
	return info.Signo != 0
}

func (t *liveRun) awaitExit() {
	for errors.Is(unix.Waitid(unix.P_PID, t.PID, new(unix.Siginfo), unix.WEXITED|unix.WNOWAIT, nil), unix.EINTR) {
	}
	t.exited.Store(true)
	if !t.Keep { // the stage may be gone by now
		t.board.Ring()
	}
	close(t.waited)
}
