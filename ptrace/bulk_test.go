package ptrace

import (
	"reflect"
	"slices"
	"sync"
	"testing"
	"time"

	"lockspy/internal/testkit/fixture"
	"lockspy/ptrace/taskiter"
	"lockspy/snapshot"
)

func readThreadsOf(t *testing.T, pid int, stacks snapshot.Stacks) []*snapshot.Thread {
	t.Helper()
	if err := taskiter.Each(pid, func(*taskiter.Task) {}); err != nil {
		fixture.Unavailable(t, "no task iterator: "+err.Error())
	}
	host := NewHost(Options{})
	defer host.Close()
	p, err := host.Process(t.Context(), pid, stacks)
	if err != nil {
		t.Fatal(err)
	}
	return p.Threads
}

func TestBulkGivesWhatProcGives(t *testing.T) {
	fixture.NeedRoot(t)
	program := fixture.Build(t, "harm/restless.c")
	for name, prefix := range map[string][]string{"plain": nil, "in a namespace": {"unshare", "--pid", "--kill-child"}} {
		t.Run(name, func(t *testing.T) {
			family := fixture.Start(t, append(prefix, program, "crowd")...).Settle().Family()
			pid, began := family[len(family)-1], time.Now()
			inBulk := readThreadsOf(t, pid, snapshot.KeepStacks)
			t.Setenv("LOCKSPY_NO_BPF", "1")
			byFiles := readThreadsOf(t, pid, snapshot.KeepStacks)
			if len(inBulk) != len(byFiles) || len(inBulk) < bulkThreads {
				t.Fatalf("%d threads in bulk, and %d from /proc", len(inBulk), len(byFiles))
			}
			for i, thread := range inBulk {
				if (thread.InnerTID != thread.TID) != (prefix != nil) || thread.Asleep > byFiles[i].Asleep+time.Since(began)+time.Second {
					t.Fatalf("thread %d is %d inside, and has slept for %v", thread.TID, thread.InnerTID, thread.Asleep)
				}
				for register := range 32 {
					if _, known := byFiles[i].Regs.Get(register); !known {
						thread.Regs.Forget(register)
					}
				}
				if thread.Asleep = byFiles[i].Asleep; !reflect.DeepEqual(thread, byFiles[i]) {
					t.Fatalf("in bulk: %+v\nfrom /proc: %+v", thread, byFiles[i])
				}
			}
		})
	}
}

func TestAThreadThatRunsDuringABulkReadIsReadAgain(t *testing.T) {
	target := restless(t, "crowd").Settle()
	fixture.Until(t, "the leader has left the run queue", func() bool {
		return !slices.ContainsFunc(readBulk(target.PID, 0), func(task taskiter.Task) bool { return !task.IsAsleep() })
	})
	var first *snapshot.Thread
	var once sync.Once
	threads := readThreadsOf(t, target.PID, func(*snapshot.Process) func(*snapshot.Thread) bool {
		return func(thread *snapshot.Thread) bool {
			if thread.TID == target.PID {
				once.Do(func() {
					first = thread
					target.Ask("")
					target.Settle()
				})
			}
			return true
		}
	})
	for _, thread := range threads {
		if thread.TID == target.PID && thread.Switches == first.Switches {
			t.Errorf("the leader is still as it was before it ran: %+v", thread)
		}
	}
}

func TestARecheckInBulkFindsTheThreadThatRan(t *testing.T) {
	target := restless(t, "crowd").Settle()
	readThreadsOf(t, target.PID, nil) // which needs the iterator
	host := NewHost(Options{})
	defer host.Close()
	p, err := host.Process(t.Context(), target.PID, nil)
	if err != nil {
		t.Fatal(err)
	}
	target.Ask("")
	target.Settle()
	if still := host.open[p].stillSleepers(p, p.Threads); len(still) < bulkThreads/2 || still[target.PID] {
		t.Errorf("the iterator vouches for %v", still)
	}
	for i, now := range host.Recheck(p, p.Threads...) {
		if before := p.Threads[i]; (now != before) != (before.TID == target.PID) {
			t.Errorf("thread %d was %+v, and is %+v", before.TID, before, now)
		}
	}
}

func TestTheIteratorGivesWhatAStopGives(t *testing.T) {
	canary := fixture.Start(t, fixture.Build(t, "harm/canary.c")).Settle()
	registers := func(threads []*snapshot.Thread) map[string][]uint64 {
		byName := map[string][]uint64{}
		for _, thread := range threads {
			for _, register := range snapshot.Native().CalleeSaved {
				value, _ := thread.Regs.Get(register)
				byName[thread.Name] = append(byName[thread.Name], value)
			}
		}
		return byName
	}
	threads := readThreadsOf(t, canary.PID, nil)
	quiet := registers(completeAll(t, Options{}, canary.PID))
	for i, status := range statuses(canary.PID) {
		if thread := threads[i]; status.Switches != thread.Switches || quiet[thread.Name] == nil {
			t.Errorf("%s has run, or its registers are missing: %x", thread.Name, quiet[thread.Name])
		}
	}
	needStops(t)
	stopped := registers(completeAll(t, Options{}, canary.PID))
	for _, name := range []string{"endless_poll", "mutex", "pause", "pipe_read"} {
		if !slices.Equal(quiet[name], stopped[name]) {
			t.Errorf("%s has the registers %x, and %x when it is stopped", name, quiet[name], stopped[name])
		}
	}
	expectUnharmed(t, canary, "disturbed:")
}
