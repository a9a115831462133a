package java

import (
	"slices"
	"testing"

	"lockspy/internal/list"
	"lockspy/internal/testkit/fixture"
	"lockspy/internal/testkit/reporttest"
	"lockspy/model"
)

func (j jdks) testChildren(t *testing.T, release int) {
	p := j.start(t, release, "", "Children")
	expected{waits: map[string]string{"deaf-parent": "child .*", "timed-parent": "timed child .*", "launcher": "child .*"}}.await(t, p)

	var r *model.Report
	fixture.Until(t, "the wait has stalled", func() bool {
		r = fixture.Snapshot(t, "--stalled-after", "300ms", p.Arg())
		return len(r.Findings) > 0
	})
	names := list.Map(r.Findings[0].Actors, func(id model.ID) string { return nameOf(r, id) })
	if slices.Sort(names); len(r.Findings) != 1 || !slices.Equal(names, []string{"deaf-parent", "seq"}) {
		t.Errorf("want one finding, of deaf-parent and seq:\n%s", reporttest.Text(r, false))
	}
}
