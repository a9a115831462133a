package report_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"lockspy/internal/testkit/reporttest"
	"lockspy/model"
)

func read(t *testing.T, saved string) *model.Report {
	t.Helper()
	r, err := model.Read(strings.NewReader(saved))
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
		if name != "hostile" && reporttest.Text(again, true) != reporttest.Text(r, true) { // JSON cannot hold its bad UTF-8
			t.Errorf("%s reads differently once saved", name)
		}
	}
}

func TestFormat1Opens(t *testing.T) {
	saved, err := os.ReadFile("testdata/format1.json")
	if err != nil {
		t.Fatal(err)
	}
	if got := reporttest.Text(read(t, string(saved)), false); got != reporttest.Text(reporttest.Samples()["inferred"], false) {
		t.Errorf("it reads differently:\n%s", got)
	}
}

// lacks returns the path of a value of some JSON that another does not have.
func lacks(got, want any) string {
	switch want := want.(type) {
	case map[string]any:
		fields, _ := got.(map[string]any)
		for name := range want {
			if path := lacks(fields[name], want[name]); path != "" {
				return "." + name + path
			}
		}
	case []any:
		elements, _ := got.([]any)
		if len(elements) != len(want) {
			return " (length)"
		}
		for i := range want {
			if path := lacks(elements[i], want[i]); path != "" {
				return fmt.Sprintf("[%d]%s", i, path)
			}
		}
	default:
		if got != want {
			return fmt.Sprintf(" = %v", want)
		}
	}
	return ""
}

func TestAReportOfTheFirstReleaseOpensWhole(t *testing.T) {
	saved, err := os.ReadFile("../testdata/saved/report-1.json")
	if err != nil {
		t.Fatal(err)
	}
	var before, after any
	if err := errors.Join(json.Unmarshal(saved, &before), json.Unmarshal([]byte(written(t, read(t, string(saved)).WriteJSON)), &after)); err != nil {
		t.Fatal(err)
	}
	if path := lacks(after, before); path != "" {
		t.Errorf("it has lost %s", path)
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
		{strings.NewReader(reporttest.Text(reporttest.Pair(), false)), "not a lockspy report"},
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
		if _, err := model.Read(c.file); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want an error with %q", err, c.want)
		}
	}
}

func TestEveryCutIsCalledTruncated(t *testing.T) {
	saved := strings.TrimSpace(written(t, reporttest.Pair().WriteJSON))
	for end := 1; end < len(saved); end++ {
		if _, err := model.Read(strings.NewReader(saved[:end])); err == nil || !strings.Contains(err.Error(), "truncated") {
			t.Fatalf("cut after %q: %v", saved[max(end-20, 0):end], err)
		}
	}
}

// readCounting returns how many bytes Read allocates, garbage included.
func readCounting(in io.Reader) (allocated int, err error) {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	_, err = model.Read(in)
	runtime.ReadMemStats(&after)
	return int(after.TotalAlloc - before.TotalAlloc), err
}

func TestMemoryIsASmallMultipleOfTheSize(t *testing.T) {
	for _, c := range []struct {
		list, entry string
		opens       bool
	}{
		{`"stacks":[[@]]`, `{}`, false},
		{`"stacks":[@]`, `[]`, false},
		{`"stacks":[@]`, `[{}]`, false},
		{`"threads":[@]`, `{}`, false},
		{`"threads":[@]`, `0`, false},
		{`"findings":[@]`, `null`, false},
		{`"resources":[{"holders":[@]}]`, `{}`, false},
		// These are the shortest entries that lockspy writes.
		{`"stacks":[[@]]`, `{"offset":"0x40001000"}`, true},
		{`"stacks":[@]`, `[{"offset":"0x40001000"},{"offset":"0x7f0000001000"},{"module":"/bin/a","offset":"0x1000"}]`, true},
		{`"resources":[{"holders":[@]}]`, `{"tid":1,"evidence":"recorded","gone":true}`, true},
		{`"processes":[@]`, `{"pid":10000,"name":"a"}`, true},
	} {
		entries := strings.Repeat(c.entry+",", (2<<20)/len(c.entry)) + c.entry
		saved := `{"format":1,"verdict":"clear",` + strings.Replace(c.list, "@", entries, 1) + "}"
		allocated, err := readCounting(strings.NewReader(saved))
		if (err == nil) != c.opens || allocated > 10*len(saved) {
			t.Errorf("%s full of %s: %d times its size, error %v", c.list, c.entry, allocated/len(saved), err)
		}
	}
}

func TestAFileThatIsTooLargeIsNotRead(t *testing.T) {
	file, err := os.Create(filepath.Join(t.TempDir(), "large.json"))
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	if _, err := file.WriteAt([]byte("{"), 0); err != nil || file.Truncate(300<<20) != nil {
		t.Fatal("the file could not be written")
	}
	if allocated, err := readCounting(file); err == nil || !strings.Contains(err.Error(), "larger than") || allocated > 1<<20 {
		t.Errorf("allocated %d bytes, error %v", allocated, err)
	}
}

func FuzzRead(f *testing.F) {
	for _, seed := range reporttest.Seeds(f) {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, saved []byte) {
		r, err := model.Read(bytes.NewReader(saved))
		if err == nil {
			checkViews(t, r)
			read(t, written(t, r.WriteJSON))
		} else if model.Plain(err.Error()) != err.Error() {
			t.Fatalf("unsafe error: %q", err)
		}
	})
}
