package e2e

import (
	"slices"
	"strings"
	"testing"

	"lockspy/internal/testkit/fixture"
	"lockspy/internal/testkit/reporttest"
	"lockspy/model"
)

func (i island) snapshot(t *testing.T, args ...string) *model.Report {
	t.Helper()
	return fixture.Exec(t, i.enter(slices.Concat([]string{i.lockspy}, snapshotArgs, args)...)...).Report(t)
}

func TestPollsFIFOsAndSemaphores(t *testing.T) {
	fixture.NeedRoot(t)
	polls := fixture.Build(t, "peers/polls.c")
	for scenario, want := range map[string]struct {
		hung bool
		text string
	}{
		"in_poll":                         {true, "One side writes into a full buffer"},
		"in_select":                       {true, "or 1 other, to be written by child"},
		"in_epoll":                        {true, "to be written by child"},
		"with_own_pipe":                   {true, "2 threads in a cycle"},
		"on_sockets":                      {true, "unix socket"},
		"in_timed_poll":                   {false, "waits for events in poll"},
		"with_eventfd":                    {false, "for events in poll on pipe:"},
		"with_live_writer":                {false, "sleeper"},
		"with_reload_handler":             {false, "to be read by main"},
		"beside_event_loop":               {false, "to be read by main"},
		"fifo_full":                       {true, "/jobs (FIFO"},
		"fifo_kept_by_parent":             {false, "/jobs (FIFO"},
		"fifo_server":                     {false, "/jobs (FIFO"},
		"fifo_unopened":                   {false, "to write to jobs (FIFO, whose other end nobody has opened)"},
		"semaphores_crossed":              {true, "System V semaphore 1 of set"},
		"semaphores_crossed_without_undo": {true, "(inferred)"},
		"semaphore_as_signal":             {false, "System V semaphore 0 of set"},
	} {
		t.Run(scenario, func(t *testing.T) {
			t.Parallel()
			i := newIsland(t, fixture.Lockspy(t), "unshare", "--ipc", "env", "--chdir", t.TempDir(), polls, scenario)
			i.Settle()
			if text := withoutAges(i.look(t, "2", want.hung)); !strings.Contains(text, want.text) {
				t.Errorf("no %q in: %s", want.text, text)
			}
		})
	}
}

func TestAnEventLoopsBlockedChildIsShown(t *testing.T) {
	fixture.NeedRoot(t)
	i := newIsland(t, fixture.Lockspy(t), fixture.Build(t, "peers/polls.c"), "in_timed_poll")
	fixture.Until(t, "the headline names the child", func() bool {
		r := i.snapshot(t, "2")
		return r.Verdict == model.Clear && len(r.Processes) == 2 && strings.Contains(reporttest.Headline(r), "its descendant")
	})
}

func TestAPollThatWasInterruptedIsStillAWait(t *testing.T) {
	fixture.NeedRoot(t)
	i := newIsland(t, fixture.Lockspy(t), fixture.Build(t, "peers/polls.c"), "in_poll")
	i.Settle()
	fixture.Run(t, i.enter("sh", "-c", "kill -STOP 2")...)
	fixture.Until(t, "it has stopped", func() bool { return i.snapshot(t, "2").Processes[0].Stopped })
	fixture.Run(t, i.enter("sh", "-c", "kill -CONT 2")...)
	fixture.Until(t, "the cycle is found again", func() bool { return i.snapshot(t, "2").Verdict == model.Deadlock })
}

func TestACycleBesideAnIdleThreadStalls(t *testing.T) {
	fixture.NeedRoot(t)
	i := newIsland(t, fixture.Lockspy(t), fixture.Build(t, "peers/polls.c"), "beside_event_loop")
	i.Settle()
	fixture.Until(t, "the cycle is the first suspect", func() bool {
		r := i.snapshot(t, "2")
		return len(r.Findings) == 0 && r.Suspects[0].Kind == model.BystanderCycle
	})
	fixture.Until(t, "it has stalled", func() bool {
		r := i.snapshot(t, "--stalled-after", "300ms", "2")
		return r.Verdict == model.Stalled && slices.Equal(threadNames(r, r.Findings[0].Actors), []string{"child", "main"})
	})
	if r := i.snapshot(t, "--stalled-after", "1h", "2"); len(r.Findings) > 0 {
		t.Errorf("stalled too soon: %+v", r.Findings)
	}
}

func TestARingIsListedInItsOrder(t *testing.T) {
	fixture.NeedRoot(t)
	const length = 300
	i := newIsland(t, fixture.Lockspy(t), "env", "RING=300", fixture.Build(t, "peers/polls.c"), "pipe_ring")
	i.Settle()
	x := model.NewIndex(i.snapshot(t, "2"))
	if len(x.Findings) != 1 || len(x.Findings[0].Actors) != length {
		t.Fatalf("findings: %+v", x.Findings)
	}
	ring := x.ActorsOf(x.Findings[0].Actors)
	for n, a := range ring {
		if next := ring[(n+1)%length]; x.Lead(a).ID() != next.ID() {
			t.Fatalf("%v waits for %v, but %v comes next", a.ID(), x.Lead(a).ID(), next.ID())
		}
	}
}
