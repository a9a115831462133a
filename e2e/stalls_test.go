package e2e

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"lockspy/internal/testkit/fixture"
	"lockspy/internal/testkit/reporttest"
	"lockspy/model"
)

// withoutAges takes the ages out of a text report, as they differ from run to run.
func withoutAges(text string) string {
	return regexp.MustCompile(`( for)?( up to)? [0-9.]+ (s|min)\b| \([0-9.]+ s\)`).ReplaceAllString(text, "")
}

func oneLine(r *model.Report) string {
	return withoutAges(strings.Join(strings.Fields(reporttest.Text(r, false)), " "))
}

func TestStalledHolders(t *testing.T) {
	fixture.NeedRoot(t)
	stalls := fixture.Build(t, "locks/stalls.c")
	for scenario, root := range map[string]string{
		"holder_spins": "rebuild_index", "holder_retries": "sleeps or retries", "holder_awaits_reply": "TCP 127.0.0.1:",
		"holder_polls": "in poll on TCP 127.0.0.1:", "holder_forgot": "forgot to unlock", "holder_awaits_child": "is stopped",
	} {
		t.Run(scenario, func(t *testing.T) {
			t.Parallel()
			i := newIsland(t, fixture.Lockspy(t), stalls, scenario)
			var r *model.Report
			defer func() {
				if t.Failed() {
					t.Log(oneLine(r))
				}
			}()
			fixture.Until(t, "it has stalled, and the root is named", func() bool {
				r = i.snapshot(t, "--stalled-after", "300ms", "2")
				return r.Verdict == model.Stalled && strings.Contains(oneLine(r), root)
			})
			if blocked := threadNames(r, r.Findings[0].Blocked); len(r.Findings) != 1 || !slices.Equal(blocked[max(len(blocked)-2, 0):], []string{"waiter", "waiter"}) {
				t.Errorf("findings: %+v", r.Findings)
			}
			for _, args := range [][]string{{"2"}, {"--stalled-after", "1h", "2"}} {
				if r = i.snapshot(t, args...); r.Verdict != model.Contended {
					t.Errorf("%v: %s, want contended", args, r.Verdict)
				}
			}
		})
	}
}

func TestALoneWaiterWithAnEmptyCriticalSectionStalls(t *testing.T) {
	fixture.NeedRoot(t)
	i := newIsland(t, fixture.Lockspy(t), fixture.Build(t, "locks/stalls.c"), "parked_behind_reply")
	fixture.Until(t, "it has stalled", func() bool {
		r := i.snapshot(t, "--stalled-after", "300ms", "2")
		return r.Verdict == model.Stalled && slices.Equal(threadNames(r, r.Findings[0].Blocked), []string{"waiter"})
	})
	if r := i.snapshot(t, "2"); r.Verdict != model.Contended {
		t.Errorf("%s without a limit, want contended", r.Verdict)
	}
}

func TestALiveParentWaitsForItsChild(t *testing.T) {
	fixture.NeedRoot(t)
	stalls := fixture.Build(t, "locks/stalls.c")
	for scenario, want := range map[string]model.Verdict{
		"awaits_hung_child": model.Deadlock, "reads_hung_child": model.Deadlock, "awaits_by_pidfd": model.Deadlock, "awaits_idle_child": model.Clear,
	} {
		t.Run(scenario, func(t *testing.T) {
			t.Parallel()
			i := newIsland(t, fixture.Lockspy(t), stalls, scenario)
			var r *model.Report
			fixture.Until(t, "the child is in the report, with the verdict", func() bool {
				r = i.snapshot(t, "2")
				return len(r.Processes) == 2 && r.Verdict == want
			})
			for _, f := range r.Findings {
				if f.Certainty != model.Likely || !slices.Equal(threadNames(r, f.Blocked), []string{"main"}) {
					t.Error(oneLine(r))
				}
			}
		})
	}
}

