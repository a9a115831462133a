// Package junit writes a report as JUnit XML, which CI systems show as the results of tests.
//
// It has all that Ant's schema requires, which is the strictest in use. It does without
// encoding/xml, whose initialiser would slow the start of every command.
package junit

import (
	"cmp"
	"fmt"
	"io"
	"strings"

	"lockspy/model"
	"lockspy/report"
	"lockspy/report/text"
)

// The elements that say why a test did not pass.
const (
	failure = "failure"
	broken  = "error"
	skipped = "skipped"
)

type test struct{ name, kind, outcome, message, detail string }

// Write writes one suite, with a test for each finding. The test fails if its finding counts,
// and is skipped if not. A report without findings is one test.
func Write(w io.Writer, r *model.Report, provenOnly bool) error {
	x := report.NewView(r)
	tests, counts := testsOf(x, provenOnly), map[string]int{}
	var cases strings.Builder
	for _, t := range tests {
		counts[t.outcome]++
		cases.WriteString(t.element())
	}
	_, err := fmt.Fprintf(w, `<?xml version="1.0" encoding="UTF-8"?>
<testsuite name="lockspy" timestamp="%s" hostname="%s" tests="%d" failures="%d" errors="%d" skipped="%d" time="0">
  <properties/>
%s  <system-out>%s</system-out>
  <system-err/>
</testsuite>
`, x.Taken.UTC().Format("2006-01-02T15:04:05"), escape(cmp.Or(strings.TrimSpace(model.Plain(x.Machine.Name)), "localhost")),
		len(tests), counts[failure], counts[broken], counts[skipped], &cases, escape(strings.Join(append([]string{x.Headline()}, x.Sentences()...), "\n")))
	return err
}

func testsOf(x *report.View, provenOnly bool) (tests []test) {
	switch {
	case x.IsInconclusive():
		return []test{{"no findings", "check", broken, x.Headline(), text.Summary(x)}}
	case len(x.Findings) == 0:
		return []test{{name: "no findings", kind: "check"}}
	}
	namesakes := map[string]int{}
	for i := range x.Findings {
		f := &x.Findings[i]
		// CI systems follow a test by its name, so that has no line, TID or address.
		t := test{x.Signature(f), string(f.Kind), failure, x.FindingHeadline(f), text.Finding(x, f) + strings.Join(report.Binaries(f), "")}
		if namesakes[t.name]++; namesakes[t.name] > 1 {
			t.name += fmt.Sprintf(" (%d)", namesakes[t.name])
		}
		if !f.Counts(provenOnly) {
			t.outcome = skipped
		}
		if f.Known {
			t.message = "Known from the baseline: " + t.message
		}
		tests = append(tests, t)
	}
	return tests
}

func (t test) element() string {
	start := fmt.Sprintf(`  <testcase name="%s" classname="lockspy.%s" time="0"`, escape(t.name), escape(t.kind))
	if t.outcome == "" {
		return start + "/>\n"
	}
	attributes := fmt.Sprintf(`message="%s"`, escape(t.message))
	if t.outcome != skipped {
		attributes += fmt.Sprintf(` type="%s"`, escape(t.kind))
	}
	return fmt.Sprintf("%s>\n    <%s %s>%s</%[2]s>\n  </testcase>\n", start, t.outcome, attributes, escape(t.detail))
}

// escape takes Plain text, which has only two characters left that XML forbids.
func escape(plain string) string {
	return strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;", `"`, "&quot;", "\ufffe", `\ufffe`, "\uffff", `\uffff`).Replace(plain)
}
