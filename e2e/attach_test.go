package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"lockspy/internal/testkit/fixture"
	"lockspy/internal/testkit/vterm"
	"lockspy/model"
)

// onTerminal is a command that runs on a terminal of its own.
type onTerminal struct {
	*vterm.Terminal
	t      *testing.T
	cmd    *exec.Cmd
	before unix.Termios
}

func startOnTerminal(t *testing.T, argv ...string) *onTerminal {
	t.Helper()
	terminal, err := vterm.Open(100, 30, true)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(terminal.Close)
	o := &onTerminal{Terminal: terminal, t: t, cmd: exec.CommandContext(t.Context(), argv[0], argv[1:]...)}
	o.before, o.cmd.Dir = o.modes(), t.TempDir()
	if err = terminal.Start(o.cmd); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = o.cmd.Wait() })
	return o
}

func (o *onTerminal) modes() unix.Termios {
	modes, err := unix.IoctlGetTermios(int(o.TTY.Fd()), unix.TCGETS)
	if err != nil {
		o.t.Fatal(err)
	}
	return *modes
}

// expect types keys, and waits until the screen shows each of some texts.
func (o *onTerminal) expect(keys string, texts ...string) {
	o.t.Helper()
	o.Type(keys)
	for _, text := range texts {
		if err := o.Await(text); err != nil {
			o.t.Fatalf("after %q, for %q: %v", keys, text, err)
		}
	}
}

// ends waits for the command's end, with a status and with the terminal as it found it.
func (o *onTerminal) ends(status int) {
	o.t.Helper()
	if _ = o.cmd.Wait(); o.cmd.ProcessState.ExitCode() != status {
		o.t.Errorf("%v, want exit status %d:\n%s", o.cmd.ProcessState, status, o.Screen())
	}
	fixture.Until(o.t, "the screen is restored", o.IsRestored)
	if o.modes() != o.before {
		o.t.Error("the terminal's modes were not restored")
	}
}

func hungLedger(t *testing.T) *fixture.Process {
	t.Helper()
	return fixture.Start(t, fixture.Build(t, "ui/ledgerd.c")).Settle()
}

func TestAttachBrowsesALiveDeadlock(t *testing.T) {
	target := hungLedger(t)
	r := fixture.Snapshot(t, target.Arg())
	// The ring is shown from its lowest TID, which is the flusher's unless TIDs have wrapped around.
	first := model.NewIndex(r).Actor(r.Findings[0].Actors[0]).Name
	next := map[string]string{"flusher": "rotator", "rotator": "auditor", "auditor": "flusher"}[first]
	waitsAt := map[string]string{
		"flusher": "pthread_mutex_lock(&journal_lock);", "rotator": "pthread_mutex_lock(&segment_lock);", "auditor": "pthread_mutex_lock(&account->lock);",
	}
	ui := startOnTerminal(t, fixture.Lockspy(t), "attach", target.Arg())
	ui.expect("", "DEADLOCK", "3 threads in a cycle, 37 blocked behind them", "bank.accounts[3].lock", waitsAt[first])
	if status, _ := os.ReadFile("/proc/" + target.Arg() + "/status"); !strings.Contains(string(status), "TracerPid:\t0\n") {
		t.Errorf("the target is held while the UI is open:\n%s", status)
	}
	ui.expect("\r", "── "+next+" (", waitsAt[next])
	ui.expect("r", "── "+next+" (", "has not run for")
	ui.expect("S\x15hang.txt\r", "Saved hang.txt")
	if saved, _ := os.ReadFile(filepath.Join(ui.cmd.Dir, "hang.txt")); !strings.HasPrefix(string(saved), "DEADLOCK in ledgerd") {
		t.Errorf("it saved:\n%s", saved)
	}

	if err := syscall.Kill(target.PID, syscall.SIGKILL); err != nil {
		t.Fatal(err)
	}
	ui.expect("a", "EXITED", "3 threads in a cycle")
	ui.Type("q")
	ui.ends(1)
}

