package report_test

import (
	"io"
	"strings"
	"testing"

	"lockspy/report"
	"lockspy/report/reporttest"
)

func written(t testing.TB, write func(io.Writer) error) string {
	t.Helper()
	var out strings.Builder
	if err := write(&out); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func text(t testing.TB, r *report.Report, all bool) string {
	t.Helper()
	return written(t, func(w io.Writer) error { return r.WriteText(w, all) })
}

func TestText(t *testing.T) {
	for name, r := range reporttest.Samples() {
		reporttest.Golden(t, name+".txt", text(t, r, false))
	}
	reporttest.Golden(t, "crowd.txt", text(t, reporttest.Crowd(10000), false))
	reporttest.Golden(t, "pair-all.txt", text(t, reporttest.Pair(), true))
}

func TestDOT(t *testing.T) {
	for _, name := range []string{"pair", "inferred", "potential", "hostile"} {
		reporttest.Golden(t, name+".dot", written(t, reporttest.Samples()[name].WriteDOT))
	}
}
