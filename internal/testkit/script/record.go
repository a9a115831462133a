package script

import (
	"os"
	"os/exec"
	"testing"
	"time"

	"lockspy/run/recorder"
	"lockspy/run/trace"
)

// Record runs a program under the recorder alone, and passes each event to visit. It returns what the program printed.
func Record(t testing.TB, visit func(*trace.Event), argv ...string) (output string, err error) {
	t.Helper()
	r, err := recorder.New()
	if err != nil {
		t.Fatal(err)
	}
	defer r.Close()
	cmd := exec.CommandContext(t.Context(), argv[0], argv[1:]...)
	cmd.Env = r.Environment(os.Environ())
	done := make(chan []byte)
	go func() {
		var out []byte
		out, err = cmd.CombinedOutput()
		done <- out
	}()
	for {
		select {
		case out := <-done:
			r.Drain(visit)
			if r.Incomplete() {
				t.Error("the recording is incomplete")
			}
			return string(out), err
		case <-time.After(time.Millisecond):
			r.Drain(visit)
		}
	}
}
