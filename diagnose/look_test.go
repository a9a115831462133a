package diagnose

import (
	"context"
	"slices"
	"strings"
	"testing"

	"lockspy/internal/list"
	"lockspy/internal/testkit/fixture"
	"lockspy/internal/testkit/reporttest"
	"lockspy/model"
	"lockspy/ptrace"
	"lockspy/snapshot"
)

// meddlingHost is the live system, except where a test steps in.
type meddlingHost struct {
	snapshot.Host
	process func(*snapshot.Process)
	recheck func(*snapshot.Thread) *snapshot.Thread
}

func newMeddlingHost(t *testing.T) *meddlingHost {
	host := ptrace.NewHost(ptrace.Options{})
	t.Cleanup(host.Close)
	return &meddlingHost{Host: host, process: func(*snapshot.Process) {}, recheck: func(t *snapshot.Thread) *snapshot.Thread { return t }}
}

func (h *meddlingHost) Process(ctx context.Context, id int, stacks snapshot.Stacks) (*snapshot.Process, error) {
	p, err := h.Host.Process(ctx, id, stacks)
	if err == nil {
		h.process(p)
	}
	return p, err
}

func (h *meddlingHost) Recheck(p *snapshot.Process, threads ...*snapshot.Thread) []*snapshot.Thread {
	return list.Map(h.Host.Recheck(p, threads...), h.recheck)
}

func deadlocked(t *testing.T) []int {
	return []int{fixture.Start(t, fixture.Build(t, "locks/mutexes.c"), "normal").Settle().PID}
}

// deadlineOnDemand is a context whose deadline passes when the test says so.
type deadlineOnDemand struct{ context.Context }

func (d deadlineOnDemand) Err() error {
	if d.Context.Err() != nil {
		return context.DeadlineExceeded
	}
	return nil
}

type memoryFunc func(p []byte, addr uint64) int

func (f memoryFunc) Read(p []byte, addr uint64) int { return f(p, addr) }

func TestReadThatNeverReturns(t *testing.T) {
	ctx, expire := context.WithCancel(t.Context())
	host := newMeddlingHost(t)
	host.process = func(p *snapshot.Process) {
		p.Memory = memoryFunc(func([]byte, uint64) int {
			expire()
			select {}
		})
	}
	r, err := Live(deadlineOnDemand{ctx}, host, deadlocked(t), Options{})
	if err != nil {
		t.Fatal(err)
	}
	isLeft := func(a model.Actor) bool { return a.Name == "left" }
	if !r.TimedOut || len(r.Findings) > 0 || len(r.Threads) != 3 || !slices.ContainsFunc(r.Threads, isLeft) || len(r.Notes) == 0 {
		t.Errorf("%+v", r)
	}
}

func TestPanicBecomesAnError(t *testing.T) {
	host := newMeddlingHost(t)
	host.process = func(p *snapshot.Process) { p.Memory = memoryFunc(func([]byte, uint64) int { panic("garbage") }) }
	pids := deadlocked(t)
	if _, err := Live(t.Context(), host, pids, Options{}); err == nil || !strings.Contains(err.Error(), "garbage") {
		t.Errorf("got %v", err)
	}
	if r, err := Survey(t.Context(), host, pids, Options{}); err != nil || r.Survey.Unreadable != 1 {
		t.Errorf("got %+v, %v", r, err)
	}
}

func TestThreadsThatKeepMovingAreNotHung(t *testing.T) {
	for _, c := range []struct {
		moves int
		want  model.Verdict
	}{{3, model.Deadlock}, {1 << 30, model.Contended}} {
		host := newMeddlingHost(t)
		host.recheck = func(thread *snapshot.Thread) *snapshot.Thread {
			if c.moves--; c.moves < 0 {
				return thread
			}
			again := *thread
			return &again
		}
		r, err := Live(t.Context(), host, deadlocked(t), Options{})
		if err != nil {
			t.Fatal(err)
		}
		saysWhy := strings.Contains(reporttest.Headline(r), "a cycle of 2 threads was seen but not confirmed (Thread")
		if r.Verdict != c.want || saysWhy != (c.want == model.Contended) {
			t.Errorf("verdict %s with notes %q, want %s", r.Verdict, r.Notes, c.want)
		}
	}
}

// Most of these stacks are unwound as they are read, and their threads are read only once.
func TestStacksOfALargeProcessAreNeverTorn(t *testing.T) {
	pid := fixture.Start(t, fixture.Build(t, "harm/restless.c"), "shifting").PID
	for whole := 0; whole < 8000; {
		if whole > 4000 {
			t.Setenv("LOCKSPY_NO_BPF", "1")
		}
		host := ptrace.NewHost(ptrace.Options{NoStop: true})
		r, err := Live(t.Context(), host, []int{pid}, Options{})
		if host.Close(); err != nil {
			t.Fatal(err)
		}
		for _, thread := range r.Threads {
			if thread.Name != "shifter" || thread.Call != "clock_nanosleep" {
				continue
			}
			stack := r.Stacks[thread.Stack]
			depth := len(list.Filter(stack, func(f model.Frame) bool { return f.Function == "descend" }))
			if whole++; depth != 4 && depth != 13 || thread.Gap != "" {
				t.Fatalf("thread %d has the stack %v, and the gap %q", thread.TID, stack, thread.Gap)
			}
		}
	}
}
