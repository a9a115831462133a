package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"lockspy/internal/procfs"
	"lockspy/internal/testkit/fixture"
	"lockspy/internal/testkit/reporttest"
	"lockspy/model"
)

// These tests put the one plain deadlock in awkward circumstances.
var plainDeadlock = mutexCases[0]

func leaderStatus(pid int) procfs.Status {
	status, _ := procfs.Root.Status(procfs.Path(pid, "status"))
	return status
}

func expectHeadline(t *testing.T, r *model.Report, want string) {
	t.Helper()
	if !strings.Contains(reporttest.Headline(r), want) {
		t.Errorf("headline %q lacks %q", reporttest.Headline(r), want)
	}
}

func threadHasFrame(r *model.Report, thread model.Actor, function string) bool {
	return slices.ContainsFunc(r.Stacks[thread.Stack], func(f model.Frame) bool { return f.Function == function })
}

func TestStoppedProcess(t *testing.T) {
	p := plainDeadlock.start(t, fixture.Build(t, "locks/mutexes.c"))
	_ = syscall.Kill(p.PID, syscall.SIGSTOP)
	fixture.Until(t, "it stops", func() bool { return leaderStatus(p.PID).State == 'T' })
	r := fixture.Snapshot(t, p.Settle().Arg())
	plainDeadlock.check(t, r, true)
	expectHeadline(t, r, "stopped")
	fixture.Until(t, "it is still stopped", func() bool { return leaderStatus(p.PID).State == 'T' })
}

func TestTimedWaitAfterAStop(t *testing.T) {
	timed := mutexCases[slices.IndexFunc(mutexCases, func(c hangCase) bool { return c.scenario == "timed" })]
	p := timed.start(t, fixture.Build(t, "locks/mutexes.c"))
	_ = syscall.Kill(p.PID, syscall.SIGSTOP)
	fixture.Until(t, "it stops", func() bool { return leaderStatus(p.PID).State == 'T' })
	p.Settle()
	_ = syscall.Kill(p.PID, syscall.SIGCONT)
	timed.check(t, fixture.Snapshot(t, p.Settle().Arg()), true)
}

func TestAlreadyTraced(t *testing.T) {
	binary := fixture.Build(t, "locks/mutexes.c")
	for _, tracer := range [][]string{{"strace", "-f", "-o", os.DevNull}, {"gdb", "-nx", "-q", "-batch", "-ex", "run", "--args"}} {
		family := plainDeadlock.start(t, append(tracer, binary)...).Family()
		r := fixture.Snapshot(t, strconv.Itoa(family[len(family)-1]))
		plainDeadlock.check(t, r, true)
		expectNote(t, r, "traced by process")
	}
}

func TestReplacedBinary(t *testing.T) {
	binary := fixture.Build(t, "locks/mutexes.c")
	p := plainDeadlock.start(t, binary)
	if err := os.Rename(fixture.Build(t, "locks/waits.c"), binary); err != nil {
		t.Fatal(err)
	}
	plainDeadlock.check(t, fixture.Snapshot(t, p.Arg()), true)
}

func TestInNamespaces(t *testing.T) {
	if fixture.Need(t, "unshare"); fixture.Exec(t, "unshare", "-Urpfm", "true").Status != 0 {
		fixture.Unavailable(t, "user namespaces are not allowed")
	}
	// The program exists only in the target's own mount namespace.
	script := `mount -t tmpfs none "$1" && cp "$0" "$1/inner" && exec "$1/inner" "$2"`
	family := plainDeadlock.start(t, "unshare", "-Urpfm", "--mount-proc", "sh", "-c", script, fixture.Build(t, "locks/mutexes.c"), t.TempDir()).Family()
	plainDeadlock.check(t, fixture.Snapshot(t, strconv.Itoa(family[1])), true)
}

func TestStopFindsTheSameHangs(t *testing.T) {
	for source, cases := range map[string][]hangCase{"locks/mutexes.c": mutexCases, "locks/waits.c": waitCases} {
		binary := fixture.Build(t, source)
		for _, c := range cases {
			t.Run(c.scenario, func(t *testing.T) {
				p := c.start(t, binary)
				fixture.Until(t, "it is judged as without --stop", func() bool {
					return len(c.mismatches(fixture.Snapshot(t, "--stop", p.Arg()), true)) == 0
				})
			})
		}
	}
}

