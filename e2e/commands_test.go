package e2e

import (
	"debug/elf"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"lockspy/internal/testkit/fixture"
	"lockspy/model"
)

func TestDemoIsAsInTheReadme(t *testing.T) {
	scratch := t.TempDir()
	got := fixture.Exec(t, "env", "TMPDIR="+scratch, fixture.Lockspy(t), "demo")
	readme, err := os.ReadFile("../README.md")
	if err != nil {
		t.Fatal(err)
	}
	ids := regexp.MustCompile(`\d+\)`)
	shown := ids.ReplaceAllString("demo\n"+withoutAges(got.Stdout)+"```", ")")
	if got.Status != 0 || !strings.Contains(ids.ReplaceAllString(string(readme), ")"), shown) {
		t.Errorf("the README does not show this: %+v", got)
	}
	if left, _ := os.ReadDir(scratch); len(left) > 0 {
		t.Errorf("left behind: %v", left)
	}
}

func TestBinaryIsStatic(t *testing.T) {
	binary, err := elf.Open(fixture.Lockspy(t))
	if err != nil {
		t.Fatal(err)
	}
	defer binary.Close()
	if slices.ContainsFunc(binary.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_INTERP }) {
		t.Error("lockspy needs a dynamic loader")
	}
}

func TestExitStatus(t *testing.T) {
	lockspy, binary := fixture.Lockspy(t), fixture.Build(t, "locks/mutexes.c")
	pidOf := func(scenario string) string { return hangCase{scenario: scenario}.start(t, binary).Arg() }
	hung, probably, slow := pidOf("normal"), pidOf("inherit"), pidOf("slow_holder")
	for _, c := range []struct {
		args   []string
		status int
		says   string
	}{
		{[]string{hung}, 1, "DEADLOCK"},
		{[]string{hung, "--proven"}, 1, "DEADLOCK"},
		{[]string{" " + hung + "\r\n" + slow + "," + hung}, 1, "DEADLOCK"},
		{[]string{"--format", "DOT", hung, "--timeout", "30"}, 1, "digraph"},
		{[]string{probably}, 1, "DEADLOCK"},
		{[]string{"--proven", probably}, 0, "DEADLOCK"},
		{[]string{slow}, 0, "CONTENDED"},
		{[]string{hung, "--output", "/nonexistent/report"}, 2, "DEADLOCK"},
	} {
		if got := fixture.Exec(t, append([]string{lockspy, "snapshot"}, c.args...)...); got.Status != c.status || !strings.Contains(got.Stdout, c.says) {
			t.Errorf("%q: %+v, want status %d and %q", c.args, got, c.status, c.says)
		}
	}
}

func TestSavedReportPrintsTheSame(t *testing.T) {
	lockspy, saved := fixture.Lockspy(t), filepath.Join(t.TempDir(), "hang.json")
	p := plainDeadlock.start(t, fixture.Build(t, "locks/mutexes.c"))
	if got := fixture.Exec(t, lockspy, "snapshot", "-f", "json", "-o", saved, p.Arg()); got.Status != 1 || got.Stdout != "" {
		t.Fatalf("%+v", got)
	}
	printed := func(target string) fixture.Result {
		got := fixture.Exec(t, lockspy, "snapshot", "--all", target)
		got.Stdout = withoutAges(strings.Join(strings.Fields(got.Stdout), " "))
		return got
	}
	if live, again := printed(p.Arg()), printed(saved); live != again {
		t.Errorf("live %+v\nsaved %+v", live, again)
	}
}

func TestSeveralTargetsMakeOneReport(t *testing.T) {
	lockspy, saved, binary := fixture.Lockspy(t), filepath.Join(t.TempDir(), "slow.json"), fixture.Build(t, "locks/mutexes.c")
	slow := hangCase{scenario: "slow_holder"}.start(t, binary)
	fixture.Exec(t, lockspy, "snapshot", "-f", "json", "-o", saved, slow.Arg())
	r := fixture.Snapshot(t, saved, plainDeadlock.start(t, binary).Arg())
	r.Threads = slices.DeleteFunc(r.Threads, func(thread model.Actor) bool { return thread.PID == slow.PID })
	if plainDeadlock.check(t, r, true); len(r.Processes) != 2 {
		t.Errorf("processes %+v", r.Processes)
	}
	expectRefusal(t, "once for each", lockspy, "snapshot", saved, slow.Arg())
}

func TestBadCommandLines(t *testing.T) {
	lockspy := fixture.Lockspy(t)
	expectRefusal(t, "name a PID", lockspy, "snapshot")
	expectRefusal(t, "pidof", lockspy, "snapshot", "no-such-name")
	expectRefusal(t, "text, json, dot", lockspy, "snapshot", "--format", "xml", "1")
	expectRefusal(t, "positive duration", lockspy, "snapshot", "--timeout", "soon", "1")
	expectRefusal(t, "positive duration", lockspy, "watch", "--grace", "-1s", "1")
	expectRefusal(t, "only live processes", lockspy, "snapshot", "--grace", "1s", "core")
	expectRefusal(t, "--help", lockspy, "snapshot", "--bogus", "1")
	expectRefusal(t, "lockspy snapshot 4121", lockspy, "4121")
}

func TestOutputNeverOverwritesAnInput(t *testing.T) {
	lockspy, original := fixture.Lockspy(t), fixture.Path("run/inversion.trace")
	for _, line := range []string{
		"snapshot -o in in", "snapshot -o soft ./in", "snapshot -o in hard", "snapshot -o in - <in", "snapshot -o /dev/stdin - <in",
		"view -o in in", "attach -o in in", "snapshot -f promela -o in in",
		"run --trace in -o in touch ran", "run --trace hard -o soft touch ran", "run -o in touch ran <in", "run --trace in touch ran <in",
		"run --trace new -o ./new touch ran", "run --trace new -o dangling touch ran", "run -o in ./in",
	} {
		dir := t.TempDir()
		const prepare = "cd $1; cp $2 in; chmod 700 in; ln in hard; ln -s in soft; ln -s new dangling; $0 "
		expectRefusal(t, "overwrite", "sh", "-c", prepare+line, lockspy, dir, original)
		fixture.Run(t, "sh", "-c", "cd $0 && cmp in $1 && test ! -e ran -a ! -e new", dir, original)
	}
	expectOutput(t, fixture.Exec(t, lockspy, "run", "--trace", os.DevNull, "-o", os.DevNull, "true"), 0)
}
