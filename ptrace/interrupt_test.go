package ptrace

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"testing"

	"lockspy/internal/testkit/fixture"
)

// Anything more could wait for a thread of Go's runtime, which a real-time thread keeps off the processor.
func TestOnlyTheLastCheckAndTheStopAreRealTime(t *testing.T) {
	if pid, err := strconv.Atoi(os.Getenv("TARGET_PID")); err == nil {
		fixture.Until(t, "a thread is stopped", func() bool { return len(completeAll(t, Options{}, pid)) > 0 })
		return
	}
	needStops(t)
	canary, folder := fixture.Start(t, fixture.Build(t, "harm/canary.c")).Settle(), t.TempDir()
	fixture.Run(t, "strace", "-ff", "-o", folder+"/thread", "-e", "signal=none", "-e", "trace=!rt_sigreturn",
		"-E", "TARGET_PID="+canary.Arg(), os.Args[0], "-test.run", "^"+t.Name()+"$")

	stretch := regexp.MustCompile(`(?ms)^sched_setscheduler\(0, SCHED_FIFO.*?\n(.*?)^sched_setscheduler`)
	allowed := regexp.MustCompile(`^pread64\(.*\n(ptrace\(PTRACE_INTERRUPT.*\n)?$`)
	logs, _ := filepath.Glob(folder + "/*")
	var stretches [][]string
	for _, log := range logs {
		calls, _ := os.ReadFile(log)
		stretches = append(stretches, stretch.FindAllStringSubmatch(string(calls), -1)...)
	}
	if len(stretches) == 0 || slices.ContainsFunc(stretches, func(s []string) bool { return !allowed.MatchString(s[1]) }) {
		t.Errorf("at real-time priority: %q", stretches)
	}
}
