package ptrace

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"lockspy/internal/procfs"
	"lockspy/internal/testkit/fixture"
	"lockspy/ptrace/peers"
	"lockspy/snapshot"
)

func restless(t *testing.T, scenario string) *fixture.Process {
	t.Helper()
	return fixture.Start(t, fixture.Build(t, "harm/restless.c"), scenario)
}

// completeAll does the most that a look can do to a process, and returns the threads whose registers it got.
func completeAll(t *testing.T, options Options, pid int) (stopped []*snapshot.Thread) {
	t.Helper()
	host := NewHost(options)
	defer host.Close()
	p, err := host.Process(t.Context(), pid, snapshot.KeepStacks)
	if err != nil {
		t.Fatal(err)
	}
	threads := p.Threads
	if !options.Stop {
		threads = host.Complete(t.Context(), p, threads)
	}
	return slices.DeleteFunc(threads, func(thread *snapshot.Thread) bool {
		_, known := thread.Regs.Get(p.Arch.CalleeSaved[0])
		return !known
	})
}

// others returns the threads but for the leader, which need not come first: TIDs wrap around.
func others(p *snapshot.Process) []*snapshot.Thread {
	return slices.DeleteFunc(slices.Clone(p.Threads), func(thread *snapshot.Thread) bool { return thread.TID == p.PID })
}

func names(threads []*snapshot.Thread) (names []string) {
	for _, thread := range threads {
		names = append(names, thread.Name)
	}
	slices.Sort(names)
	return names
}

func statuses(pid int) (all []procfs.Status) {
	tids, _ := procfs.Root.Numbers(procfs.Path(pid, "task"))
	for _, tid := range tids {
		if status, err := procfs.Root.Status(procfs.Path(tid, "status")); err == nil {
			all = append(all, status)
		}
	}
	return all
}

func isHeld(pid int) bool {
	return slices.ContainsFunc(statuses(pid), func(s procfs.Status) bool { return s.TracerPID != 0 || s.State == 't' || s.State == 'T' })
}

func expectUnharmed(t *testing.T, p *fixture.Process, want string) {
	t.Helper()
	if isHeld(p.PID) {
		t.Error("a thread was left traced or stopped")
	}
	if got := p.Ask(""); got != want {
		t.Errorf("the target says %q, want %q", got, want)
	}
}

// needStops turns off the task iterator, which makes stops needless. It skips where Yama lets the tracer, which is not the fixture's ancestor, do nothing.
func needStops(t *testing.T) {
	t.Helper()
	t.Setenv("LOCKSPY_NO_BPF", "1")
	if scope, _ := procfs.Root.Text("/proc/sys/kernel/yama/ptrace_scope"); scope >= "2" && os.Geteuid() != 0 {
		fixture.Unavailable(t, "Yama forbids ptrace")
	}
}

func TestOnlyEndlessCallsThatRestartAreStopped(t *testing.T) {
	needStops(t)
	canary := fixture.Start(t, fixture.Build(t, "harm/canary.c")).Settle()
	for range 3 {
		// The leader is left alone beside threads in epoll, and so is the waiter that lends its priority.
		if got, want := names(completeAll(t, Options{}, canary.PID)), []string{"endless_poll", "mutex", "pause", "pipe_read"}; !slices.Equal(got, want) {
			t.Errorf("stopped %v, want %v", got, want)
		}
		canary.Settle()
	}
	expectUnharmed(t, canary, "disturbed:")
}

func TestNoStopStopsNothing(t *testing.T) {
	needStops(t)
	p := restless(t, "crowd").Settle()
	before := statuses(p.PID)
	if stopped := completeAll(t, Options{NoStop: true}, p.PID); len(stopped) > 0 {
		t.Errorf("stopped %v", names(stopped))
	}
	for i, after := range statuses(p.PID) {
		if after.Switches != before[i].Switches {
			t.Fatalf("thread %d ran", after.IDs[0])
		}
	}
}

func TestAStopIsNotTakenForProgress(t *testing.T) {
	needStops(t)
	target := restless(t, "crowd").Settle()
	host := NewHost(Options{})
	defer host.Close()
	p, err := host.Process(t.Context(), target.PID, snapshot.KeepStacks)
	if err != nil {
		t.Fatal(err)
	}
	stopped := host.Complete(t.Context(), p, append([]*snapshot.Thread{p.Thread(p.PID)}, others(p)[:2]...))
	if len(stopped) != 3 {
		t.Fatalf("stopped %d threads of 3", len(stopped))
	}
	for _, thread := range stopped {
		if host.Recheck(p, thread)[0] != thread {
			t.Errorf("thread %d seems to have moved", thread.TID)
		}
	}
	target.Ask("")
	if leader := stopped[0]; host.Recheck(p, leader)[0] == leader {
		t.Error("the leader has answered, and seems not to have moved")
	}
}

