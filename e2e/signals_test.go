package e2e

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"lockspy/internal/testkit/fixture"
	"lockspy/internal/testkit/reporttest"
	"lockspy/model"
	"lockspy/ptrace/taskiter"
)

// startAlarms starts a scene of testdata/peers/alarms.c.
func startAlarms(t *testing.T, scene string) island {
	fixture.NeedRoot(t)
	argv := []string{"unshare", "--ipc", "env", "--chdir", t.TempDir(), fixture.Build(t, "peers/alarms.c")}
	return newIsland(t, fixture.Lockspy(t), append(argv, strings.Fields(scene)...)...)
}

func hasCycleSuspect(r *model.Report) bool {
	return slices.ContainsFunc(r.Suspects, func(s model.Suspect) bool { return s.IsCycle() })
}

func TestACycleThatAnAlarmMayBreakIsInTheHeadline(t *testing.T) {
	const alarm, bystander = "a cycle of 2 threads that only an alarm could break", "a cycle that only an idle bystander could break"
	for scene, want := range map[string]struct {
		headline string
		stalls   bool
	}{
		"flocks":                 {alarm, true},
		"full_buffer":            {alarm, true},
		"semaphores":             {alarm, true},
		"readers":                {alarm, false}, // the alarm may be for a heartbeat
		"flocks event_loop":      {bystander, true},
		"full_buffer event_loop": {bystander, true},
		"semaphores event_loop":  {bystander, true},
		"hung_holder":            {"which seems hung", true},
	} {
		t.Run(scene, func(t *testing.T) {
			t.Parallel()
			i := startAlarms(t, scene+" handler armed")
			i.Settle()
			var r *model.Report
			fixture.Until(t, "the wait is old", func() bool {
				r = i.snapshot(t, "2")
				return !slices.ContainsFunc(r.Threads, func(a model.Actor) bool { return a.Age() < model.AgeOf(300*time.Millisecond) })
			})
			if text := oneLine(r); len(r.Findings) > 0 || !strings.Contains(reporttest.Headline(r), want.headline) || strings.Contains(text, "timeout") {
				t.Error(text)
			}
			if r = i.snapshot(t, "--stalled-after", "250ms", "2"); r.IsHung() != want.stalls || want.stalls && hasCycleSuspect(r) {
				t.Error(oneLine(r))
			}
		})
	}
}

func TestTheKernelTellsWhetherAnAlarmIsSet(t *testing.T) {
	fixture.NeedRoot(t)
	if _, err := taskiter.HasAlarm(os.Getpid()); err != nil {
		fixture.Unavailable(t, "no task iterator: "+err.Error())
	}
	for _, c := range []struct {
		scene         string
		hung, withBPF bool
	}{
		{"flocks handler", true, true}, {"readers handler", true, true}, {"full_buffer handler", true, true}, {"hung_holder handler", true, true},
		{"flocks handler", false, false}, {"flocks handler armed", false, true}, {"flocks handler armed blocked", true, false},
		{"readers armed", false, true}, {"readers armed blocked", true, true},
	} {
		t.Run(c.scene, func(t *testing.T) {
			t.Parallel()
			i := startAlarms(t, c.scene)
			i.Settle()
			text := i.look(t, "2", c.hung, "env", map[bool]string{true: "LOCKSPY_NO_BPF=", false: "LOCKSPY_NO_BPF=1"}[c.withBPF])
			if !c.hung && !strings.Contains(text, "a cycle of 2 threads") {
				t.Error(text)
			}
		})
	}
}

func TestAHandlerForAlarmsMakesNoSuspect(t *testing.T) {
	for _, scene := range []string{"readers timeout", "slow_holder", "taking_turns"} {
		t.Run(scene, func(t *testing.T) {
			i := startAlarms(t, scene+" handler")
			if scene != "taking_turns" {
				i.Settle()
			}
			for range 10 {
				if r := i.snapshot(t, "2"); len(r.Findings) > 0 || strings.Contains(reporttest.Headline(r), "alarm") || strings.Contains(reporttest.Headline(r), "hung") {
					t.Fatal(oneLine(r))
				}
			}
		})
	}
}

// A shell catches SIGALRM once it has a trap for its exit.
func TestAShellWithATrapHidesNoCycle(t *testing.T) {
	fixture.NeedRoot(t)
	fixture.Need(t, "bash", "flock")
	for command, isCycle := range map[string]bool{`flock "$0" true`: true, `flock -w 3600 "$0" true`: true, `flock "$0.other" sleep 3600`: false} {
		lock := filepath.Join(t.TempDir(), "lock")
		if err := os.WriteFile(lock, nil, 0o600); err != nil {
			t.Fatal(err)
		}
		i := newIsland(t, fixture.Lockspy(t), "bash", "-c", `trap : EXIT; exec 8<"$0"; flock 8; echo ready; `+command+"; :", lock)
		fixture.Until(t, "the shell's child is blocked", func() bool {
			r := i.snapshot(t, "--tree", "2")
			return slices.ContainsFunc(r.Threads, func(a model.Actor) bool { return a.Sleeps() || a.Wait != nil && a.Wait.Mode == model.Writing })
		})
		i.Settle()
		for _, args := range [][]string{{"snapshot", "2"}, {"scan"}} {
			r := fixture.Exec(t, i.enter(slices.Concat([]string{i.lockspy}, args, []string{"--format", "json", "--timeout", "1m"})...)...).Report(t)
			if isShown := len(r.Findings) > 0 || hasCycleSuspect(r); isShown != isCycle || strings.Contains(command, "-w") && len(r.Findings) > 0 {
				t.Errorf("%s, %v: %s", command, args, oneLine(r))
			}
		}
	}
}
