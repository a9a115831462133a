package predict

import (
	"encoding/binary"
	"fmt"
	"runtime"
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

func TestManyLiveLocksTakeLittleMemoryAndHideNoCycle(t *testing.T) {
	const locks, mostEach = 200_000, 80
	heap := func() uint64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return stats.HeapAlloc
	}
	words := func(words ...uint64) []byte {
		data, _ := binary.Append(nil, binary.LittleEndian, words)
		return data
	}
	p := New(byStacks)
	nest := func(thread uint32, outer, inner uint64) {
		held, wanted := words(64*outer, 1, uint64(2*thread), 1), words(64*inner, 1, uint64(2*thread+1), 1)
		p.Add(&trace.Event{Kind: trace.Request, Thread: thread, Payload: held})
		p.Add(&trace.Event{Kind: trace.Request, Thread: thread, Payload: append(held, wanted...)})
	}
	p.Add(&trace.Event{Kind: trace.Process, Thread: 1})
	p.Add(&trace.Event{Kind: trace.Start, Thread: 1, Epoch: 1, Payload: words(1)})
	p.Add(&trace.Event{Kind: trace.Create, Thread: 1, Epoch: 1, Value: 2})
	before := heap()
	for i := range uint64(locks) {
		nest(1, i, i+1)
	}
	if each := (heap() - before) / locks; each > mostEach {
		t.Errorf("a lock and its two requests take %d bytes", each)
	}
	p.compact(p.Processes()[0])
	nest(2, locks/2+1, locks/2)
	if deadlocks, cutShort := p.Finish(); len(deadlocks) != 1 || cutShort {
		t.Errorf("%d deadlocks, want 1; cut short: %v", len(deadlocks), cutShort)
	}
}
