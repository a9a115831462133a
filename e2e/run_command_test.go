package e2e

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"lockspy/internal/testkit/fixture"
	"lockspy/model"
)

func TestRunLeavesTheCommandItsStreamsAndStatus(t *testing.T) {
	lockspy := fixture.Lockspy(t)
	for script, want := range map[string]fixture.Result{
		`echo in | $0 run -o /dev/null -- sh -c 'cat; echo err >&2; exit 7'`: {Stdout: "in\n", Stderr: "err\n", Status: 7},
		`$0 run -o /dev/null sh -c 'echo $0 $1 >&3' --all -o 3>&1`:           {Stdout: "--all -o\n"},
		`$0 run -o /dev/null -- sh -c 'kill -KILL $$'`:                       {Status: 137},
		`trap '' HUP; $0 run -o /dev/null -- sh -c 'kill -HUP $$; echo on'`:  {Stdout: "on\n"},
		`$0 run -o /dev/null -- env -i A=1 env`:                              {Stdout: "A=1\n"},
	} {
		if got := fixture.Exec(t, "sh", "-c", script, lockspy); got != want {
			t.Errorf("%s: %+v, want %+v", script, got, want)
		}
	}
}

func TestRunDoesNotDisturbWhatOutlivesIt(t *testing.T) {
	t.Setenv("TMPDIR", t.TempDir())
	daemon := `parent=$PPID; (while kill -0 $parent 2>/dev/null; do sleep 0.01; done; /bin/echo later) &`
	if got := fixture.Exec(t, fixture.Lockspy(t), "run", "-o", os.DevNull, "sh", "-c", daemon); got != (fixture.Result{Stdout: "later\n"}) {
		t.Errorf("%+v", got)
	}
}

func TestRunSaysWhyItCannotStart(t *testing.T) {
	lockspy, kept := fixture.Lockspy(t), filepath.Join(t.TempDir(), "kept")
	if err := os.WriteFile(kept, []byte("an old trace"), 0o600); err != nil {
		t.Fatal(err)
	}
	expectOutput(t, fixture.Exec(t, lockspy, "run"), 2, "name a command")
	expectOutput(t, fixture.Exec(t, lockspy, "run", "--trace", kept, "no-such-command"), 127, "command not found")
	expectOutput(t, fixture.Exec(t, lockspy, "run", kept), 126, "permission denied")
	expectOutput(t, fixture.Exec(t, lockspy, "run", "--trace", "/no/such/folder", "true"), 2, "another --trace")
	if left, _ := os.ReadFile(kept); string(left) != "an old trace" {
		t.Error("a command that was not found cost the old trace")
	}
}

func TestRunForwardsSignals(t *testing.T) {
	t.Setenv("TMPDIR", t.TempDir())
	echoes := `for s in HUP INT USR1 TERM; do trap "echo $s" $s; done; echo ready; while :; do sleep 0.01; done`
	p := fixture.Start(t, fixture.Lockspy(t), "run", "-o", os.DevNull, "sh", "-c", echoes)
	for name, signal := range map[string]syscall.Signal{"HUP": syscall.SIGHUP, "INT": syscall.SIGINT, "USR1": syscall.SIGUSR1, "TERM": syscall.SIGTERM} {
		if err := syscall.Kill(p.PID, signal); err != nil {
			t.Fatal(err)
		}
		if got := p.Line(); got != name {
			t.Errorf("got %s, want %s", got, name)
		}
	}
}

func TestRunLeavesTheCommandItsTerminal(t *testing.T) {
	counts := `n=0; trap 'n=$((n+1)); echo interrupted' INT; test -t 1 && echo name?; until read name </dev/tty; do :; done; echo $name pressed $n; exit 5`
	ui := startOnTerminal(t, fixture.Lockspy(t), "run", "sh", "-c", counts)
	ui.expect("", "name?")
	ui.expect("\x03", "interrupted")
	ui.expect("ada\r", "ada pressed 1", "CLEAR")
	ui.ends(5)
}

func TestRunAttachBrowsesTheHangBeforeEndingIt(t *testing.T) {
	ui := startOnTerminal(t, fixture.Lockspy(t), "run", "--attach", fixture.Build(t, "run/hangs.c"), "pair")
	ui.expect("", "DEADLOCK", "buyer", "quit")
	if family := (&fixture.Process{PID: ui.cmd.Process.Pid}).Family(); len(family) < 2 {
		t.Error("the command was ended while it was being browsed")
	}
	ui.expect("q", "open_orders", "The command was ended")
	ui.ends(1)
}

func TestRunTimeoutReportsOnTheWholeTree(t *testing.T) {
	t.Parallel()
	// Under load the tree may not be complete by a short deadline.
	for _, timeout := range []string{"300ms", "3s", "30s"} {
		result := underRun(t, "--timeout", timeout, "sh", "-c", "sleep 3600 | cat; echo went on")
		r := result.Report(t)
		if result.Status != 124 || r.Verdict != model.Clear {
			t.Fatalf("exit status %d: %s", result.Status, result.Stdout)
		}
		has := func(name string) bool {
			return slices.ContainsFunc(r.Threads, func(t model.Actor) bool { return t.Name == name && len(r.Stacks[t.Stack]) > 0 })
		}
		if has("sh") && has("sleep") && has("cat") {
			return
		}
	}
	t.Error("the report lacks a process or a stack")
}

func TestRunRaisesNoAlarmOnRealPrograms(t *testing.T) {
	for name, command := range map[string]string{
		"sqlite3": `sqlite3 :memory: 'pragma threads=2; create table t(a); with recursive c(x) as (select 1 union all select x+1 from c limit 50000)
			insert into t select x*7919%10007 from c; create index i on t(a); select sum(a) from t'`,
		"xz":      `seq 200000 | xz -T2 -1 --block-size=100k | xz -T2 -d | cksum`,
		"python3": `python3 ` + fixture.Path("run/workers.py"),
		"java":    `java ` + fixture.Path("run/Workers.java"),
		"redis-server": `redis-server --port 0 --unixsocket s --io-threads 2 >/dev/null & until redis-cli -s s ping 2>/dev/null; do sleep 0.02; done
			redis-cli -s s -r 200 incr n | tail -1; redis-cli -s s bgsave; redis-cli -s s flushall async; redis-cli -s s shutdown nosave; wait`,
	} {
		t.Run(name, func(t *testing.T) {
			fixture.Need(t, name)
			t.Parallel()
			command := "cd " + t.TempDir() + "; " + command
			want, got := fixture.Exec(t, "sh", "-c", command), fixture.Exec(t, fixture.Lockspy(t), "run", "sh", "-c", command)
			if got.Stdout != want.Stdout || got.Stdout == "" || got.Status != 0 || !strings.HasPrefix(got.Stderr, want.Stderr+"CLEAR") || !strings.Contains(got.Stderr, "Recorded") {
				t.Errorf("%+v, want %+v", got, want)
			}
		})
	}
}
