package ptrace

import (
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"lockspy/internal/testkit/fixture"
)

func TestABlockedCommandLineIsLeftBehindAndNotReadAgain(t *testing.T) {
	const hung = -1
	var tries atomic.Int32
	commands := NewCommands()
	commands.read = func(pid int) string {
		if pid == hung {
			tries.Add(1)
			<-t.Context().Done()
		}
		return readCommand(pid)
	}
	for range 3 {
		fixture.Until(t, "the other command line is read", func() bool {
			return commands.Of([]int{hung, os.Getpid()})[os.Getpid()] == strings.Join(os.Args, " ")
		})
	}
	if n := tries.Load(); n != 1 {
		t.Errorf("the blocked read was started %d times", n)
	}
}
