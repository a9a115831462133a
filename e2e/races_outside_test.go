//go:build amd64

package e2e

import (
	"testing"

	"lockspy/internal/testkit/fixture"
)

func TestOrderFromOutsideTheProcessIsNoRace(t *testing.T) {
	r, program := newRacer(t), fixture.Build(t, "races/outside.c")
	for _, scenario := range []string{"flags", "segment", "semaphores", "pipes", "sockets", "ring"} {
		t.Run(scenario, func(t *testing.T) {
			r.healthy().expect(t, 0, program, scenario)
			if name := r.expect(t, 1, program, scenario).Findings[0].Conflict.Variable; name != "parcel" {
				t.Errorf("the race is on %q", name)
			}
		})
	}
}
