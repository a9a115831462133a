package e2e

import (
	"slices"
	"testing"

	"lockspy/internal/testkit/fixture"
)

func TestGoroutinesThatOnlyReceiveOrUseAPipe(t *testing.T) {
	t.Parallel()
	for _, release := range []string{"", "1.20.14"} {
		t.Run(release, func(t *testing.T) {
			r := fixture.Snapshot(t, fixture.Start(t, buildGo(t, release, "receivers", "-ldflags=-s -w")).Arg())
			expectGoFindings(t, r, "deadlock answer answer", "deadlock (*server).run (*server).stop", "deadlock recycle recycle",
				"deadlock (*journal).drain (*journal).record", "deadlock finish finish")
			if got, want := unconfirmedGoCycles(r), []string{"offer offer", "retrySometimes.func1 retrySometimes.func2"}; !slices.Equal(got, want) {
				t.Errorf("the unconfirmed cycles are %q, want %q", got, want)
			}
			expectGoNames(t, r, "io.Pipe *")
		})
	}
}
