package predict

import (
	"testing"

	"lockspy/internal/testkit/fixture"
)

func TestTheRoundThatDiffersIsNoRepeat(t *testing.T) {
	for _, compiler := range []string{"cc", "musl-gcc"} {
		t.Run(compiler, func(t *testing.T) {
			program := fixture.BuildWith(t, compiler, "run/repeats.c")
			for mode, want := range map[string]int{
				"last_is_inverted": 1, "successor_is_inverted": 0, "last_had_an_inner": 1, "earlier_had_an_inner": 0,
				"earlier_was_shared": 0, "another_outer": 1, "another_inner": 1, "interrupted": 1,
			} {
				for _, end := range []string{"destroy", "overwrite"} {
					if got := len(predictions(t, false, program, mode, end)); got != want {
						t.Errorf("%s %s: %d deadlocks, want %d", mode, end, got, want)
					}
				}
			}
		})
	}
}
