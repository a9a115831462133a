package e2e

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"lockspy/internal/testkit/fixture"
)

// A language is a program of one, with the scene in which it hangs and that in which a lock is only held for long.
type language struct {
	name, hung, slow string
	command          func(t *testing.T) []string
	// lock is among the names in a report of the hang.
	lock string
}

var languages = []language{
	{"Go", "hangs", "stalls", func(t *testing.T) []string { return []string{buildGo(t, "", "scenes")} }, "main.depot.mu"},
	{"Python", "crossed", "slow_holder", func(*testing.T) []string {
		return []string{"/usr/bin/python3", "-B", fixture.Path("python/threads.py")}
	}, "fares"},
	{"Java", "Hung", "Healthy", func(t *testing.T) []string {
		classes, sources := t.TempDir(), fixture.Path("java")
		fixture.Run(t, "javac", "-J-XX:TieredStopAtLevel=1", "-d", classes, sources+"/Stage.java", sources+"/Hung.java", sources+"/Healthy.java")
		return []string{"env", "-C", sources, "java", "-Xmx32m", "-XX:-UsePerfData", "-cp", classes, "Stage"}
	}, "Hung.STOCK"},
}

func TestEveryCommandSeesEveryLanguage(t *testing.T) {
	t.Parallel()
	for _, l := range languages {
		t.Run(l.name, func(t *testing.T) {
			t.Parallel()
			command := l.command(t)
			t.Run("scan and watch", func(t *testing.T) { l.testScanAndWatch(t, command) })
			t.Run("run", func(t *testing.T) { l.testRun(t, command) })
			t.Run("UI", func(t *testing.T) { l.testUI(t, command) })
		})
	}
}

func (l language) testScanAndWatch(t *testing.T, command []string) {
	script := fmt.Sprintf(`
		mkfifo input; exec 3<>input
		start() { '%s' $1 <&3 >$1 & await "grep -qs ready $1"; }
		start %s
		$lockspy scan
		await '! $lockspy scan --stalled-after 200ms >stalled'; head -1 stalled
		start %s
		await '$lockspy scan --all | grep -qF %s'
		$lockspy watch --once --grace 0 --dir reports || echo "watch exits $?"`, strings.Join(command, "' '"), l.slow, l.hung, l.lock)
	expectOutput(t, isolated(t, script), 0, "CLEAR in", "STALLED", "DEADLOCK", "watch exits 1")
}

// The timeout grows until the program has had the time to get to its hang.
func (l language) testRun(t *testing.T, command []string) {
	var result fixture.Result
	for timeout := time.Second; timeout < time.Minute && result.Status != 1; timeout *= 2 {
		run := []string{fixture.Lockspy(t), "run", "--grace", "1h", "--timeout", timeout.String(), "--"}
		result = fixture.Exec(t, slices.Concat(run, command, []string{l.hung})...)
	}
	expectOutput(t, result, 1, "DEADLOCK", "ran for its --timeout")
}

func (l language) testUI(t *testing.T, command []string) {
	p := fixture.Start(t, append(slices.Clip(command), l.hung)...)
	fixture.Until(t, "it hangs", func() bool {
		return strings.Contains(fixture.Exec(t, fixture.Lockspy(t), "snapshot", "--all", p.Arg()).Stdout, l.lock)
	})
	ui := startOnTerminal(t, fixture.Lockspy(t), "attach", p.Arg())
	ui.expect("", "DEADLOCK")
	sourceLine := regexp.MustCompile(`│ ▶ +\d+ +\S`)
	fixture.Until(t, "the line that waits is shown", func() bool { return sourceLine.MatchString(ui.Screen()) })
	ui.Type("q")
	ui.ends(1)
}
