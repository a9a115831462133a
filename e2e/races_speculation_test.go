//go:build amd64

package e2e

import (
	"testing"

	"lockspy/internal/testkit/fixture"
)

func TestALoadThatTheSourceSkipsIsNoRace(t *testing.T) {
	r := newRacer(t)
	for _, compiler := range []string{"cc", "clang-14"} {
		for _, level := range []string{"-O2", "-O3"} {
			program := fixture.BuildWith(t, compiler, "races/speculated.c", level)
			for scenario, races := range map[string]int{
				"hoisted": 0, "hoisted_before_call": 0, "selected": 0, "conjunction": 0,
				"summed": 1, "kept": 1, "branched": 1, "discarded": 1,
			} {
				t.Run(compiler+level+" "+scenario, func(t *testing.T) { r.expect(t, races, program, scenario) })
			}
		}
	}
}
