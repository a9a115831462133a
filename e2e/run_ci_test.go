package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"lockspy/internal/testkit/fixture"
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
