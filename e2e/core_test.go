package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"lockspy/internal/testkit/fixture"
	"lockspy/internal/testkit/guest"
	"lockspy/internal/testkit/reporttest"
	"lockspy/model"
	"lockspy/report"
)

// startPair returns once the threads of cores/pair.c are where they will stay.
func startPair(t *testing.T, argv ...string) *fixture.Process {
	t.Helper()
	return fixture.Start(t, argv...).Settle()
}

// expectPair checks a report on cores/pair.c. Without its files the cycle must still be found.
func expectPair(t *testing.T, r *model.Report, withFiles bool) {
	t.Helper()
	text := reporttest.Text(r, true)
	if len(r.Findings) != 1 || r.Verdict != model.Deadlock || r.Findings[0].Certainty != model.Proven ||
		len(r.Findings[0].Actors) != 2 || !slices.Equal(r.Findings[0].Blocked, []model.ID{{TID: r.Processes[0].PID}}) {
		t.Fatalf("want a proven cycle of two, with main behind it:\n%s", text)
	}
	x := report.NewView(r)
	for _, thread := range x.ActorsOf(r.Findings[0].Actors) {
		if slices.ContainsFunc(x.Stack(thread.Stack), func(f model.Frame) bool { return f.Function == "cross" }) != withFiles {
			t.Fatalf("want the frame in cross: %v\n%s", withFiles, text)
		}
	}
}

func TestCoresAsUsersHaveThem(t *testing.T) {
	program := fixture.Build(t, "cores/pair.c")
	p := startPair(t, program)
	byGcore := fixture.Gcore(t, p.PID)
	byKernel := fixture.KernelCore(t, p.Settle().PID)
	for name, script := range map[string]string{
		"kernel":          `"$@" $KERNEL`,
		"gcore":           `"$@" $GCORE`,
		"redirected":      `"$@" - <$KERNEL`,
		"piped":           `cat $GCORE | "$@" -`,
		"compressed":      `gzip -1 <$KERNEL >$KERNEL.gz; "$@" $KERNEL.gz`,
		"compressed pipe": `gzip -1 <$KERNEL | "$@" /dev/stdin`,
	} {
		t.Run(name, func(t *testing.T) {
			result := fixture.Exec(t, "env", "KERNEL="+byKernel, "GCORE="+byGcore, "sh", "-c", script, "sh", fixture.Lockspy(t), "snapshot", "--format", "json")
			if expectPair(t, result.Report(t), true); result.Status != 1 {
				t.Errorf("exit status %d", result.Status)
			}
		})
	}
	t.Run("rebuilt program", func(t *testing.T) {
		fixture.Run(t, "mv", fixture.Build(t, "cores/pair.c", "-O1"), program)
		r := fixture.Snapshot(t, byKernel)
		if expectPair(t, r, false); !strings.Contains(strings.Join(r.Sentences(), ""), program) {
			t.Errorf("no note names the program: %q", r.Notes)
		}
	})
	t.Run("no files at all", func(t *testing.T) { expectPair(t, fixture.Snapshot(t, "--sysroot", t.TempDir(), byKernel), false) })
}

func TestWaitBeneathAWatchdogsSignal(t *testing.T) {
	for _, compiler := range []string{"cc", "musl-gcc"} {
		t.Run(compiler, func(t *testing.T) {
			p := startPair(t, fixture.BuildWith(t, compiler, "cores/pair.c"), "handler")
			expectPair(t, fixture.Snapshot(t, fixture.KernelCore(t, p.PID)), true)
		})
	}
}

func TestCoresFromAPIDNamespace(t *testing.T) {
	fixture.NeedRoot(t)
	// The kernel sends the first process of a namespace no signal that would end it.
	p := startPair(t, "unshare", "-pf", "sh", "-c", `"$0"; :`, fixture.Build(t, "cores/pair.c"))
	pid := p.Family()[2]
	expectPair(t, fixture.Snapshot(t, fixture.Gcore(t, pid)), true)
	p.Settle()
	expectPair(t, fixture.Snapshot(t, fixture.KernelCore(t, pid)), true)
}

func TestTruncatedCoreSaysSo(t *testing.T) {
	core := fixture.KernelCore(t, startPair(t, fixture.Build(t, "cores/pair.c")).PID)
	if err := os.Truncate(core, 1<<20); err != nil {
		t.Fatal(err)
	}
	if r := fixture.Snapshot(t, core); r.Verdict != model.Deadlock || !strings.Contains(strings.Join(r.Sentences(), ""), "truncated") {
		t.Errorf("%s; notes %q", reporttest.Headline(r), r.Notes)
	}
	const withinNotes = 5000
	if err := os.Truncate(core, withinNotes); err != nil {
		t.Fatal(err)
	}
	expectOutput(t, fixture.Exec(t, fixture.Lockspy(t), "snapshot", core), 2, "truncated")
}

func TestSilentPipeEndsAtTheTimeout(t *testing.T) {
	fifo := filepath.Join(t.TempDir(), "fifo")
	fixture.Run(t, "mkfifo", fifo)
	if result := fixture.Exec(t, fixture.Lockspy(t), "snapshot", "--timeout", "50ms", fifo); result.Status != 2 || !strings.Contains(result.Stderr, "--timeout") {
		t.Errorf("%+v", result)
	}
}

func TestCoreFromTheOtherArchitecture(t *testing.T) {
	g := guest.Boot(t)
	program := g.Build(t, "cores/pair.c")
	for _, mode := range []string{"plain", "handler"} {
		pid := g.Run(t, fmt.Sprintf("ulimit -c unlimited; ulimit -s 256; start %s %s", program, mode))
		core := fmt.Sprintf("/%s.core", mode)
		g.Run(t, fmt.Sprintf("settle %s; kill -ABRT %[1]s; while [ -e /proc/%[1]s/exe ]; do usleep 20000; done; cp /tmp/%[1]s/core %s", pid, core))
		expectPair(t, fixture.Snapshot(t, "--sysroot", g.Root, g.Root+core), true)
		if mode == "plain" {
			expectPair(t, fixture.Snapshot(t, "--sysroot", t.TempDir(), g.Root+core), false)
		}
	}

	native := fixture.Build(t, "cores/pair.c", "-static")
	core := g.Add(t, fixture.KernelCore(t, startPair(t, "sh", "-c", `ulimit -s 256; exec "$0"`, native).PID))
	fixture.Run(t, "install", "-D", native, g.Root+"/foreign"+native)
	result := g.Sh(t, "lockspy snapshot --format json --timeout 5m --sysroot /foreign "+core)
	expectPair(t, result.Report(t), true)
}
