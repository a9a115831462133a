package spawn

import (
	"errors"
	"runtime"
	"testing"

	"golang.org/x/sys/unix"
)

func TestStartTellsWhyExecFailed(t *testing.T) {
	if _, err := Recover().Start("/no/such/program", []string{"program"}, nil); !errors.Is(err, unix.ENOENT) {
		t.Errorf("got %v", err)
	}
}

func TestChildHasTheInheritedTimeSlice(t *testing.T) {
	runtime.LockOSThread() // the thread ends with the test
	inherited := Recover()
	changed := *inherited.scheduling
	changed.Runtime = 20_000_000
	if err := unix.SchedSetAttr(0, &changed, 0); err != nil {
		t.Fatal(err)
	}
	pid, err := inherited.Start("/bin/sleep", []string{"sleep", "3600"}, nil)
	if err != nil {
		t.Fatal(err)
	}
	got, err := unix.SchedGetAttr(pid, 0)
	_ = unix.Kill(pid, unix.SIGKILL)
	_, _ = unix.Wait4(pid, nil, 0, nil)
	if err != nil || *got != *inherited.scheduling {
		t.Errorf("got %+v (%v), want %+v", got, err, inherited.scheduling)
	}
}
