package analysis

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"lockspy/internal/safefile"
	"lockspy/internal/testkit/fixture"
	"lockspy/internal/testkit/script"
	"lockspy/model"
	"lockspy/objfile"
	"lockspy/run/trace"
	"lockspy/run/transition"
)

func newForecast(t testing.TB, store *objfile.Store) *Analysis {
	t.Helper()
	root, err := safefile.OpenRoot("/")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { root.Close() })
	return New(store, root)
}

func record(t testing.TB, argv ...string) (events []trace.Event) {
	t.Helper()
	out, err := script.Record(t, func(e *trace.Event) {
		events = append(events, *e)
		events[len(events)-1].Payload = bytes.Clone(e.Payload)
	}, argv...)
	if err != nil {
		t.Fatal(err, out)
	}
	return events
}

func reportOn(f *Analysis, events []trace.Event) *model.Report {
	for i := range events {
		f.Add(&events[i])
	}
	return f.Report(Outcome{Seen: &model.Report{Verdict: model.Clear}})
}

// The program shares the log, and can write anything into it.
func TestDamagedEventsGiveAValidReport(t *testing.T) {
	program, store := script.Build(t), objfile.NewStore(objfile.Options{})
	random := rand.New(rand.NewPCG(1, 0))
	for _, c := range script.Cases() {
		whole := record(t, program, c.Script)
		for range 20 {
			events := slices.Clone(whole)
			for range 1 + random.IntN(4) {
				damage(random, events)
			}
			f := newForecast(t, store)
			var saved bytes.Buffer
			if err := reportOn(f, events).WriteJSON(&saved); err != nil {
				t.Fatal(err)
			}
			if _, err := model.Read(&saved); err != nil {
				t.Errorf("%s: %v", c.Name, err)
			}
			if err := errors.Join(transition.WritePromela(io.Discard, f.Systems()), transition.WriteSMV(io.Discard, f.Systems())); err != nil {
				t.Error(err)
			}
		}
	}
}

func damage(random *rand.Rand, events []trace.Event) {
	e, other := &events[random.IntN(len(events))], events[random.IntN(len(events))]
	switch random.IntN(6) {
	case 0:
		e.Kind = other.Kind
	case 1:
		e.Thread = other.Thread
	case 2:
		*e = other
	case 3:
		*[]*uint64{&e.Epoch, &e.Object, &e.Value, &e.Stack, &e.Kept}[random.IntN(5)] = random.Uint64() >> random.IntN(65)
	case 4:
		e.Payload = e.Payload[:random.IntN(len(e.Payload)+1)]
	case 5:
		if e.Payload = bytes.Clone(e.Payload); len(e.Payload) > 0 {
			e.Payload[random.IntN(min(len(e.Payload), 400))] = byte(random.Int())
		}
	}
}

func TestARebuiltProgramLendsNoNames(t *testing.T) {
	program := fixture.Build(t, "run/shapes.c")
	events := record(t, program, "inversion")
	fixture.Run(t, "cp", fixture.Build(t, "run/shapes.c", "-O0"), program)
	r := reportOn(newForecast(t, objfile.NewStore(objfile.Options{})), events)
	if site := r.Stacks[r.Findings[0].Orders[0].WantsAt][0]; site.Function != "" || site.Line != 0 {
		t.Errorf("frame %+v was named from another build", site)
	}
	if !strings.Contains(strings.Join(r.Sentences(), ""), "another build") {
		t.Errorf("notes %q", r.Notes)
	}
}

// BenchmarkRecord times each workload alone, and under the recorder with its analysis.
func BenchmarkRecord(b *testing.B) {
	program := fixture.Build(b, "bench/locking.c")
	for _, mode := range []string{"nested", "many", "churn", "contended"} {
		b.Run(mode+"/native", func(b *testing.B) {
			for b.Loop() {
				fixture.Run(b, program, mode)
			}
		})
		b.Run(mode+"/recorded", func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				f := newForecast(b, objfile.NewStore(objfile.Options{}))
				if out, err := script.Record(b, f.Add, program, mode); err != nil {
					b.Fatal(err, out)
				}
				reportOn(f, nil)
			}
		})
	}
}

// BenchmarkAnalyse times the analysis alone.
func BenchmarkAnalyse(b *testing.B) {
	locking, shapes := fixture.Build(b, "bench/locking.c"), fixture.Build(b, "run/shapes.c")
	for _, argv := range [][]string{{locking, "many"}, {shapes, "long_run"}, {shapes, "crowd"}, {shapes, "deep"}, {shapes, "ring"}, {shapes, "requests"}} {
		b.Run(argv[1], func(b *testing.B) {
			events, store := record(b, argv...), objfile.NewStore(objfile.Options{})
			for b.Loop() {
				reportOn(newForecast(b, store), events)
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*len(events)), "ns/event")
		})
	}
}

func TestRecordedStacks(t *testing.T) {
	argv := []string{fixture.Build(t, "run/stacks.c")}
	for _, name := range []string{"plugin_a", "plugin_b"} {
		argv = append(argv, fixture.Build(t, "run/stacks.c", "-shared", "-fPIC", "-DPLUGIN="+name), name)
	}
	f := newForecast(t, objfile.NewStore(objfile.Options{}))
	reportOn(f, record(t, argv...))
	var got []string
	for id := range f.symbols.frames {
		var functions []string
		for _, frame := range f.symbols.stack(id).Folded() {
			functions = append(functions, frame.Function)
		}
		got = append(got, strings.Join(slices.Compact(functions), " "))
	}
	for _, want := range []string{
		"leaf with_array through_array main", "leaf left main", "leaf right main", "leaf recurse", "leaf coroutine", "leaf lying",
		"leaf plugin_a call_plugin main", "leaf plugin_b call_plugin main", "leaf handler",
	} {
		if !slices.ContainsFunc(got, func(stack string) bool { return strings.TrimSpace(stack) == want }) {
			t.Errorf("no stack %q among %q", want, got)
		}
	}
}

func TestALockThatAnotherThreadReleasesIsDisowned(t *testing.T) {
	f := newForecast(t, objfile.NewStore(objfile.Options{}))
	var pid int
	var released, kept []uint64
	for _, e := range record(t, fixture.Build(t, "run/passing.c"), "handed") {
		switch f.Add(&e); e.Kind {
		case trace.Process:
			pid = int(e.Object)
		case trace.Disown:
			released = append(released, e.Claim(0).Address)
		case trace.Request:
			kept = append(kept, e.Claim(e.Claims()-1).Address)
		}
	}
	holders := f.Holders(nil)
	if len(released) != 1 || len(kept) == 0 || !holders.Disowned(pid, released[0]) || holders.Disowned(pid, kept[0]) || holders.Disowned(pid+1, released[0]) {
		t.Errorf("want only %x disowned, and not %x", released, kept)
	}
}
