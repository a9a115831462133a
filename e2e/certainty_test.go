package e2e

import (
	"os"
	"strconv"
	"strings"
	"testing"

	"lockspy/internal/testkit/fixture"
	"lockspy/internal/testkit/reporttest"
	"lockspy/model"
)

func TestOnlyWhatNothingCanEndIsProven(t *testing.T) {
	lookalikes := fixture.Build(t, "alarms/lookalikes.c")
	for scenario, doubt := range map[string]model.NoteKind{
		"lock_twice": "", "as_signal": model.AnyoneMayUnlock, "unlocked_by_handler": model.AnyoneMayUnlock, "fibers": model.LocksMigrate,
	} {
		t.Run(scenario, func(t *testing.T) {
			t.Parallel()
			p := fixture.Start(t, lookalikes, scenario).Settle()
			result := fixture.Exec(t, fixture.Lockspy(t), "snapshot", "--proven", "-f", "json", "--timeout", "1m", p.Arg())
			if r := result.Report(t); r.Verdict != deadlock || r.Findings[0].Doubt.Kind != doubt || (result.Status == 1) != (doubt == "") {
				t.Errorf("exit status %d:\n%s", result.Status, reporttest.Text(r, true))
			}
		})
	}
}

func TestARecordedHandOffIsNoHang(t *testing.T) {
	result := fixture.Exec(t, fixture.Lockspy(t), "run", "--grace", "0", "--", fixture.Build(t, "alarms/lookalikes.c"), "handed_off")
	if result.Status != 0 || strings.Contains(result.Stderr, "seems hung") {
		t.Errorf("exit status %d: %s", result.Status, result.Stderr)
	}
}

func TestStacksThatShareAMapping(t *testing.T) {
	lookalikes := fixture.Build(t, "alarms/lookalikes.c")
	r := fixture.Snapshot(t, fixture.Start(t, lookalikes, "merged_stack_lock").Settle().Arg())
	if !strings.HasSuffix(r.Resources[0].Name, "on owner's stack") {
		t.Error(reporttest.Text(r, true))
	}
	child := fixture.Start(t, lookalikes, "merged_fork").Settle().Family()[1]
	if r = fixture.Snapshot(t, strconv.Itoa(child)); r.Verdict != stuck || r.Resources[0].Fault != model.HeldAcrossFork {
		t.Error(reporttest.Text(r, true))
	}
}

func TestAWaitForCtrlCIsIdle(t *testing.T) {
	fixture.Need(t, "python3")
	const wait = "print('ready', flush=True); threading.Event().wait()"
	for name, argv := range map[string][]string{
		"launcher":        {fixture.Build(t, "alarms/lookalikes.c"), "launcher"},
		"Python launcher": {"python3", "-c", "import subprocess, threading; subprocess.Popen(['sleep', '3600']); " + wait},
		"Python handler":  {"python3", "-c", "import signal, threading; signal.signal(signal.SIGINT, lambda *_: None); " + wait},
	} {
		if r := fixture.Snapshot(t, fixture.Start(t, argv...).Settle().Arg()); r.Verdict != healthy {
			t.Errorf("%s:\n%s", name, reporttest.Text(r, true))
		}
	}
}

func TestACoreWithoutStacksIsIncomplete(t *testing.T) {
	p := fixture.Start(t, fixture.Build(t, "alarms/lookalikes.c"), "as_signal").Settle()
	const onlyELFHeaders = "0x10"
	if err := os.WriteFile("/proc/"+p.Arg()+"/coredump_filter", []byte(onlyELFHeaders), 0); err != nil {
		t.Fatal(err)
	}
	expectOutput(t, fixture.Exec(t, fixture.Lockspy(t), "snapshot", fixture.KernelCore(t, p.PID)), 2, "INCOMPLETE")
}
