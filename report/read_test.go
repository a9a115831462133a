package report_test

import (
	"bytes"
	"encoding/json"
	"io"
	"os"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"lockspy/report"
	"lockspy/report/reporttest"
)

func read(t *testing.T, saved string) *report.Report {
	t.Helper()
	r, err := report.Read(strings.NewReader(saved))
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func TestASavedReportDrawsTheSameViews(t *testing.T) {
	for name, r := range reporttest.Samples() {
		saved := written(t, r.WriteJSON)
		if strings.Contains(saved, "null") {
			t.Errorf("%s has a null:\n%s", name, saved)
		}
		again := read(t, saved)
		if name != "hostile" && text(t, again, true) != text(t, r, true) { // JSON cannot hold its bad UTF-8
			t.Errorf("%s reads differently once saved", name)
		}
	}
}

func TestFormat1Opens(t *testing.T) {
	saved, err := os.ReadFile("testdata/format1.json")
	if err != nil {
		t.Fatal(err)
	}
	if got := text(t, read(t, string(saved)), false); got != text(t, reporttest.Samples()["inferred"], false) {
		t.Errorf("it reads differently:\n%s", got)
	}
}

func TestAResavedReportOpensTheSame(t *testing.T) {
	saved := written(t, reporttest.Pair().WriteJSON)
	var indented bytes.Buffer
	if err := json.Indent(&indented, []byte(saved), "", "\t"); err != nil {
		t.Fatal(err)
	}
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(saved)
	if err != nil {
		t.Fatal(err)
	}
	for name, variant := range map[string]string{
		"CRLF": strings.ReplaceAll(saved, "\n", "\r\n"), "tabs": indented.String(), "BOM": "\ufeff" + saved,
		"UTF-16": utf16, "blank lines": "\n\n" + saved + "\n\n", "a field of a later release": `{"later":[1],` + saved[1:],
	} {
		if written(t, read(t, variant).WriteJSON) != saved {
			t.Errorf("with %s it reads differently", name)
		}
	}
}

type endless byte

func (e endless) Read(p []byte) (int, error) {
	return copy(p, bytes.Repeat([]byte{byte(e)}, len(p))), nil
}

func TestBadFilesAreExplained(t *testing.T) {
	saved := written(t, reporttest.Pair().WriteJSON)
	with := func(old, changed string) io.Reader { return strings.NewReader(strings.Replace(saved, old, changed, 1)) }
	for _, c := range []struct {
		file io.Reader
		want string
	}{
		{strings.NewReader(""), "empty"},
		{strings.NewReader(saved[:len(saved)/2]), "truncated"},
		{strings.NewReader(text(t, reporttest.Pair(), false)), "not a lockspy report"},
		{strings.NewReader(`{"name": "left-pad"}`), "not a lockspy report"},
		{strings.NewReader(`{"format": "webp", "verdict": 1}`), "not a lockspy report"},
		{endless(0), "not a lockspy report"},
		{io.MultiReader(strings.NewReader("{"), endless(' ')), "larger than"},
		{strings.NewReader(`{"format": 2, "threads": {}}`), "newer lockspy"},
		{with(`"format":1`, `"format":2`), "newer lockspy"},
		{with(`"findings":[`, `"findings":[}`), "line 4"},
		{with(`"stack":0`, `"stack":99`), "stack 99 is missing"},
		{with(`"stack":0`, `"stack":"top"`), "threads.stack cannot be a string"},
		{with(`"format":1`, `"format":1.0`), "format cannot be a number 1.0"},
		{with(`"id":"journal_lock"`, `"id":"other"`), `resource "journal_lock" is missing`},
		{with(`[4123,4124]`, `[4123,7]`), "thread 7 is missing"},
		{with(`"verdict":"deadlock"`, `"verdict":"clear"`), "does not agree"},
	} {
		if _, err := report.Read(c.file); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want an error with %q", err, c.want)
		}
	}
}

func FuzzRead(f *testing.F) {
	for _, seed := range reporttest.Seeds(f) {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, saved []byte) {
		r, err := report.Read(bytes.NewReader(saved))
		if err == nil {
			checkViews(t, r)
			read(t, written(t, r.WriteJSON))
		} else if report.Plain(err.Error()) != err.Error() {
			t.Fatalf("unsafe error: %q", err)
		}
	})
}
