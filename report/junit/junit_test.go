package junit

import (
	"bytes"
	"encoding/xml"
	"strings"
	"testing"

	"lockspy/internal/list"
	"lockspy/internal/testkit/reporttest"
	"lockspy/model"
)

type suite struct {
	Tests    int        `xml:"tests,attr"`
	Failures int        `xml:"failures,attr"`
	Errors   int        `xml:"errors,attr"`
	Skipped  int        `xml:"skipped,attr"`
	Cases    []testCase `xml:"testcase"`
}

type testCase struct {
	Name    string   `xml:"name,attr"`
	Skipped *outcome `xml:"skipped"`
	Error   *outcome `xml:"error"`
	Failure *outcome `xml:"failure"`
}

type outcome struct {
	Text string `xml:",chardata"`
}

func written(t *testing.T, r *model.Report, provenOnly bool) (s suite) {
	t.Helper()
	var out bytes.Buffer
	if err := Write(&out, r, provenOnly); err != nil {
		t.Fatal(err)
	}
	if err := xml.Unmarshal(out.Bytes(), &s); err != nil {
		t.Fatalf("%v in %s", err, &out)
	}
	return s
}

func TestOutcomes(t *testing.T) {
	likely, timedOut := reporttest.Samples()["potential"], reporttest.Contended()
	timedOut.Notes = []model.Note{{Kind: model.CommandTimedOut, Subject: "1s"}}
	for name, c := range map[string]struct {
		report     *model.Report
		provenOnly bool
		want       [3]int // failures, errors and skipped
	}{
		"clear":              {reporttest.Contended(), false, [3]int{}},
		"likely":             {likely, false, [3]int{1, 0, 0}},
		"likely, not proven": {likely, true, [3]int{0, 0, 1}},
		"proven":             {reporttest.Pair(), true, [3]int{1, 0, 0}},
		"known":              {likely.Against(likely), false, [3]int{0, 0, 1}},
		"timed out":          {timedOut, false, [3]int{0, 1, 0}},
	} {
		s := written(t, c.report, c.provenOnly)
		var elements [3]int
		for i, o := range []*outcome{s.Cases[0].Failure, s.Cases[0].Error, s.Cases[0].Skipped} {
			if o != nil {
				elements[i]++
			}
		}
		if s.Tests != 1 || elements != c.want || [3]int{s.Failures, s.Errors, s.Skipped} != c.want {
			t.Errorf("%s: %+v", name, s)
		}
	}
}

func TestAFailureTellsItsFinding(t *testing.T) {
	test := written(t, reporttest.Pair(), false).Cases[0]
	if test.Name != "deadlock: close_segment waits for bank.accounts[].lock, flush_batch waits for journal_lock" || !strings.Contains(test.Failure.Text, "journal.c:88") {
		t.Errorf("%s: %+v", test.Name, test.Failure)
	}
}

func TestEveryFindingHasANameOfItsOwn(t *testing.T) {
	reports := []*model.Report{reporttest.Hostile(), reporttest.Rings(50, 2)}
	reports[0].Threads[0].Name += "\uffff]]>"
	for seed := range uint64(40) {
		reports = append(reports, reporttest.Random(seed))
	}
	for i, r := range reports {
		s := written(t, r, false)
		if names := list.Distinct(list.Map(s.Cases, func(c testCase) string { return c.Name })); len(names) != max(len(r.Findings), 1) || s.Failures != len(r.Findings) {
			t.Errorf("report %d: %d findings gave %d names and %d failures", i, len(r.Findings), len(names), s.Failures)
		}
	}
}
