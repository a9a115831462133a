package e2e

import (
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"lockspy/internal/testkit/fixture"
	"lockspy/internal/testkit/guest"
	"lockspy/internal/testkit/reporttest"
	"lockspy/model"
)

// Emulation is slow, so the deadline is long.
const guestSnapshot = "lockspy snapshot --format json --timeout 2m "

// TestInGuest has what needs arm64, or a system-wide setting.
func TestInGuest(t *testing.T) {
	t.Parallel()
	g := guest.Boot(t)
	t.Run("mutexes", func(t *testing.T) { runInGuest(t, g, "locks/mutexes.c", mutexCases) })
	t.Run("static stripped mutexes", func(t *testing.T) { runInGuest(t, g, "locks/mutexes.c", mutexCases, "-static", "-s") })
	t.Run("waits", func(t *testing.T) { runInGuest(t, g, "locks/waits.c", waitCases) })
	t.Run("processes", func(t *testing.T) { runInGuest(t, g, "locks/processes.c", liveOnlyCases(processCases)) })
	t.Run("Go", func(t *testing.T) { testGoInGuest(t, g) })
	t.Run("Python", func(t *testing.T) { testPythonInGuest(t, g) })
	t.Run("task iterator", func(t *testing.T) { testTaskIterator(t, g) })
	t.Run("no harm", func(t *testing.T) { testNoHarm(t, g) })
	t.Run("no samples", func(t *testing.T) { testWithoutSamples(t, g) })
	t.Run("core handler", func(t *testing.T) { testCoreHandler(t, g) })
	t.Run("run", func(t *testing.T) { testRunInGuest(t, g) })
	t.Run("Yama", func(t *testing.T) { testYama(t, g) }) // last: scope 3 cannot be undone
}

func liveOnlyCases(cases []hangCase) []hangCase {
	cases = slices.Clone(cases)
	for i := range cases {
		cases[i].traits |= liveOnly
	}
	return cases
}

// runInGuest checks each case live, with and without stops, and then as a kernel core, there and on this machine.
func runInGuest(t *testing.T, g *guest.Guest, source string, cases []hangCase, flags ...string) {
	binary, symbols := g.Build(t, source, flags...), !slices.Contains(flags, "-s")
	for _, c := range cases {
		t.Run(c.scenario, func(t *testing.T) {
			pid := g.Start(t, binary+" "+c.scenario)
			look := func(args string) *model.Report { return g.Sh(t, guestSnapshot+args).Report(t) }
			if c.traits&restless != 0 { // a look rightly gives up on a spinning thread that emulation has starved
				fixture.Until(t, "it is seen to hang", func() bool { return len(c.mismatches(look(pid), symbols)) == 0 })
				return
			}
			g.Run(t, "settle "+pid)
			withoutBPF := func(args string) *model.Report { return g.Sh(t, "LOCKSPY_NO_BPF=1 "+guestSnapshot+args).Report(t) }
			c.check(t, withoutBPF("--no-stop "+pid), symbols)
			live := withoutBPF(pid)
			c.check(t, live, symbols)
			c.check(t, look(pid), symbols)
			if c.traits&liveOnly != 0 {
				return
			}
			c.check(t, look("--stop "+pid), symbols)
			g.Run(t, "settle "+pid)
			core := path.Join(path.Dir(binary), "core."+pid)
			g.Run(t, fmt.Sprintf("dump %s %s", pid, core))
			c.checkCore(t, look(core), live, symbols)
			c.checkCore(t, fixture.Snapshot(t, "--sysroot", g.Root, g.Root+core), live, symbols)
		})
	}
}

// checkCore is check for a core, which records neither threads' names nor signal handlers.
func (c hangCase) checkCore(t *testing.T, core, live *model.Report, symbols bool) {
	t.Helper()
	for i, thread := range core.Threads {
		core.Threads[i].Name = strings.Join(threadNames(live, reporttest.IDs(thread.TID)), "")
	}
	if isAlone := len(c.causes) == 1 && len(c.causes[0]) == 1; c.verdict == stuck || isAlone {
		c.certainty = ""
	}
	c.check(t, core, symbols)
}

func testGoInGuest(t *testing.T, g *guest.Guest) {
	binary := filepath.Join(t.TempDir(), "scenes")
	fixture.Run(t, "env", "GOARCH=arm64", "go", "-C", fixture.Path("golang"), "build", "-buildvcs=false", "-ldflags=-s -w", "-o", binary, "./scenes")
	binary = g.Add(t, binary)
	look := func(scene string) *model.Report { return g.Sh(t, guestSnapshot+g.Start(t, binary+" "+scene)).Report(t) }
	expectGoHangs(t, look("hangs"))
	expectGoFindings(t, look("healthy"))
}

