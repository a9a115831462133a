package predict

import (
	"fmt"
	"slices"
	"testing"

	"lockspy/internal/testkit/fixture"
	"lockspy/internal/testkit/script"
	"lockspy/run/trace"
)

func byStacks(d *Deadlock) string {
	var stacks []uint64
	for _, party := range d.Parties {
		if stacks = append(stacks, party.Stack); party.Held != nil {
			stacks = append(stacks, party.Held.Stack)
		}
	}
	slices.Sort(stacks)
	return fmt.Sprint(slices.Compact(stacks))
}

// predictions records a program. If eager is set, its history is compacted after every event.
func predictions(t testing.TB, eager bool, argv ...string) []*Deadlock {
	t.Helper()
	p := New(byStacks)
	out, err := script.Record(t, func(e *trace.Event) {
		for _, process := range p.processes {
			if eager {
				process.work, process.allowance = minAllowance, 0
			}
		}
		p.Add(e)
	}, argv...)
	if err != nil {
		t.Fatalf("%v: %v\n%s", argv, err, out)
	}
	deadlocks, cutShort := p.Finish()
	if cutShort {
		t.Error("the search met its limit")
	}
	return deadlocks
}

func TestScripts(t *testing.T) {
	program := script.Build(t)
	for _, c := range script.Cases() {
		t.Run(c.Name, func(t *testing.T) {
			if got := len(predictions(t, false, program, c.Script)); got != c.Deadlocks {
				t.Errorf("%d deadlocks, want %d: %s", got, c.Deadlocks, c.Script)
			}
			if got := len(predictions(t, true, program, c.Script)); got != c.Deadlocks {
				t.Errorf("%d deadlocks with compaction, want %d: %s", got, c.Deadlocks, c.Script)
			}
		})
	}
}

func TestHistoryFollowsWhatIsAlive(t *testing.T) {
	program := fixture.Build(t, "run/shapes.c")
	for _, mode := range []string{"requests", "long_run"} {
		p := New(byStacks)
		if out, err := script.Record(t, p.Add, program, mode); err != nil {
			t.Fatal(err, out)
		}
		process := p.Processes()[0]
		p.compact(process)
		if kept := int(process.requests.entries.len+process.locks.byNumber.len) + len(process.threads) + len(p.threads) + len(process.handles); kept > 80 {
			t.Errorf("%s: %d requests, threads and locks are kept", mode, kept)
		}
	}
}