// withPoorerProc returns a command line for a look at a process that stands still. In it each thread
// has only the named files, and a status that is a copy, without NSpid and without switches counted.
func withPoorerProc(t *testing.T, pid int, files string, flags ...string) []string {
	fixture.NeedRoot(t)
	const script = `set -e; real=$1/$2/task; poor=/proc/$2/task; files=$3
		mount --bind /proc "$1"; mount --make-private "$1"; mount -t tmpfs none $poor
		for tid in $(ls $real); do
			mkdir $poor/$tid
			sed '/^NS/d; /ctxt_switches/d' $real/$tid/status >$poor/$tid/status
			for file in $files; do ln -s $real/$tid/$file $poor/$tid; done
		done
		mount --bind $poor/$2/status /proc/$2/status
		shift 3; exec "$@"`
	id := strconv.Itoa(pid)
	return append([]string{"unshare", "-m", "sh", "-c", script, "sh", t.TempDir(), id, files, fixture.Lockspy(t), "snapshot", "--format", "json", id}, flags...)
}

func TestWithoutSyscallFile(t *testing.T) {
	p := plainDeadlock.start(t, fixture.Build(t, "locks/mutexes.c"))
	expectRefusal(t, "--stop", withPoorerProc(t, p.PID, "stat")...)
	fixture.Until(t, "--stop finds the deadlock", func() bool {
		r := fixture.Exec(t, withPoorerProc(t, p.Settle().PID, "stat", "--stop")...).Report(t)
		return len(plainDeadlock.mismatches(r, true)) == 0
	})
}

func TestInNamespaceWithoutNSpid(t *testing.T) {
	fixture.NeedRoot(t)
	family := plainDeadlock.start(t, "unshare", "-pf", fixture.Build(t, "locks/mutexes.c")).Family()
	plainDeadlock.check(t, fixture.Exec(t, withPoorerProc(t, family[1], "stat syscall", "--no-stop")...).Report(t), true)
}

func TestFrozenProcess(t *testing.T) {
	fixture.NeedRoot(t)
	binary, tried := fixture.Build(t, "locks/mutexes.c"), 0
	for _, freezer := range []struct{ mount, control, on, off, state, frozen string }{
		{"/sys/fs/cgroup", "cgroup.freeze", "1", "0", "cgroup.events", "frozen 1"},
		{"/sys/fs/cgroup/unified", "cgroup.freeze", "1", "0", "cgroup.events", "frozen 1"},
		{"/sys/fs/cgroup/freezer", "freezer.state", "FROZEN", "THAWED", "freezer.state", "FROZEN"},
	} {
		if _, err := os.Stat(filepath.Join(freezer.mount, "cgroup.procs")); err != nil {
			continue
		}
		group, err := os.MkdirTemp(freezer.mount, "lockspy-test-")
		if err != nil {
			continue
		}
		tried++
		t.Run(freezer.mount, func(t *testing.T) {
			write := func(name, text string) {
				if err := os.WriteFile(filepath.Join(group, name), []byte(text), 0); err != nil {
					t.Error(err)
				}
			}
			t.Cleanup(func() { fixture.Until(t, "the cgroup is removed", func() bool { return os.Remove(group) == nil }) })
			p := plainDeadlock.start(t, binary)
			write("cgroup.procs", p.Arg())
			write(freezer.control, freezer.on)
			defer write(freezer.control, freezer.off)
			fixture.Until(t, "it is frozen", func() bool {
				state, _ := os.ReadFile(filepath.Join(group, freezer.state))
				return strings.Contains(string(state), freezer.frozen)
			})
			r := fixture.Snapshot(t, p.Arg())
			plainDeadlock.check(t, r, true)
			expectHeadline(t, r, "frozen")
		})
	}
	if tried == 0 {
		fixture.Unavailable(t, "no cgroup can be made")
	}
}

func TestVforkParent(t *testing.T) {
	p := fixture.Start(t, fixture.Build(t, "harm/restless.c"), "vforking")
	fixture.Until(t, "the child exists", func() bool { return len(p.Family()) == 2 })
	r := fixture.Snapshot(t, p.Settle().Arg())
	forker := threadNamed(t, r, "forker")
	if r.Verdict != model.Clear || forker.State != model.Uninterruptible || len(r.Stacks[forker.Stack]) == 0 {
		t.Errorf("verdict %s, thread %+v", r.Verdict, forker)
	}
	expectHeadline(t, r, "D state")
}

