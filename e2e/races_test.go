//go:build amd64

package e2e

import (
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"lockspy/internal/testkit/fixture"
	"lockspy/internal/testkit/reporttest"
	"lockspy/model"
	"lockspy/report"
)

// racer runs lockspy with a cache of its own, which its subtests share.
type racer struct{ environment []string }

func newRacer(t *testing.T, environment ...string) racer {
	t.Helper()
	t.Parallel()
	return racer{append([]string{"env", "XDG_CACHE_HOME=" + t.TempDir()}, environment...)}
}

func (r racer) healthy() racer { return racer{append(slices.Clone(r.environment), "HEALTHY=1")} }

func (r racer) lockspy(t *testing.T, args ...string) fixture.Result {
	t.Helper()
	return fixture.Exec(t, slices.Concat(r.environment, []string{fixture.Lockspy(t)}, args)...)
}

// expect runs a command that prints nothing and exits 0.
func (r racer) expect(t *testing.T, races int, args ...string) *model.Report {
	t.Helper()
	result := r.lockspy(t, slices.Concat(strings.Fields(runFlags), []string{"--races"}, args)...)
	found := result.Report(t)
	if len(found.Findings) != races || result.Status != min(races, 1) || races > 0 && found.Verdict != model.Race || len(result.Stderr) > 0 {
		t.Fatalf("exit status %d, want %d races:\n%s%s", result.Status, races, reporttest.Text(found, false), result.Stderr)
	}
	return found
}

// What the report of each scenario must say, apart from its spacing.
var (
	cRaces = map[string][]string{
		"global":         {"race on total", "first (", "writes it, holding no lock add", "then second (", "reads it, holding no lock peek"},
		"heap":           {"byte 8 of a heap block of 20", "put", "get", "allocated at make_block"},
		"stack":          {"on the stack of main"},
		"tls":            {"a thread-local of main"},
		"freed":          {"frees it", "get"},
		"library":        {"race on text", "fill", "measure"},
		"sweep":          {"race on text", "fill", "copy_inline"},
		"neighbours":     {"race on bytes[1]"},
		"wrong_lock":     {"holding left add_under", "holding right add_under", "different locks"},
		"busy_lock":      {"holding no lock add", "holding guard read_often", "Take guard"},
		"read_lock":      {"holding table", "for writing"},
		"by_pipe":        {"produce", "consume"},
		"by_stdio":       {"produce", "consume"},
		"by_semaphore":   {"produce", "consume"},
		"by_atomic":      {"produce", "consume"},
		"by_member":      {"produce", "consume"},
		"by_macro":       {"produce", "consume"},
		"crowded_flags":  {"race on results[0]"},
		"spinlock":       {"race on total"},
		"barrier":        {"produce", "consume"},
		"descriptor":     {"race on descriptor", "uses it", "closes it"},
		"handler":        {"peek", "add"},
		"forked":         {"race on total"},
		"replaced":       {"race on total"},
		"plugin":         {"race on calls", "count_call plugin.c"},
		"crowd":          {"race on total", "produce", "consume"},
		"generated":      {"add_twice", "generated while it ran was not checked"},
		"generated_lock": {"add", "peek", "unchecked code that might synchronise"},
	}
	cppRaces = map[string][]string{
		"container": {"list_price", "look_up"},
		"caught":    {"race on total", "recover"},
		"counted":   {"frees it", "read_and_drop"},
		"lock_free": {"a heap block of 16", "push", "sum"},
		"lazy":      {"race on total", "greet"},
		"destroyed": {"work", "~Service"},
		"future":    {"keep", "rely"},
	}
)

func TestRacesAndTheirLookAlikes(t *testing.T) {
	r := newRacer(t, "PLUGIN="+fixture.Build(t, "races/plugin.c", "-shared", "-fPIC", "-nostdlib"))
	some := func(names ...string) map[string][]string {
		part := map[string][]string{}
		for _, name := range names {
			part[name] = cRaces[name]
		}
		return part
	}
	for _, c := range []struct {
		build
		source    string
		scenarios map[string][]string
	}{
		{build{"C", "cc", nil}, "races/kinds.c", cRaces},
		{build{"C unoptimised, fixed", "cc", []string{"-O0", "-no-pie"}}, "races/kinds.c", some("global", "stack", "tls", "by_atomic", "spinlock")},
		{build{"clang", "clang-14", []string{"-std=gnu2x"}}, "races/kinds.c", some("global", "heap", "by_atomic", "by_member", "spinlock")},
		{build{"musl", "musl-gcc", nil}, "races/kinds.c", some("heap", "library", "wrong_lock", "by_semaphore", "handler", "forked")},
		{build{"C++", "c++", []string{"-std=c++17"}}, "races/kinds.cc", cppRaces},
	} {
		t.Run(c.name, func(t *testing.T) {
			program := fixture.BuildWith(t, c.compiler, c.source, c.flags...)
			for scenario, wanted := range c.scenarios {
				t.Run(scenario, func(t *testing.T) {
					text := reporttest.Text(r.expect(t, 1, program, scenario), true)
					for _, part := range wanted {
						if !strings.Contains(strings.Join(strings.Fields(text), " "), part) {
							t.Errorf("the report lacks %q:\n%s", part, text)
						}
					}
					r.healthy().expect(t, 0, program, scenario)
				})
			}
		})
	}
}