func needSamples(t *testing.T) {
	t.Helper()
	s, err := newSampler(os.Getpid())
	if err != nil {
		fixture.Unavailable(t, "perf_event_open is not allowed")
	}
	s.close()
}

// sleeps counts the times that the threads of this name have given up the processor, as they do for a stop.
func sleeps(pid int, name string) (count uint64) {
	for _, s := range statuses(pid) {
		if s.Name == name {
			count += s.Sleeps
		}
	}
	return count
}

func TestRunningThreadsAreSampledNotStopped(t *testing.T) {
	needSamples(t)
	for _, c := range []struct {
		scenario, name string
		count          int
		options        Options
	}{
		{"spinners", "cruncher", 6, Options{}},
		{"leader_computing", "main", 1, Options{NoStop: true}},
	} {
		t.Run(c.scenario, func(t *testing.T) {
			p := restless(t, c.scenario)
			allSampled := func() bool {
				return len(slices.DeleteFunc(completeAll(t, c.options, p.PID), func(thread *snapshot.Thread) bool {
					return thread.Name != c.name || len(thread.Stack) == 0 || thread.Regs.PC == 0 || thread.Gap != ""
				})) == c.count
			}
			fixture.Until(t, "they have started", allSampled)
			before := sleeps(p.PID, c.name)
			fixture.Until(t, "they are sampled again", allSampled)
			if after := sleeps(p.PID, c.name); after != before {
				t.Errorf("they left the processor %d times", after-before)
			}
		})
	}
}

func TestThreadsThatWakeAreNotStopped(t *testing.T) {
	needStops(t)
	p := restless(t, "napping")
	stoppedWorker := 0
	for range 20 {
		for _, thread := range completeAll(t, Options{}, p.PID) {
			if thread.State != snapshot.Running && thread.Name == "worker" {
				stoppedWorker++
			} else if thread.State != snapshot.Running && (thread.Name == "napper" || thread.Name == "boss") {
				t.Errorf("%s was stopped in %s", thread.Name, thread.Call.Name)
			}
		}
	}
	if stoppedWorker > 4 { // a busy machine can leave it without work for long
		t.Errorf("the worker was stopped in %d looks of 20", stoppedWorker)
	}
	expectUnharmed(t, p, "0")
}

func TestAsleepIsHowLongAThreadHasSlept(t *testing.T) {
	if procfs.Root.Lacks("/proc/self/sched") {
		fixture.Unavailable(t, "the kernel has no sched file")
	}
	started := time.Now()
	target := restless(t, "crowd").Settle()
	read := func() []*snapshot.Thread {
		host := NewHost(Options{})
		defer host.Close()
		p, err := host.Process(t.Context(), target.PID, snapshot.KeepStacks)
		if err != nil {
			t.Fatal(err)
		}
		return p.Threads
	}
	const old = 300 * time.Millisecond
	fixture.Until(t, "most threads have slept for long", func() bool {
		return len(slices.DeleteFunc(read(), func(thread *snapshot.Thread) bool { return thread.Asleep < old })) > 150
	})
	asked := time.Now()
	target.Ask("")
	for _, thread := range read() {
		most := time.Since(started)
		if thread.TID == target.PID {
			most = time.Since(asked)
		}
		if thread.Asleep > most {
			t.Errorf("thread %d has slept for %v, but ran at most %v ago", thread.TID, thread.Asleep, most)
		}
	}
}

func TestStopGetsEveryThread(t *testing.T) {
	needStops(t)
	for scenario, want := range map[string]int{"crowd": 301, "spinners": 7, "ignoring": 2} {
		t.Run(scenario, func(t *testing.T) {
			p := restless(t, scenario)
			fixture.Until(t, "all are read with their stacks", func() bool {
				threads := completeAll(t, Options{Stop: true}, p.PID)
				if isHeld(p.PID) {
					t.Fatal("a thread was left traced or stopped")
				}
				return len(threads) == want && !slices.ContainsFunc(threads, func(thread *snapshot.Thread) bool {
					return len(thread.Stack) == 0 || (thread.Call == nil) != (thread.Name == "cruncher")
				})
			})
		})
	}
}

