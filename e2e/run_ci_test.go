package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"lockspy/internal/list"
	"lockspy/internal/testkit/fixture"
	"lockspy/model"
)

func TestRunFailsOnlyOnWhatTheBaselineLacks(t *testing.T) {
	t.Parallel()
	lockspy := func(args ...string) fixture.Result {
		return fixture.Exec(t, append([]string{fixture.Lockspy(t)}, args...)...)
	}
	baseline, saved := filepath.Join(t.TempDir(), "baseline.json"), filepath.Join(t.TempDir(), "saved.json")
	lockspy("run", "-f", "json", "-o", baseline, fixture.Build(t, "run/shapes.c"), "inversion")
	rebuilt := fixture.Build(t, "run/shapes.c", "-O0", "-no-pie")
	const both = "$0 inversion; $0 ring"
	for _, c := range []struct {
		args   []string
		status int
		want   string
	}{
		{[]string{"run", "--baseline", baseline, rebuilt, "inversion"}, 0, "Known from the baseline: 1 of 1 finding."},
		{[]string{"run", "--baseline", baseline, "sh", "-c", "$0 inversion; exit 7", rebuilt}, 7, "1 of 1 finding."},
		{[]string{"run", "--baseline", baseline, "-f", "junit", "sh", "-c", both, rebuilt}, 1, `tests="2" failures="1" errors="0" skipped="1"`},
		{[]string{"run", "-f", "json", "-o", saved, "sh", "-c", both, rebuilt}, 1, ""},
		{[]string{"snapshot", "--baseline", baseline, "-f", "sarif", saved}, 1, `"baselineState": "unchanged"`},
		{[]string{"snapshot", "--baseline", saved, baseline}, 0, "1 of 1 finding."},
		{[]string{"run", "--baseline", baseline + "s", "true"}, 2, "no such file or directory; make it with"},
		{[]string{"run", "--baseline", rebuilt, "true"}, 2, "not a JSON report"},
		{[]string{"run", "--baseline", baseline, "-o", baseline, "true"}, 2, "would overwrite it"},
		{[]string{"run", "--baseline", baseline, "--trace", baseline, "true"}, 2, "would overwrite it"},
	} {
		if result := lockspy(c.args...); result.Status != c.status || !strings.Contains(result.Stdout+result.Stderr, c.want) {
			t.Errorf("%q: exit status %d, want %d and %q:\n%s%s", c.args, result.Status, c.status, c.want, result.Stdout, result.Stderr)
		}
	}
	if text, err := os.ReadFile(baseline); err != nil || !strings.Contains(string(text), "index_lock") {
		t.Errorf("the baseline is now %q: %v", text, err)
	}
}

// kindsIn returns the kind of each finding, with the base names of its binaries.
func kindsIn(r *model.Report) string {
	return strings.Join(list.Map(r.Findings, func(f model.Finding) string { return fmt.Sprint(f.Kind, list.Map(f.Binaries, filepath.Base)) }), " ")
}

func TestRunKeepsGoingAfterAHang(t *testing.T) {
	t.Parallel()
	lockspy, hangs, saved := fixture.Lockspy(t), fixture.Build(t, "run/hangs.c"), filepath.Join(t.TempDir(), "trace")
	// The first test has a helper, which keeps its output open.
	const suite = `exec 2>/dev/null; sh -c 'sleep 3600 & exec $0 pair' $0 | cat; $0 abandoned; [ $? = 137 ] && $1 inversion`
	result := underRun(t, "--keep-going", "--trace", saved, "sh", "-c", suite, hangs, fixture.Build(t, "run/shapes.c"))
	if got := kindsIn(result.Report(t)); got != "deadlock[hangs] stuck[hangs] potential[shapes]" || result.Status != 1 {
		t.Errorf("exit status %d with %s: %s", result.Status, got, result.Stdout)
	}
	if replay := fixture.Exec(t, lockspy, "snapshot", "-f", "json", saved); replay != result {
		t.Errorf("the trace gives %+v, want %+v", replay, result)
	}
	expectOutput(t, fixture.Exec(t, lockspy, "snapshot", saved), 1, "Ended 2 hung processes", "open_orders")
	expectHang(t, underRun(t, "--keep-going", hangs, "pair"), "open_orders")
}

func TestRunEndsALikelyHangOnRequest(t *testing.T) {
	t.Parallel()
	program := fixture.Build(t, "run/semaphores.c")
	expectHappening(t, underRun(t, "--end-likely", program, "cycle"))
	// A hang that does not count must not make a command that was cut short pass.
	expectOutput(t, underRun(t, "--end-likely", "--proven", program, "cycle"), 137, "The command was ended")
	expectOutput(t, underRun(t, "--end-likely", "--proven", "--keep-going", "sh", "-c", "$0 cycle; exit 5", program), 5, `"kind":"deadlock"`)
}

func TestAFindingListsEveryBinary(t *testing.T) {
	t.Parallel()
	program, dir := fixture.Build(t, "run/shapes.c"), t.TempDir()
	for name, from := range map[string]string{"copy": program, "innocent": program, "rebuilt": fixture.Build(t, "run/shapes.c", "-O0")} {
		fixture.Run(t, "cp", from, filepath.Join(dir, name))
	}
	result := underRun(t, "sh", "-c", "$0 inversion; $1/copy inversion; $1/innocent by_address; $1/rebuilt inversion; $0 inversion", program, dir)
	if r := result.Report(t); len(r.Findings) != 1 || len(r.Findings[0].Binaries) != 3 || strings.Contains(kindsIn(r), "innocent") {
		t.Errorf("%s: %s", kindsIn(r), result.Stdout)
	}
	expectOutput(t, result, 1, "Finding [1/1] is in each of these: ", dir+"/copy, "+dir+"/rebuilt")
}