func TestRacesInRust(t *testing.T) {
	r, program := newRacer(t), filepath.Join(t.TempDir(), "channels")
	fixture.Run(t, "rustc", "--edition", "2021", "-O", "-g", "-o", program, fixture.Path("races/channels.rs"))
	if found := r.expect(t, 0, program); hasNote(found, model.ChecksPaused) {
		t.Error(reporttest.Text(found, true))
	}
	if name := r.expect(t, 1, program, "racy").Findings[0].Conflict.Variable; !strings.Contains(name, "TOTAL") {
		t.Errorf("the race is on %q", name)
	}
}

func TestRacesWithoutDebugInfo(t *testing.T) {
	r, program := newRacer(t), fixture.Build(t, "races/kinds.c", "-s")
	r.expect(t, 1, program, "library")
	r.expect(t, 1, program, "wrong_lock")
	for _, found := range []*model.Report{r.expect(t, 0, program, "heap"), r.healthy().expect(t, 0, program, "by_atomic")} {
		if !hasNote(found, model.UndecidedPairs) {
			t.Errorf("a pair of moves is not counted:\n%s", reporttest.Text(found, true))
		}
	}
}

func TestRacesChangeNothing(t *testing.T) {
	r, program := newRacer(t), fixture.Build(t, "races/unchanged.c")
	for scenario, ends := range map[string]bool{"fault": false, "storm": false, "cancelled": false, "coroutine": false, "children": false, "patched": true, "confined": true} {
		t.Run(scenario, func(t *testing.T) {
			if found := r.expect(t, 0, program, scenario); hasNote(found, model.ChecksEnded) != ends || hasNote(found, model.ChecksPaused) && !ends {
				t.Error(reporttest.Text(found, true))
			}
		})
	}
}

func TestSampledRaces(t *testing.T) {
	r, program := newRacer(t), fixture.Build(t, "races/busy.c")
	r.healthy().expect(t, 0, "--sample", program)
	if found := r.expect(t, 1, "--sample", program); found.Findings[0].Conflict.Variable != "moved" || !hasNote(found, model.RacesSampled) {
		t.Error(reporttest.Text(found, true))
	}
}

func TestRacesStillFindDeadlocks(t *testing.T) {
	r := newRacer(t)
	flags := append(strings.Fields(runFlags), "--races")
	expectInversion(t, expectPotential(t, r.lockspy(t, append(flags, fixture.Build(t, "run/shapes.c"), "inversion")...), 1, model.Likely))

	hang := r.lockspy(t, append(flags, fixture.Build(t, "races/hang.c"))...).Report(t)
	if text := reporttest.Text(hang, false); hang.Verdict != model.Deadlock || !hang.IsHung() || strings.Count(text, "cross ") < 4 {
		t.Error(text)
	}
}

func TestARaceInEveryForm(t *testing.T) {
	r, program, dir := newRacer(t), fixture.Build(t, "races/kinds.c"), t.TempDir()
	trace, saved := filepath.Join(dir, "trace"), filepath.Join(dir, "saved.json")
	live := r.expect(t, 1, "--trace", trace, program, "heap")
	if line := sourceLine(t, report.NewView(live).Stack(*live.Findings[0].Conflict.AllocatedAt).Site()); !strings.Contains(line, "// allocates") {
		t.Errorf("the block comes from %q", line)
	}

	r.lockspy(t, "run", "--races", "-f", "json", "-o", saved, program, "heap")
	for scenario, status := range map[string]int{"heap": 0, "heap_again": 0, "freed": 1, "global": 1} {
		if result := r.lockspy(t, "run", "--races", "--baseline", saved, program, scenario); result.Status != status {
			t.Errorf("%s exits %d against the baseline:\n%s", scenario, result.Status, result.Stderr)
		}
	}

	if err := os.Remove(program); err != nil {
		t.Fatal(err)
	}
	if again := fixture.Snapshot(t, trace); !reflect.DeepEqual(again.Findings, live.Findings) || !reflect.DeepEqual(again.Stacks, live.Stacks) {
		t.Errorf("the trace gives\n%s\nfor\n%s", reporttest.Text(again, true), reporttest.Text(live, true))
	}
	for format, wanted := range map[string]string{"dot": "writes it, holding no lock\\nput kinds.c", "sarif": `"ruleId": "race"`, "junit": `name="race: get uses heap, put uses heap"`} {
		if out := r.lockspy(t, "snapshot", "-f", format, saved).Stdout; !strings.Contains(out, wanted) {
			t.Errorf("%s lacks %q:\n%s", format, wanted, out)
		}
	}
}

func TestRacesRefuseAStaticProgram(t *testing.T) {
	result := newRacer(t).lockspy(t, "run", "--races", fixture.Build(t, "races/hang.c", "-static"))
	if result.Status != 2 || !strings.Contains(result.Stderr, "link it dynamically") {
		t.Errorf("exit status %d: %s", result.Status, result.Stderr)
	}
}

func TestRacesTrustNoSharedOrDamagedCache(t *testing.T) {
	home, spare, program := t.TempDir(), t.TempDir(), fixture.Build(t, "races/kinds.c")
	r, shared := newRacer(t, "XDG_CACHE_HOME="+home, "TMPDIR="+spare), filepath.Join(home, "lockspy", "races")
	fixture.Run(t, "mkdir", "-p", "-m", "777", shared)
	r.expect(t, 1, program, "global")
	if planted, _ := os.ReadDir(shared); len(planted) > 0 {
		t.Errorf("a folder that others can write was used: %v", planted)
	}
	copies, _ := filepath.Glob(filepath.Join(spare, "lockspy-races-*", "*"))
	fixture.Run(t, append([]string{"truncate", "--size", "5000"}, copies...)...)
	r.expect(t, 1, program, "global")
}
