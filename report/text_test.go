package report_test

import (
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"unicode"

	"lockspy/internal/testkit/fixture"
	"lockspy/internal/testkit/reporttest"
	"lockspy/model"
	"lockspy/report/dot"
	"lockspy/report/text"
)

func written(t testing.TB, write func(io.Writer) error) string {
	t.Helper()
	var out strings.Builder
	if err := write(&out); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func dotOf(r *model.Report) func(io.Writer) error {
	return func(w io.Writer) error { return dot.Write(w, r) }
}

func TestText(t *testing.T) {
	for name, r := range reporttest.Samples() {
		reporttest.Golden(t, name+".txt", reporttest.Text(r, false))
	}
	reporttest.Golden(t, "crowd.txt", reporttest.Text(reporttest.Crowd(10000), false))
	reporttest.Golden(t, "pair-all.txt", reporttest.Text(reporttest.Pair(), true))
}

func TestDOT(t *testing.T) {
	for _, name := range []string{"pair", "inferred", "potential", "hostile"} {
		reporttest.Golden(t, name+".dot", written(t, dotOf(reporttest.Samples()[name])))
	}
}

func TestSummaryFitsATerminationMessage(t *testing.T) {
	for seed := range uint64(300) {
		r := reporttest.Random(seed)
		r.Findings = slices.DeleteFunc(r.Findings, func(f model.Finding) bool { return f.Kind == model.Potential })
		summary := reporttest.Text(r, false)
		if len(summary) > 4096 || strings.Count(summary, "\n") > 48 {
			t.Fatalf("seed %d: %d bytes in %d lines:\n%s", seed, len(summary), strings.Count(summary, "\n"), summary)
		}
	}
}

func TestAllLeavesNoThreadOut(t *testing.T) {
	r := reporttest.Rings(50, 3)
	words := strings.FieldsFunc(reporttest.Text(r, true), func(c rune) bool { return !unicode.IsDigit(c) })
	for _, thread := range r.Threads {
		if !slices.Contains(words, strconv.Itoa(thread.TID)) {
			t.Errorf("thread %d is missing", thread.TID)
		}
	}
}

// checkViews draws every view, none of which may hold anything that a terminal would obey.
func checkViews(t *testing.T, r *model.Report) {
	t.Helper()
	for _, view := range []string{reporttest.Headline(r), reporttest.Text(r, false), reporttest.Text(r, true), written(t, dotOf(r)), written(t, r.WriteJSON)} {
		for line := range strings.SplitSeq(view, "\n") {
			if model.Plain(line) != line {
				t.Fatalf("unsafe text: %q", line)
			}
		}
	}
}

func TestViewsOfRandomReportsAreSafe(t *testing.T) {
	for seed := range uint64(60) {
		checkViews(t, reporttest.Random(seed))
	}
}

func TestGraphvizAcceptsTheGraph(t *testing.T) {
	for _, r := range []*model.Report{reporttest.Hostile(), reporttest.Random(4), reporttest.Random(9), {}} {
		path := filepath.Join(t.TempDir(), "graph.dot")
		if err := os.WriteFile(path, []byte(written(t, dotOf(r))), 0o600); err != nil {
			t.Fatal(err)
		}
		fixture.Run(t, "dot", "-Tcanon", path)
	}
}

func TestHeadlineHidesNoBlindSpot(t *testing.T) {
	for want, change := range map[string]func(*model.Report){
		"the process is frozen":       func(r *model.Report) { r.Processes[0].Frozen = true },
		"the process is stopped":      func(r *model.Report) { r.Processes[0].Stopped = true },
		"INCOMPLETE in cached":        func(r *model.Report) { r.TimedOut = true },
		"INCOMPLETE in":               func(r *model.Report) { r.Processes[0].Truncated = true },
		"the core file is truncated":  func(r *model.Report) { r.Processes[0].Truncated = true },
		"the look timed out":          func(r *model.Report) { r.TimedOut = true },
		"1 thread in D state (fsync)": func(r *model.Report) { r.Threads[0].State, r.Threads[0].Wchan = model.Uninterruptible, "fsync" },
	} {
		r := reporttest.Contended()
		if change(r); !strings.Contains(reporttest.Headline(r), want) {
			t.Errorf("%q lacks %q", reporttest.Headline(r), want)
		}
	}
}

func TestPlain(t *testing.T) {
	for text, want := range map[string]string{
		"naïve 錠 🔒":       "naïve 錠 🔒",
		"\x1b[2J\r\n\x7f": `\x1b[2J\r\n\x7f`,
		"\u009b\u202e":    `\u009b\u202e`,
		"cut \xe9\x8c":    `cut \xe9\x8c`,
	} {
		if got := model.Plain(text); got != want {
			t.Errorf("Plain(%q) = %q, want %q", text, got, want)
		}
	}
}

func BenchmarkViews(b *testing.B) {
	r := reporttest.Crowd(10000)
	saved := written(b, r.WriteJSON)
	for name, view := range map[string]func(io.Writer) error{
		"text": func(w io.Writer) error { return text.Write(w, r, false) },
		"all":  func(w io.Writer) error { return text.Write(w, r, true) },
		"json": r.WriteJSON,
		"dot":  dotOf(r),
		"read": func(io.Writer) error { _, err := model.Read(strings.NewReader(saved)); return err },
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				if err := view(io.Discard); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

func TestAStackIsNeverFoldedToNothing(t *testing.T) {
	libc := model.Frame{Function: "futex_wait", Module: "libc.so.6", Runtime: true}
	jvm := model.Frame{Function: "ObjectMonitor::enter", Module: "libjvm.so", Runtime: true}
	compiled := model.Frame{Offset: 0x7f044ee1b78b}
	for _, c := range []struct{ stack, want model.Stack }{
		{model.Stack{libc, libc}, model.Stack{libc, libc}},
		{model.Stack{libc, jvm, compiled}, model.Stack{jvm, compiled}},
	} {
		if got := c.stack.Folded(); !slices.Equal(got, c.want) || c.stack.Site() != c.want[0] {
			t.Errorf("%v folds to %v", c.stack, got)
		}
	}
}
