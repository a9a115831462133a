package e2e

import (
	"path/filepath"
	"strings"
	"testing"

	"lockspy/internal/testkit/fixture"
)

func TestLintExitStatuses(t *testing.T) {
	t.Parallel()
	faulty, sound := fixture.Build(t, "static/faulty.c"), fixture.Build(t, "static/sound.c")
	noELF, baseline := fixture.Path("static/sound.c"), filepath.Join(t.TempDir(), "known.json")
	for _, c := range []struct {
		args   []string
		status int
		want   string
	}{
		{[]string{faulty}, 1, "POTENTIAL DEADLOCK"},
		{[]string{sound}, 0, "CLEAR"},
		{[]string{"--format", "json", "--output", baseline, faulty}, 1, ""},
		{[]string{"--baseline", baseline, faulty}, 0, ""},
		{[]string{noELF, faulty}, 1, "POTENTIAL DEADLOCK"},
		{[]string{"--format", "sarif", sound}, 0, `"executionSuccessful": true`},
		{[]string{"--format", "sarif", noELF, sound}, 2, `"executionSuccessful": false`},
	} {
		got := fixture.Exec(t, append([]string{fixture.Lockspy(t), "lint"}, c.args...)...)
		if got.Status != c.status || !strings.Contains(got.Stdout, c.want) {
			t.Errorf("lint %v exited %d, and should have exited %d with %q:\n%s%s", c.args, got.Status, c.status, c.want, got.Stdout, got.Stderr)
		}
	}
}