func TestStopPassesOverDState(t *testing.T) {
	needStops(t)
	p := restless(t, "vforking")
	fixture.Until(t, "the child exists", func() bool { return len(p.Family()) == 2 })
	if got := names(completeAll(t, Options{Stop: true}, p.Settle().PID)); !slices.Equal(got, []string{"main"}) {
		t.Errorf("stopped %v", got)
	}
	expectUnharmed(t, p, "0")
}

func TestMergedStacksAreCopiedOnlyToTheirTops(t *testing.T) {
	host := NewHost(Options{})
	defer host.Close()
	p, err := host.Process(t.Context(), restless(t, "merged").Settle().PID, snapshot.KeepStacks)
	if err != nil {
		t.Fatal(err)
	}
	for _, thread := range others(p) {
		if len(thread.Stack) == 0 || cap(thread.Stack) > stackTop {
			t.Fatalf("thread %d has a copy of %d bytes in %d", thread.TID, len(thread.Stack), cap(thread.Stack))
		}
	}
}

func TestFlittingThreadsAreNotDisturbed(t *testing.T) {
	needStops(t)
	p := restless(t, "flitting")
	for range 60 {
		completeAll(t, Options{}, p.PID)
	}
	expectUnharmed(t, p, "0")
}

// stopRegardless stops a thread without asking whether that is harmless, as a lost race would.
func stopRegardless(t *testing.T, pid int, name string, times int) {
	t.Helper()
	needStops(t)
	target, _, err := openTarget(pid)
	if err != nil {
		t.Fatal(err)
	}
	defer target.close()
	fixture.Until(t, "it has been stopped often enough", func() bool {
		for _, s := range statuses(pid) {
			if s.Name == name {
				times -= len(target.stopTogether(t.Context(), []*snapshot.Thread{{TID: s.IDs[0]}}, false))
			}
		}
		return times <= 0
	})
}

func TestLostRaceIsRepaired(t *testing.T) {
	p := restless(t, "ignoring").Settle()
	stopRegardless(t, p.PID, "poller", 5)
	p.Settle()
	if harm := p.Ask(""); (harm == "0") != (snapshot.Native() == snapshot.AMD64) {
		t.Errorf("epoll_wait failed %s times; only x86-64 can be repaired", harm)
	}
}

func TestNoSignalIsLost(t *testing.T) {
	p := restless(t, "signalled")
	stopRegardless(t, p.PID, "receiver", 150)
	expectUnharmed(t, p, "0")
}

func TestIgnoredSignalsStayIgnored(t *testing.T) {
	needStops(t)
	p := restless(t, "ignoring").Settle()
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	go func() {
		for ; ctx.Err() == nil; nap(20 * time.Microsecond) {
			_ = syscall.Kill(p.PID, syscall.SIGWINCH)
		}
	}()
	for range 20 {
		if stopped := completeAll(t, Options{}, p.PID); len(stopped) > 0 {
			t.Fatalf("stopped %v", names(stopped))
		}
	}
	expectUnharmed(t, p, "0")
}

func TestStoppedTargetStaysStopped(t *testing.T) {
	needStops(t)
	p := restless(t, "crowd").Settle()
	allStopped := func() bool {
		return !slices.ContainsFunc(statuses(p.PID), func(s procfs.Status) bool { return s.State != 'T' || s.TracerPID != 0 })
	}
	_ = syscall.Kill(p.PID, syscall.SIGSTOP)
	fixture.Until(t, "it stops", allStopped)
	for _, options := range []Options{{}, {Stop: true}} {
		if stopped := completeAll(t, options, p.PID); len(stopped) != 301 {
			t.Errorf("%+v: got the registers of %d threads", options, len(stopped))
		}
		fixture.Until(t, "it is as it was", allStopped)
	}
	_ = syscall.Kill(p.PID, syscall.SIGCONT)
	expectUnharmed(t, p.Settle(), "0")
}

// The tracer is the only process that ever holds a thread, so it is the one to kill or stop.
func TestTargetOutlivesItsTracer(t *testing.T) {
	needStops(t)
	p := restless(t, "crowd")
	for i, signal := range []syscall.Signal{syscall.SIGKILL, syscall.SIGSTOP, syscall.SIGKILL, syscall.SIGSTOP} {
		fixture.Until(t, "a tracer is hit while it holds a thread", func() bool {
			done := make(chan struct{})
			go func() {
				defer close(done)
				completeAll(t, Options{Stop: i >= 2}, p.Settle().PID)
			}()
			hit := signalTracer(p.PID, signal, done)
			<-done
			return hit
		})
		expectUnharmed(t, p.Settle(), "0")
	}
}

