package java

import (
	"strings"
	"testing"

	"lockspy/internal/testkit/fixture"
	"lockspy/internal/testkit/reporttest"
)

func (j jdks) testUntracked(t *testing.T, release int) {
	for scene, isMissed := range map[string]bool{"Unlisted": true, "Listed": false} {
		p := j.start(t, release, "-Djdk.trackAllThreads=false", scene)
		fixture.Until(t, "the headline is right for "+scene, func() bool {
			return strings.Contains(reporttest.Headline(fixture.Snapshot(t, p.Arg())), "some virtual threads") == isMissed
		})
	}
}
