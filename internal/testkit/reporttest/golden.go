package reporttest

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"lockspy/model"
	"lockspy/report"
	"lockspy/report/text"
)

// Golden compares text with a file under the test's testdata. UPDATE=1 rewrites the file.
func Golden(t testing.TB, name, got string) {
	t.Helper()
	path := filepath.Join("testdata", name)
	if os.Getenv("UPDATE") != "" {
		if err := os.WriteFile(path, []byte(got), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	want, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	if got != string(want) {
		t.Errorf("%s differs; if that is right, run the test with UPDATE=1\ngot:\n%s\nwant:\n%s", path, got, want)
	}
}

// Seeds returns small saved reports for fuzzers to start from.
func Seeds(t testing.TB) [][]byte {
	t.Helper()
	var seeds [][]byte
	for _, r := range []*model.Report{Rings(2, 2), inferred(), stuck(), Contended(), blind(), potential(), Hostile(), Random(1), Random(2), Random(8)} {
		var saved bytes.Buffer
		if err := r.WriteJSON(&saved); err != nil {
			t.Fatal(err)
		}
		seeds = append(seeds, saved.Bytes())
	}
	return seeds
}

// Text returns a report as text.
func Text(r *model.Report, all bool) string {
	var out strings.Builder
	_ = text.Write(&out, r, all) // a builder does not fail
	return out.String()
}

// Headline returns the first line of a report's text, unclipped.
func Headline(r *model.Report) string { return report.NewView(r).Headline() }