// signalTracer sends a signal to the tracer while it holds a thread of the process. A hold
// is too short to aim at, so the tracer is paused again and again until it is caught in one.
func signalTracer(pid int, signal syscall.Signal, done <-chan struct{}) bool {
	for ; ; nap(100 * time.Microsecond) {
		select {
		case <-done:
			return false
		default:
		}
		for _, child := range peers.New().Children(os.Getpid()) {
			if command, _ := procfs.Root.Text(procfs.Path(child.PID, "cmdline")); !strings.HasPrefix(command, tracerName) {
				continue
			}
			_ = syscall.Kill(child.PID, syscall.SIGSTOP)
			if slices.ContainsFunc(statuses(pid), func(s procfs.Status) bool { return s.TracerPID == child.PID }) {
				return syscall.Kill(child.PID, signal) == nil
			}
			_ = syscall.Kill(child.PID, syscall.SIGCONT)
		}
	}
}

func TestChangingTargetsAreLetGo(t *testing.T) {
	needStops(t)
	for _, scenario := range []string{"churning", "execing"} {
		p := restless(t, scenario)
		read := 0
		for i := range 40 {
			host := NewHost(Options{Stop: i%4 == 0})
			if process, err := host.Process(t.Context(), p.PID, snapshot.KeepStacks); err == nil {
				read++
				host.Complete(t.Context(), process, process.Threads)
			}
			host.Close()
			if isHeld(p.PID) {
				t.Fatalf("%s: a thread was left traced or stopped", scenario)
			}
		}
		if read == 0 {
			t.Errorf("%s: never read", scenario)
		}
	}
}

func TestEndedProcessYieldsNothingMore(t *testing.T) {
	target := restless(t, "crowd").Settle()
	host := NewHost(Options{})
	defer host.Close()
	p, err := host.Process(t.Context(), target.PID, snapshot.KeepStacks)
	if err != nil {
		t.Fatal(err)
	}
	_ = syscall.Kill(target.PID, syscall.SIGKILL)
	fixture.Until(t, "its memory is gone", func() bool { return p.Memory.Read(make([]byte, 4), p.Mappings[0].Start) == 0 })
	if now := host.Recheck(p, p.Threads[0])[0]; now == p.Threads[0] {
		t.Error("a dead thread seems not to have moved")
	}
}

func TestMissingPageDoesNotBlockARead(t *testing.T) {
	target := restless(t, "missing_page").Settle()
	if target.Ask("") != "0" {
		fixture.Unavailable(t, "the kernel has no userfaultfd")
	}
	host := NewHost(Options{})
	defer host.Close()
	p, err := host.Process(t.Context(), target.PID, snapshot.KeepStacks)
	if err != nil {
		t.Fatal(err)
	}
	if _, ok := snapshot.Uint32(p.Memory, others(p)[0].Call.Args[0]); ok {
		t.Error("a missing page was read")
	}
}

func TestTIDMeansItsProcess(t *testing.T) {
	target := restless(t, "ignoring").Settle()
	host := NewHost(Options{})
	defer host.Close()
	p, err := host.Process(t.Context(), statuses(target.PID)[1].IDs[0], snapshot.KeepStacks)
	if err != nil || p.PID != target.PID || !slices.Equal(names(p.Threads), []string{"main", "poller"}) {
		t.Errorf("got %+v, %v", p, err)
	}
}

func TestCloseLeavesNoDescriptor(t *testing.T) {
	p := restless(t, "crowd").Settle()
	count := func() int {
		fds, _ := procfs.Root.Numbers("/proc/self/fd")
		return len(fds)
	}
	completeAll(t, Options{}, p.PID)
	before := count()
	completeAll(t, Options{}, p.PID)
	fixture.Until(t, fmt.Sprint(before, " descriptors are open again"), func() bool { return count() <= before })
}

func TestBlockedReadIsNotRepeated(t *testing.T) {
	target := restless(t, "ignoring")
	host := NewHost(Options{})
	defer host.Close()
	p, err := host.Process(t.Context(), target.PID, nil)
	if err != nil {
		t.Fatal(err)
	}
	reader := host.use(p)
	host.Release(p)
	if _, err := host.Process(t.Context(), target.PID, nil); err == nil {
		t.Error("read again while a reader is blocked")
	}
	reader.done()
	if _, err := host.Process(t.Context(), target.PID, nil); err != nil {
		t.Error(err)
	}
}