func TestEnterLoadsTheProcessAtTheEndOfAWait(t *testing.T) {
	parent := exec.CommandContext(t.Context(), "sh", "-c", `sh -c 'cat; :' inner; :`)
	stdin, err := parent.StdinPipe()
	if err != nil {
		t.Fatal(err)
	}
	echo, err := parent.StdoutPipe()
	if err != nil {
		t.Fatal(err)
	}
	if err = parent.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = stdin.Close(); _ = parent.Wait() })
	_, _ = stdin.Write([]byte{0})
	if _, err = echo.Read(make([]byte, 1)); err != nil {
		t.Fatal(err)
	}
	pid := strconv.Itoa(parent.Process.Pid)
	fixture.Until(t, "the shell waits", func() bool {
		return strings.Contains(fixture.Exec(t, fixture.Lockspy(t), "snapshot", "--all", pid).Stdout, "for child")
	})
	ui := startOnTerminal(t, fixture.Lockspy(t), "attach", pid)
	ui.expect("", "child cat", "$ sh -c sh -c")
	ui.expect("\r", "$ sh -c cat; : inner")
	ui.expect("\r", "$ cat", "── cat (")
	ui.expect("r", "── cat (", "still")
	ui.Type("q")
	ui.ends(0)
}

func TestViewRestoresTheTerminalOnEverySignal(t *testing.T) {
	saved := filepath.Join(t.TempDir(), "hang.json")
	fixture.Exec(t, fixture.Lockspy(t), "attach", "--output", saved, "--format", "json", hungLedger(t).Arg())
	for _, signal := range []os.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT} {
		ui := startOnTerminal(t, fixture.Lockspy(t), "view", saved)
		ui.expect("", "3 threads in a cycle")
		if err := ui.cmd.Process.Signal(signal); err != nil {
			t.Fatal(err)
		}
		ui.ends(1)
	}
	piped := startOnTerminal(t, "sh", "-c", `cat "$1" | "$0" view -`, fixture.Lockspy(t), saved)
	piped.expect("", "1 Findings")
	piped.expect("4", "WAITERS")
	piped.Type("\x03")
	piped.ends(1)
}

func TestAFailureToOpenLeavesItsCauseOnTheScreen(t *testing.T) {
	for want, args := range map[string][]string{
		"no process has PID": {"attach", "2147483646"},
		"empty":              {"view", "/dev/null"},
	} {
		ui := startOnTerminal(t, append([]string{fixture.Lockspy(t)}, args...)...)
		ui.ends(2)
		ui.expect("", want)
	}
}

func TestAttachWithoutATerminalPrintsTheReport(t *testing.T) {
	result := fixture.Exec(t, fixture.Lockspy(t), "attach", hungLedger(t).Arg())
	if result.Status != 1 || !strings.HasPrefix(result.Stdout, "DEADLOCK in ledgerd") || !strings.Contains(result.Stdout, "36 x worker-*") {
		t.Errorf("%+v", result)
	}
}

func TestThePickerPutsAHungProcessFirst(t *testing.T) {
	fixture.Need(t, "unshare")
	alone := []string{"unshare", "--map-root-user", "--pid", "--kill-child", "--mount-proc"}
	if fixture.Exec(t, append(alone, "true")...).Status != 0 {
		fixture.Unavailable(t, "cannot make a PID namespace")
	}
	const script = `mkfifo ready; sleep 600 & "$1" >ready & read -r _ <ready
		while "$0" snapshot --no-stop $! >/dev/null; do :; done; exec "$0" attach`
	ui := startOnTerminal(t, append(alone, "sh", "-c", script, fixture.Lockspy(t), fixture.Build(t, "ui/ledgerd.c"))...)
	ui.expect("", "Pick one of", "sleep 600", "1 hung")
	ui.expect("\r", "1 Findings", "3 threads in a cycle")
	ui.expect("p", "Pick one of")
	ui.expect("/p 600\r", "CLEAR", "$ sleep 600")
	ui.Type("q")
	ui.ends(0)
}
