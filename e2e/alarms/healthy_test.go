package alarms

import (
	"flag"
	"strings"
	"syscall"
	"testing"

	"lockspy/internal/fixture"
	"lockspy/report"
)

var looks = flag.Int("looks", 200, "how many looks to take at the busy programs, in all")

// ways are the flags that the looks take turns with.
var ways = [][]string{{"--tree"}, {"--tree", "--no-stop"}, {}}

func scenesOf(t *testing.T, source string) (binary string, scenes []string) {
	binary = fixture.Build(t, source)
	return binary, strings.Fields(fixture.Run(t, binary))
}

func lookAt(t *testing.T, p *fixture.Process, turn int) report.Verdict {
	t.Helper()
	return expectNoFinding(t, append([]string{p.Arg()}, ways[turn%len(ways)]...)...)
}

func expectNoFinding(t *testing.T, args ...string) report.Verdict {
	t.Helper()
	r := fixture.Snapshot(t, args...)
	if len(r.Findings) > 0 && !t.Failed() {
		var text strings.Builder
		_ = r.WriteText(&text, false)
		t.Errorf("false alarm with %v:\n%s", args, &text)
	}
	return r.Verdict
}

func TestIdleProgramsAreNotHung(t *testing.T) {
	binary, scenes := scenesOf(t, "alarms/idle.c")
	for _, scene := range scenes {
		t.Run(scene, func(t *testing.T) {
			p := fixture.Start(t, binary, scene)
			for turn := range ways {
				lookAt(t, p.Settle(), turn)
			}
		})
	}
}

func TestBusyProgramsAreNotHung(t *testing.T) {
	binary, scenes := scenesOf(t, "alarms/busy.c")
	verdicts := map[report.Verdict]int{}
	for _, scene := range scenes {
		t.Run(scene, func(t *testing.T) {
			p := fixture.Start(t, binary, scene)
			for turn := range (*looks + len(scenes) - 1) / len(scenes) {
				verdicts[lookAt(t, p, turn)]++
			}
		})
	}
	t.Logf("%d programs: %v", len(scenes), verdicts)
}

// gcore stops threads one by one, so its core can show waits that were never there at the same time.
func TestCoresOfBusyProgramsAreNotHung(t *testing.T) {
	binary, scenes := scenesOf(t, "alarms/busy.c")
	for _, scene := range scenes {
		t.Run(scene, func(t *testing.T) {
			for range 1 + *looks/1000 {
				t.Run("", func(t *testing.T) {
					p := fixture.Start(t, binary, scene)
					expectNoFinding(t, fixture.Gcore(t, p.PID))
					expectNoFinding(t, fixture.KernelCore(t, p.PID))
				})
			}
		})
	}
}

func TestStoppedBusyProgramsAreNotHung(t *testing.T) {
	binary, scenes := scenesOf(t, "alarms/busy.c")
	for _, scene := range scenes {
		t.Run(scene, func(t *testing.T) {
			p := fixture.Start(t, binary, scene)
			for turn := range 1 + *looks/200 {
				_ = syscall.Kill(-p.PID, syscall.SIGSTOP)
				lookAt(t, p, turn)
				_ = syscall.Kill(-p.PID, syscall.SIGCONT)
			}
		})
	}
}