func testPythonInGuest(t *testing.T, g *guest.Guest) {
	fixture.Run(t, "cp", "-a", fixture.Prepared(t, "python-arm64"), g.Root+"/python")
	fixture.Run(t, "cp", "-a", fixture.Path("python"), g.Root+"/scripts")
	for script, c := range map[string]pythonCase{"threads.py": pythonThreadCases[0], "tasks.py": pythonTaskCases[0]} {
		pid := g.Start(t, fmt.Sprintf("env LD_LIBRARY_PATH=/python/lib/aarch64-linux-gnu /python/bin/python3.11 -B /scripts/%s %s", script, c.scenario))
		g.Run(t, "settle "+pid)
		if wrong := c.mismatch(g.Sh(t, guestSnapshot+pid).Report(t), anyActor); wrong != "" {
			t.Error(wrong)
		}
	}
}

func testCoreHandler(t *testing.T, g *guest.Guest) {
	handler := g.Add(t, fixture.Path("../deploy/lockspy-core-handler"))
	pid := g.Start(t, g.Build(t, "locks/mutexes.c")+" normal")
	g.Run(t, "settle "+pid)
	live := g.Sh(t, guestSnapshot+pid).Report(t)
	saved := g.Sh(t, fmt.Sprintf(`
		echo '|%s %%P %%t /tmp/cores' >/proc/sys/kernel/core_pattern
		echo 16 >/proc/sys/kernel/core_pipe_limit
		kill -ABRT %s
		while [ -d /proc/%[2]s ]; do usleep 20000; done
		echo core >/proc/sys/kernel/core_pattern
		cat /tmp/cores/*.log >&2
		cat /tmp/cores/*.json`, handler, pid))
	mutexCases[0].checkCore(t, saved.Report(t), live, true)
	mutexCases[0].checkCore(t, g.Sh(t, guestSnapshot+"/tmp/cores/*.gz").Report(t), live, true)
}

func testYama(t *testing.T, g *guest.Guest) {
	pid := g.Start(t, "su nobody -c 'echo ready; exec sleep 3600'")
	for _, c := range []struct {
		scope         int
		user, refusal string
	}{
		{0, "nobody", ""},
		{1, "nobody", "kernel.yama.ptrace_scope is 1"},
		{1, "root", ""},
		{2, "nobody", "kernel.yama.ptrace_scope is 2"},
		{2, "root", ""},
		{3, "nobody", "kernel.yama.ptrace_scope is 3"},
		{3, "root", "kernel.yama.ptrace_scope is 3"},
	} {
		t.Run(fmt.Sprint("scope ", c.scope, " ", c.user), func(t *testing.T) {
			g.Run(t, fmt.Sprintf("echo %d >/proc/sys/kernel/yama/ptrace_scope", c.scope))
			result := g.Sh(t, fmt.Sprintf("su %s -c '%s'", c.user, guestSnapshot+pid))
			if c.refusal != "" {
				checkRefusal(t, result, c.refusal)
			} else if r := result.Report(t); r.Verdict != healthy || len(r.Stacks[r.Threads[0].Stack]) == 0 {
				t.Errorf("want a clear report with a stack, got %s", result.Stdout)
			}
		})
	}
}

// testWithoutSamples needs Debian's kernel, on which level 3 refuses perf_event_open to ordinary users.
func testWithoutSamples(t *testing.T, g *guest.Guest) {
	g.Run(t, fmt.Sprintf("echo 3 >/proc/sys/kernel/perf_event_paranoid; echo 0 >/proc/sys/kernel/yama/ptrace_scope; cp %s /tmp/restless; chmod a+rx /tmp/restless", g.Build(t, "harm/restless.c")))
	pid := g.Start(t, "su nobody -c 'exec /tmp/restless leader_computing'")
	look := func(args string) *model.Report { return g.Sh(t, "su nobody -c '"+guestSnapshot+args+"'").Report(t) }
	if r := look(pid); !strings.Contains(r.Threads[0].Gap, "--stop") {
		t.Errorf("the computing thread is %+v", r.Threads[0])
	}
	if r := look("--stop " + pid); !threadHasFrame(r, r.Threads[0], "main") {
		t.Errorf("under --stop its stack is %+v", r.Stacks[r.Threads[0].Stack])
	}
}

// testNoHarm matters most on arm64, where a call that a stop has interrupted cannot be repaired.
func testNoHarm(t *testing.T, g *guest.Guest) {
	restless := g.Build(t, "harm/restless.c")
	for name, c := range map[string]struct{ command, prepare, frame, unharmed string }{
		"canary":    {g.Build(t, "harm/canary.c"), "settle", "in_epoll", "disturbed:"},
		"flitting":  {restless + " flitting", "true", "main", "0"},
		"napping":   {restless + " napping", "true", "write_after_rest", "0"},
		"signalled": {restless + " signalled", "true", "main", "0"},
		"computing": {restless + " computing", "true", "crunch", "0"},
	} {
		t.Run(name, func(t *testing.T) {
			pid := g.Start(t, c.command)
			reports := g.Run(t, fmt.Sprintf("%s %s; for off in 1 1 1 1 1 1 1 1 '' ''; do LOCKSPY_NO_BPF=$off %s; done", c.prepare, pid, guestSnapshot+pid))
			if !strings.Contains(reports, `"`+c.frame+`"`) {
				t.Errorf("no report has a frame %s", c.frame)
			}
			if answer := g.Run(t, "ask "+pid); answer != c.unharmed {
				t.Errorf("it answers %q, want %q", answer, c.unharmed)
			}
		})
	}
}
