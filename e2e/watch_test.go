package e2e

import (
	"strings"
	"testing"

	"lockspy/internal/testkit/fixture"
	"lockspy/internal/testkit/reporttest"
	"lockspy/model"
)

// isolated runs a script in an empty folder and a PID namespace of its own, where lockspy sees no other
// process. The script has $lockspy, "await CONDITION", and "hang", which starts a deadlock as $hung.
func isolated(t *testing.T, script string) fixture.Result {
	t.Helper()
	fixture.NeedRoot(t)
	fixture.Need(t, "unshare")
	const prelude = `
		set -e; cd "$1"; lockspy=$2 pair=$3
		await() { for i in $(seq 6000); do eval "$1" && return; sleep 0.01; done; echo "never: $1" >&2; exit 99; }
		hang() { "$pair" >/dev/null & hung=$!; await '! $lockspy snapshot --no-stop $hung >/dev/null'; }
		reports() { ls reports 2>/dev/null | wc -l; }
		looks() { for n in 1 2 3 4 5; do rm -f metrics; await '[ -e metrics ]'; done; }
	`
	return fixture.Exec(t, "unshare", "-pf", "--kill-child", "--mount-proc", "sh", "-c", prelude+script,
		"sh", t.TempDir(), fixture.Lockspy(t), fixture.Build(t, "cores/pair.c"))
}

func expectOutput(t *testing.T, result fixture.Result, status int, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(result.Stdout+result.Stderr, part) {
			t.Errorf("want %q in %+v", part, result)
		}
	}
	if result.Status != status {
		t.Errorf("want exit status %d: %+v", status, result)
	}
}

func TestScanReportsOnlyTheHung(t *testing.T) {
	result := isolated(t, `sleep 1000 & hang; hang; $lockspy scan --format json`)
	if r := result.Report(t); result.Status != 1 || len(r.Findings) != 2 || len(r.Processes) != 2 || *r.Survey != (model.Survey{Read: 4}) {
		t.Errorf("exit status %d: %s", result.Status, reporttest.Headline(r))
	}
	expectOutput(t, isolated(t, `sleep 1000 & $lockspy scan`), 0, "CLEAR in 2 processes")
}

func TestScanCountsWhatItCannotRead(t *testing.T) {
	fixture.Need(t, "setpriv")
	const asNobody = `hang; mount -t tmpfs none /mnt; cp $lockspy /mnt; setpriv --reuid 65534 --regid 65534 --clear-groups `
	expectOutput(t, isolated(t, asNobody+`sh -c '/mnt/lockspy scan; exit $?'`), 0, "2 processes could not be read")
	expectOutput(t, isolated(t, asNobody+`/mnt/lockspy scan`), 2, "no process could be read")
}

func TestWatchOnce(t *testing.T) {
	result := isolated(t, `
		$lockspy watch --once --grace 50ms --every 10ms --dir reports --exec 'echo "$LOCKSPY_NAME: $LOCKSPY_VERDICT" >ran' >/dev/null & watcher=$!
		hang
		wait $watcher || echo "status $?, $(cat ran)" >&2
		cat reports/*`)
	expectOutput(t, result, 0, "status 1, pair: deadlock")
	if r := result.Report(t); r.Verdict != model.Deadlock {
		t.Error(reporttest.Headline(r))
	}
}

func TestWatchLooksAgainWhenTheGraceIsOver(t *testing.T) {
	expectOutput(t, isolated(t, `
		hang
		timeout 60 $lockspy watch --once --every 1h --grace 100ms --dir reports --exec 'cmp - "$LOCKSPY_REPORT" && echo ran' $hung >/dev/null ||
			echo "status $?, $(reports) report"`), 0, "ran", "status 1, 1 report")
}

func TestScanUnderGrace(t *testing.T) {
	expectOutput(t, isolated(t, `hang; $lockspy scan --grace 50ms`), 1, "DEADLOCK")
}

func TestWatchTellsAReusedPIDFromALastingHang(t *testing.T) {
	expectOutput(t, isolated(t, `
		hang; first=$hung
		$lockspy watch --every 10ms --dir reports --metrics metrics & all=$!
		$lockspy watch --every 10ms --dir named $first & named=$!
		await '[ -n "$(ls named)" ]' 2>/dev/null; looks; echo "lasting: $(reports)"

		kill -STOP $all $named; kill $first; wait $first || :
		await '! grep -L "State:.T" /proc/$all/task/*/status /proc/$named/task/*/status | grep -q .'
		echo $((first - 1)) >/proc/sys/kernel/ns_last_pid
		hang; [ $hung = $first ]
		kill -CONT $all $named

		wait $named; echo "named: $(ls named | wc -l)"
		looks; echo "reused: $(reports)"
		kill $all; wait $all`), 0, "lasting: 1", "named: 1", "reused: 2")
}

func TestWatchSurvivesAFullDisk(t *testing.T) {
	expectOutput(t, isolated(t, `
		mkdir reports; mount -t tmpfs -o size=64k none reports; cat /dev/zero >reports/filler 2>/dev/null || :
		hang
		$lockspy watch --every 10ms --grace 0 --dir reports --exec 'grep -q deadlock && touch ran' $hung & watcher=$!
		await '[ -e ran ]'
		rm reports/filler; await '[ $(reports) = 1 ]'
		kill $watcher; wait $watcher`), 0, "DEADLOCK in pair", "no space left", "saved as")
}

func TestWatchRefusesWhatItCannotWatch(t *testing.T) {
	for arg, want := range map[string]string{"99999999": "99999999", "nginx": "pidof"} {
		expectOutput(t, fixture.Exec(t, fixture.Lockspy(t), "watch", "--dir", t.TempDir(), arg), 2, want)
	}
}
