package java

import (
	"slices"
	"strings"
	"testing"

	"lockspy/internal/list"
	"lockspy/internal/testkit/reporttest"
	"lockspy/model"
)

func (j jdks) testLatches(t *testing.T, release int) {
	r := expected{waits: map[string]string{
		"ping": "barrier .*: pong", "pong": "barrier .*: ping", "starved-1": "barrier .*: starved-1",
		"served": "barrier .*: returned slow-server", "returned": "barrier .*: served", "splitting-1": "barrier .*: splitting-1 splitting-2",
	}}.await(t, j.start(t, release, "", "Latches"))
	var cycles []string
	for _, s := range list.Filter(r.Suspects, func(s model.Suspect) bool { return s.Kind == model.UnconfirmedCycle }) {
		names := list.Map(s.Actors, func(id model.ID) string { return nameOf(r, id) })
		cycles = append(cycles, strings.Join(slices.Sorted(slices.Values(names)), " "))
	}
	if slices.Sort(cycles); !slices.Equal(cycles, []string{"ping pong", "starved-1"}) {
		t.Errorf("the unconfirmed cycles are %q in\n%s", cycles, reporttest.Text(r, false))
	}
}
