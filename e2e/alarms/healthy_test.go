package alarms

import (
	"flag"
	"strings"
	"syscall"
	"testing"

	"lockspy/internal/testkit/fixture"
	"lockspy/internal/testkit/reporttest"
	"lockspy/model"
)

var looks = flag.Int("looks", 200, "how many looks to take at the busy programs, in all")

type looker func(t testing.TB, args ...string) *model.Report

// The looks take turns: registers come from the task iterator, are missing, or come from stops.
var ways = []struct {
	look  looker
	flags []string
}{
	{fixture.Snapshot, []string{"--tree"}},
	{fixture.SnapshotWithoutBPF, []string{"--tree", "--no-stop"}},
	{fixture.SnapshotWithoutBPF, nil},
}

// eachScene runs a test on every scene of a source file, with every build.
func eachScene(t *testing.T, source string, test func(t *testing.T, argv []string, scenes int)) {
	for _, b := range builds {
		t.Run(b.name, func(t *testing.T) {
			binary := fixture.BuildWith(t, b.compiler, source, b.flags...)
			scenes := strings.Fields(fixture.Run(t, binary))
			for _, scene := range scenes {
				t.Run(scene, func(t *testing.T) { test(t, []string{binary, scene}, len(scenes)*len(builds)) })
			}
		})
	}
}

func lookAt(t *testing.T, p *fixture.Process, turn int) model.Verdict {
	t.Helper()
	way := ways[turn%len(ways)]
	return expectNoFinding(t, way.look, append([]string{p.Arg()}, way.flags...)...)
}

func expectNoFinding(t *testing.T, look looker, args ...string) model.Verdict {
	t.Helper()
	r := look(t, args...)
	if len(r.Findings) > 0 && !t.Failed() {
		text := reporttest.Text(r, false)
		t.Errorf("false alarm with %v:\n%s", args, text)
	}
	return r.Verdict
}

func TestIdleProgramsAreNotHung(t *testing.T) {
	eachScene(t, "alarms/idle.c", func(t *testing.T, argv []string, _ int) {
		p := fixture.Start(t, argv...)
		for turn := range ways {
			lookAt(t, p.Settle(), turn)
		}
	})
}

func TestBusyProgramsAreNotHung(t *testing.T) {
	verdicts := map[model.Verdict]int{}
	eachScene(t, "alarms/busy.c", func(t *testing.T, argv []string, scenes int) {
		p := fixture.Start(t, argv...)
		for turn := range (*looks + scenes - 1) / scenes {
			verdicts[lookAt(t, p, turn)]++
		}
	})
	t.Log("verdicts:", verdicts)
}

// SIGSTOP and gcore stop threads one by one, and so leave waits whose wake-up has already come.
func TestHaltedBusyProgramsAreNotHung(t *testing.T) {
	eachScene(t, "alarms/busy.c", func(t *testing.T, argv []string, _ int) {
		p := fixture.Start(t, argv...)
		for turn := range 1 + *looks/1000 {
			_ = syscall.Kill(-p.PID, syscall.SIGSTOP)
			lookAt(t, p, turn)
			_ = syscall.Kill(-p.PID, syscall.SIGCONT)
			if turn > 0 { // gdb is slow, and is left to long runs
				expectNoFinding(t, fixture.Snapshot, fixture.Gcore(t, p.PID))
			}
		}
		expectNoFinding(t, fixture.Snapshot, fixture.KernelCore(t, p.PID))
	})
}