func TestEveryStackWithoutHarm(t *testing.T) {
	for _, optimise := range []string{"-O0", "-O2"} {
		canary := fixture.Start(t, fixture.Build(t, "harm/canary.c", optimise)).Settle()
		for _, stopping := range []string{"--no-stop=false", "--no-stop"} {
			r := fixture.SnapshotWithoutBPF(t, stopping, canary.Arg())
			for _, thread := range r.Threads {
				if thread.PID == canary.PID && thread.TID != canary.PID && !threadHasFrame(r, thread, "in_"+thread.Name) {
					t.Errorf("%s %s: %s has the stack %+v", optimise, stopping, thread.Name, r.Stacks[thread.Stack])
				}
			}
		}
		if got := canary.Settle().Ask(""); got != "disturbed:" {
			t.Error(got)
		}
	}
}

func TestChangingTargetsRaiseNoAlarm(t *testing.T) {
	binary := fixture.Build(t, "harm/restless.c")
	for _, scenario := range []string{"churning", "execing", "flitting"} {
		t.Run(scenario, func(t *testing.T) {
			p := fixture.Start(t, binary, scenario)
			for range 30 {
				if got := fixture.Exec(t, fixture.Lockspy(t), "snapshot", p.Arg()); got.Status == 1 || got.Status != 0 && !strings.Contains(got.Stderr, "try again") {
					t.Fatalf("%+v", got)
				}
			}
		})
	}
}

func TestTimeRunsOut(t *testing.T) {
	p := fixture.Start(t, fixture.Build(t, "harm/restless.c"), "crowd")
	got := fixture.Exec(t, fixture.Lockspy(t), "snapshot", p.Arg(), "--timeout", "1us", "--format", "json")
	if r := got.Report(t); got.Status != 2 || !r.TimedOut || len(r.Notes) == 0 || !strings.Contains(got.Stderr, "--timeout") {
		t.Errorf("%+v", got)
	}
}

// expectRefusal checks that a look fails with exit status 2, its cause, and no report.
func expectRefusal(t *testing.T, cause string, argv ...string) {
	t.Helper()
	checkRefusal(t, fixture.Exec(t, argv...), cause)
}

func checkRefusal(t *testing.T, got fixture.Result, cause string) {
	t.Helper()
	if got.Status != 2 || got.Stdout != "" || !strings.Contains(got.Stderr, cause) {
		t.Errorf("%+v, want status 2 and %q", got, cause)
	}
}

func TestTargetsThatCannotBeRead(t *testing.T) {
	lockspy := fixture.Lockspy(t)
	expectRefusal(t, "no process has PID", lockspy, "snapshot", "4194305")

	zombie := exec.Command("true")
	if err := zombie.Start(); err != nil {
		t.Fatal(err)
	}
	fixture.Until(t, "it exits", func() bool { return leaderStatus(zombie.Process.Pid).State == 'Z' })
	expectRefusal(t, "has exited", lockspy, "snapshot", strconv.Itoa(zombie.Process.Pid))
	_ = zombie.Wait()

	if runtime.GOARCH == "amd64" {
		narrow := fixture.Start(t, fixture.Build(t, "harm/thirtytwo.c", "-m32", "-nostdlib", "-static", "-fno-pie", "-no-pie"))
		expectRefusal(t, "32-bit", lockspy, "snapshot", narrow.Arg())
	}
}

func TestMissingRights(t *testing.T) {
	fixture.NeedRoot(t)
	// Another user cannot reach the test's own folders.
	public, err := os.MkdirTemp("", "lockspy-test-")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(public) })
	fixture.Run(t, "cp", fixture.Lockspy(t), fixture.Build(t, "harm/restless.c"), public)
	fixture.Run(t, "chmod", "-R", "a+rX", public)
	lockspy, restless := filepath.Join(public, "lockspy"), filepath.Join(public, "restless")
	as := func(uid int, argv ...string) []string {
		return append([]string{"setpriv", fmt.Sprint("--reuid=", uid), fmt.Sprint("--regid=", uid), "--clear-groups"}, argv...)
	}

	theirs := fixture.Start(t, as(61001, restless, "ignoring")...).Arg()
	expectRefusal(t, "another user", as(61002, lockspy, "snapshot", theirs)...)
	expectRefusal(t, "CAP_SYS_PTRACE", "setpriv", "--bounding-set=-all", lockspy, "snapshot", theirs)
	expectRefusal(t, "lacks the capability CAP_DAC_READ_SEARCH", "setpriv", "--bounding-set=-all,+sys_ptrace", lockspy, "snapshot", theirs)
	expectRefusal(t, "not dumpable", as(61001, lockspy, "snapshot", fixture.Start(t, as(61001, restless, "secretive")...).Arg())...)
	if got := fixture.Exec(t, as(61001, lockspy, "snapshot", "--all", theirs)...); got.Status != 0 || !strings.Contains(got.Stdout, "poll_for_good") {
		t.Errorf("its own user got %+v", got)
	}
}
