package predict

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"lockspy/internal/testkit/fixture"
	"lockspy/internal/testkit/script"
	"lockspy/run/trace"
)

// The recorder logs every signal and post of a few rounds, and leaves out most of many.
const fewRounds, manyRounds = "3", "200"

func deadlocksIn(t *testing.T, program, rounds, steps string) int {
	t.Helper()
	return len(predictions(t, false, append([]string{program, rounds}, strings.Fields(steps)...)...))
}

func TestSignalsAndPostsThatAreLeftOutOrderThreadsAsBefore(t *testing.T) {
	for _, compiler := range []string{"cc", "musl-gcc"} {
		program := fixture.BuildWith(t, compiler, "run/busy.c")
		for steps, want := range map[string]int{
			"1w 0p 0s 0a 0s 1r 1b":       0,
			"1w 0p 0o 0a 0o 1r 1b":       0,
			"1w 0p 02 0a 02 1r 1b":       0,
			"1w 0p 0s 0a 1r 1b":          1,
			"1w 0p 0n 1r 1b":             0,
			"1w 0p 0n 1r 1b 0n":          1,
			"1w 0p 0x 1r 1b":             0,
			"1w 0p 0y 1r 1b":             0,
			"0s 0a 0s 1l 1b":             1,
			"0s 0a 0s 1l 0s 1l 1b":       0,
			"0s 0a 0s 1l 2l 0o 2l 2b":    0,
			"0s 0a 0s 1l 0s 1l 0a 0s 1b": 1,
			"0k 0i 1k 1j":                1,
			"0k 0a 0k 1k 1b":             1,
			"0k 0W 0a 0P 1k 1W 1b 1P":    0,
			"0k 1W 0a 0P 1W 1b":          0,
			"0k 1W 0P 0a 1W 1b":          1,
			"0k 1W 0P 1W 0a 0P 1W 1b":    0,
			"0k 0a 2P 1W 0P 1W 1W 1b":    0,
		} {
			for _, rounds := range []string{fewRounds, manyRounds} {
				if got := deadlocksIn(t, program, rounds, steps); got != want {
					t.Errorf("%s, %s rounds of %s: %d deadlocks, want %d", compiler, rounds, steps, got, want)
				}
			}
		}
	}
}

// A long loop can hide a cycle: a thread that has forgotten an offer takes it over again, and so learns more.
func TestALongerLoopAddsNoDeadlockAndHidesFew(t *testing.T) {
	program, random := fixture.Build(t, "run/busy.c"), rand.New(rand.NewPCG(1, 2))
	found, hidden := 0, 0
	for range *programs / 4 {
		steps := make([]string, 4+random.IntN(6))
		for i := range steps {
			steps[i] = fmt.Sprintf("%d%c", random.IntN(3), "sssonxy2lllab"[random.IntN(13)])
		}
		if random.IntN(2) == 0 {
			steps = slices.Insert(steps, random.IntN(len(steps)), "1w 0p", fmt.Sprintf("0%c", "sonxy2"[random.IntN(6)]), "1r")
		}
		all := strings.Join(append(steps, "1b"), " ")
		whole, busy := deadlocksIn(t, program, fewRounds, all) > 0, deadlocksIn(t, program, manyRounds, all) > 0
		switch {
		case busy && !whole:
			t.Errorf("%s has a deadlock only in many rounds", all)
		case busy:
			found++
		case whole:
			hidden++
		}
	}
	if found == 0 || hidden > found/20 {
		t.Errorf("%d deadlocks were found, and %d hidden", found, hidden)
	}
}

func TestABusyLoopLogsLittle(t *testing.T) {
	program := fixture.Build(t, "run/busy.c")
	for _, step := range []string{"0s", "0o", "0n", "02", "0k"} {
		events := 0
		if out, err := script.Record(t, func(*trace.Event) { events++ }, program, "20000", step, "1l", step); err != nil || events > 1000 {
			t.Errorf("%s: %d events; %v %s", step, events, err, out)
		}
	}
}
