package sarif

import (
	"bytes"
	"encoding/json"
	"net/url"
	"slices"
	"strings"
	"testing"

	"lockspy/internal/testkit/reporttest"
	"lockspy/model"
)

func written(t *testing.T, r *model.Report) (run, string) {
	t.Helper()
	var out bytes.Buffer
	var l log
	if err := Write(&out, r, "1.0.0"); err != nil {
		t.Fatal(err)
	}
	if err := json.Unmarshal(out.Bytes(), &l); err != nil || l.Version != "2.1.0" || len(l.Runs) != 1 {
		t.Fatalf("%v in %s", err, &out)
	}
	return l.Runs[0], out.String()
}

func TestPotentialDeadlock(t *testing.T) {
	_, text := written(t, reporttest.Samples()["potential"])
	reporttest.Golden(t, "potential.sarif", text)
}

func TestEveryFindingIsAResultWithARuleAndAPlace(t *testing.T) {
	reports := reporttest.Samples()
	for seed := range uint64(40) {
		reports[string(rune('A'+seed))] = reporttest.Random(seed)
	}
	reports["unknown kind"] = reporttest.Pair()
	reports["unknown kind"].Findings[0].Kind = "later"
	for name, r := range reports {
		got, text := written(t, r)
		if len(got.Results) != len(r.Findings) || strings.Contains(text, ": null") || strings.Contains(text, `\u001b`) {
			t.Fatalf("%s: %d findings gave %s", name, len(r.Findings), text)
		}
		for i, res := range got.Results {
			uri := res.Locations[0].Physical.Artifact.URI
			_, err := url.Parse(uri)
			hasRule := slices.ContainsFunc(got.Tool.Driver.Rules, func(r rule) bool { return r.ID == res.RuleID })
			if !hasRule || uri == "" || err != nil || res.Message.Text == "" || (res.Level == "error") != (r.Findings[i].Certainty == model.Proven) {
				t.Errorf("%s: %+v", name, res)
			}
		}
	}
}

func TestBaselineState(t *testing.T) {
	r := reporttest.Pair()
	for want, r := range map[string]*model.Report{"": r, "unchanged": r.Against(r), "new": r.Against(reporttest.Contended())} {
		if got, _ := written(t, r); got.Results[0].BaselineState != want {
			t.Errorf("got %q, want %q", got.Results[0].BaselineState, want)
		}
	}
}

func TestNamesStayText(t *testing.T) {
	r := reporttest.Pair()
	r.Threads[1].Name = "[{0}](a)"
	if got, _ := written(t, r); !strings.Contains(got.Results[0].Message.Text, "[{{0}}] (a)") {
		t.Error(got.Results[0].Message.Text)
	}
	for file, want := range map[string]string{"/src/a b/../c#.c": "file:///src/c%23.c", "src/a b.c": "src/a%20b.c", "a:b.c": "./a:b.c"} {
		if got := artifact(file).URI; got != want {
			t.Errorf("%q is %q, want %q", file, got, want)
		}
	}
}