func TestBusyAndIdleProgramsNeverStall(t *testing.T) {
	stalls := fixture.Build(t, "locks/stalls.c")
	for _, scenario := range []string{"convoy", "idle_pool", "parked_by_event_loop"} {
		t.Run(scenario, func(t *testing.T) {
			t.Parallel()
			p := fixture.Start(t, stalls, scenario)
			fixture.Until(t, "it is older than the limit", func() bool {
				r := fixture.Snapshot(t, "--stalled-after", "2s", p.Arg())
				if len(r.Findings) > 0 {
					t.Fatal(reporttest.Text(r, true))
				}
				return threadNamed(t, r, "main").Age() > model.AgeOf(3*time.Second)
			})
		})
	}
}

func TestAnAgeIsTheTimeSinceTheWaitBegan(t *testing.T) {
	stalls := fixture.Build(t, "locks/stalls.c")
	earliest := time.Now()
	p := fixture.Start(t, stalls, "holder_forgot")
	ageNow := func() time.Duration {
		r := fixture.Snapshot(t, p.Arg())
		return time.Duration(threadNamed(t, r, "waiter").Age())
	}
	fixture.Until(t, "it waits", func() bool { return ageNow() > 0 })
	latest := time.Now()
	fixture.Until(t, "it is old", func() bool {
		const slack = 200 * time.Millisecond
		least := time.Since(latest)
		age := ageNow()
		if most := time.Since(earliest); age < least*9/10-slack || age > most+slack {
			t.Fatalf("age %v, want %v to %v", age, least, most)
		}
		return least > time.Second
	})
}

func TestAClearReportLeadsWithSuspects(t *testing.T) {
	stalls := fixture.Build(t, "locks/stalls.c")
	for scenario, parts := range map[string][]string{
		"main_spins": {"rebuild_index", "8 x pool"}, "main_awaits_reply": {"to read from TCP 127.0.0.1:", "recv", "await_reply"},
	} {
		t.Run(scenario, func(t *testing.T) {
			p := fixture.Start(t, stalls, scenario)
			fixture.Until(t, "the main thread is the suspect", func() bool {
				r := fixture.Snapshot(t, p.Arg())
				text := oneLine(r)
				return r.Verdict == model.Clear && r.Suspects[0].Kind == model.MainThread &&
					!slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(text, part) })
			})
		})
	}
}

func TestEveryCommandThatLooksFindsAStall(t *testing.T) {
	fixture.NeedRoot(t)
	stalls, lockspy := fixture.Build(t, "locks/stalls.c"), fixture.Lockspy(t)
	limit := []string{"--stalled-after", "300ms"}
	t.Run("scan", func(t *testing.T) {
		i := newIsland(t, lockspy, stalls, "holder_forgot")
		fixture.Until(t, "scan finds it", func() bool {
			result := fixture.Exec(t, i.enter(slices.Concat([]string{lockspy, "scan"}, limit)...)...)
			return result.Status == 1 && strings.HasPrefix(result.Stdout, "STALLED")
		})
	})
	t.Run("watch", func(t *testing.T) {
		p, folder := fixture.Start(t, stalls, "holder_retries"), t.TempDir()
		metrics, hooked := filepath.Join(folder, "lockspy.prom"), filepath.Join(folder, "hooked")
		result := fixture.Exec(t, slices.Concat([]string{lockspy, "watch", "--once", "--proven", "--every", "100ms", "--grace", "0", "--dir", folder,
			"--metrics", metrics, "--exec", "echo $LOCKSPY_VERDICT > " + hooked}, limit, []string{p.Arg()})...)
		verdict, _ := os.ReadFile(hooked)
		gauges, _ := os.ReadFile(metrics)
		if result.Status != 1 || string(verdict) != "stalled\n" || !regexp.MustCompile(`(?m)^lockspy.*stalled.* 1$`).Match(gauges) {
			t.Errorf("status %d, hook %q, metrics:\n%s%s", result.Status, verdict, gauges, result.Stderr)
		}
	})
	t.Run("run", func(t *testing.T) {
		result := fixture.Exec(t, slices.Concat([]string{lockspy, "run", "--grace", "0"}, limit, []string{"--", stalls, "holder_forgot"})...)
		if result.Status != 1 || !strings.Contains(result.Stderr, "STALLED") {
			t.Errorf("status %d:\n%s", result.Status, result.Stderr)
		}
	})
}
