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
	expectUnconfirmed(t, r, "ping pong", "starved-1")
}

func (j jdks) testQueues(t *testing.T, release int) {
	r := expected{waits: map[string]string{
		"feeder": "condvar .*: worker", "worker": "condvar .*: feeder", "waiter": "condvar .*: changer",
		"patient-worker": "condvar .*: patient-feeder slow-collector", "patient-waiter": "condvar .*: patient-changer slow-changer",
	}}.await(t, j.start(t, release, "", "Queues"))
	expectUnconfirmed(t, r, "changer waiter", "feeder worker")
}

func expectUnconfirmed(t *testing.T, r *model.Report, want ...string) {
	t.Helper()
	var cycles []string
	for _, s := range list.Filter(r.Suspects, func(s model.Suspect) bool { return s.Kind == model.UnconfirmedCycle }) {
		names := list.Map(s.Actors, func(id model.ID) string { return nameOf(r, id) })
		cycles = append(cycles, strings.Join(slices.Sorted(slices.Values(names)), " "))
	}
	if slices.Sort(cycles); !slices.Equal(cycles, want) {
		t.Errorf("the unconfirmed cycles are %q in\n%s", cycles, reporttest.Text(r, false))
	}
}
