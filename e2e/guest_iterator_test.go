package e2e

import (
	"path/filepath"
	"testing"

	"lockspy/internal/testkit/fixture"
	"lockspy/internal/testkit/guest"
)

// testTaskIterator runs that package's own tests on the oldest kernel that it works on.
func testTaskIterator(t *testing.T, g *guest.Guest) {
	tests := filepath.Join(t.TempDir(), "taskiter.test")
	fixture.Run(t, "env", "GOARCH=arm64", "go", "test", "-c", "-o", tests, "lockspy/ptrace/taskiter")
	g.Run(t, "CI=true "+g.Add(t, tests))
}
