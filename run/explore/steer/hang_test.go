package steer

import (
	"os/exec"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

// starvedProcess returns a process that has waited for a processor for some time.
func starvedProcess(t *testing.T, least time.Duration) (pid int) {
	t.Helper()
	var allowed, one unix.CPUSet
	if err := unix.SchedGetaffinity(0, &allowed); err != nil {
		t.Fatal(err)
	}
	for cpu := 0; one.Count() == 0; cpu++ {
		if allowed.IsSet(cpu) {
			one.Set(cpu)
		}
	}
	for range 2 {
		spinner := exec.CommandContext(t.Context(), "sh", "-c", "while :; do :; done")
		if err := spinner.Start(); err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = spinner.Wait() })
		pid = spinner.Process.Pid
		if err := unix.SchedSetaffinity(pid, &one); err != nil {
			t.Fatal(err)
		}
	}
	for giveUp := time.Now().Add(time.Minute); starvedFor(pid) < least; time.Sleep(time.Millisecond) {
		if time.Now().After(giveUp) {
			t.Fatal("no wait for the processor is seen")
		}
	}
	return pid
}

func TestAStarvedRunIsNotEndless(t *testing.T) {
	const usual, beyond = time.Second, 20 * time.Millisecond
	now := time.Now()
	for _, tasks := range [][]*Task{nil, {{PID: starvedProcess(t, 2*beyond)}}} {
		run := &liveRun{Run: &Run{Tasks: tasks}, Options: Options{Usual: Length{Real: usual}}, steeredSince: now.Add(-2*slack*usual - beyond)}
		run.giveUp = now.Add(-beyond)
		if got := run.isEndless(now); got != (tasks == nil) {
			t.Errorf("with %d starved threads, endless is %v", len(tasks), got)
		}
	}
}
