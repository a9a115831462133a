package recorder_test

import (
	"fmt"
	"os"
	"os/exec"
	"testing"

	"lockspy/internal/testkit/fixture"
	"lockspy/ptrace"
	"lockspy/run/recorder"
	"lockspy/run/trace"
)

func TestNoHoldOutlastsTheRecording(t *testing.T) {
	r, err := recorder.New()
	if err != nil {
		t.Fatal(err)
	}
	cmd := exec.CommandContext(t.Context(), fixture.Build(t, "run/abandoned.c"))
	cmd.Env = r.Environment(os.Environ())
	in, _ := cmd.StdinPipe()
	out, _ := cmd.StdoutPipe()
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = cmd.Wait() })
	await := func(want string) {
		var state string
		if _, err := fmt.Fscanln(out, &state); state != want {
			t.Fatalf("it says %q, want %q: %v", state, want, err)
		}
	}
	var record uint64
	var number uint32
	held := func() int { return len(recorder.Held(ptrace.Memory(cmd.Process.Pid), record, number)) }

	await("held")
	r.Drain(func(e *trace.Event) {
		if e.Kind == trace.Start {
			record, number = e.Word(1), e.Thread
		}
	})
	if count := held(); count != 2 {
		t.Errorf("it holds %d locks, want 2", count)
	}
	r.Close()
	fmt.Fprintln(in)
	await("released")
	if count := held(); count != 0 {
		t.Errorf("it still seems to hold %d locks", count)
	}
}
