package tui

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"lockspy/internal/testkit/reporttest"
	"lockspy/report"
)

func TestShorteningKeepsWhatDiffers(t *testing.T) {
	for format, parts := range map[string][]string{
		"%s-replication-stream-consumer-thread":                                   {"east", "west"},
		"org.apache.kafka.coordinator-%s-heartbeat-and-rebalance-thread":          {"17", "18", "117"},
		"storage::engine::%sCompactionScheduler::acquire_level_lock":              {"Tiered", "Leveled"},
		"/usr/bin/python3 /srv/app/worker.py --queue %s --pidfile /run/app/w.pid": {"mail --shard 1", "mail --shard 2", "bills --shard 1"},
		"/var/lib/service/書き込み書き込み書き込み/%s/書き込み書き込み書き込み/current.lock":              {"日記", "日報"},
	} {
		var all []string
		for _, part := range parts {
			all = append(all, fmt.Sprintf(format, part))
		}
		known := newNames(func() []string { return slices.Clone(all) })
		for width := range 80 {
			shown := map[string]bool{}
			for i, name := range all {
				short := known.cut(words(say(report.Prose, "at"), say(report.FunctionName, name)), width).String()
				if shown[short] = true; report.Width(short) > width {
					t.Errorf("%q is wider than %d", short, width)
				}
				if word := strings.Fields(parts[i])[0]; width >= 20 && !strings.Contains(short, word) {
					t.Errorf("%q lacks %q", short, word)
				}
			}
			if width >= 20 && len(shown) != len(all) {
				t.Errorf("in %d columns there are only %v", width, shown)
			}
		}
	}
}

func TestTablesKeepWhatDiffersAndTheFunction(t *testing.T) {
	r := reporttest.Pair()
	r.Resources[0].Name = "storage.engine.partitions.primary.write_ahead_journal.state.lock"
	r.Resources[1].Name = "storage.engine.partitions.replica.write_ahead_journal.state.lock"
	s := show(t, 80, 24, sample(r)).expect("", "primary", "replica")
	for _, view := range []string{"2", "3"} {
		s.expect(view+"/rotator"+enter, "/rotator", "── rotator (4124) ──", "close_segment:41")
		s.expectGone(escape, "/rotator")
		s.expect("/worker-1"+enter, "/worker-1", "worker-12 ", "append:52")
		s.expectGone(escape, "/worker")
	}
}

func TestNoLineStartsWithAComma(t *testing.T) {
	sentence := report.Joined(", ", words(say(report.Prose, "waits for"), say(report.ResourceName, "lock")), say(report.Prose, "held by rotator"))
	for width := 8; width < widthOf(sentence); width++ {
		if lines := wrap(sentence, width); slices.ContainsFunc(lines, func(l line) bool { return strings.HasPrefix(l.String(), ",") }) {
			t.Errorf("in %d columns: %v", width, lines)
		}
	}
}
