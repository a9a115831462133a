package objfile

import (
	"os"
	"reflect"
	"testing"

	"lockspy/internal/filemap"
	"lockspy/internal/testkit/fixture"
)

// TestCopiedFileGivesTheSameAnswers reads a file as one on NFS is read. Bytes that are not fetched first are zeros.
func TestCopiedFileGivesTheSameAnswers(t *testing.T) {
	for _, flags := range [][]string{{"-static"}, {"-static", "-gz"}} {
		opened, err := os.Open(fixture.Build(t, "symbols/stacks.c", flags...))
		if err != nil {
			t.Fatal(err)
		}
		info, _ := opened.Stat()
		answers := func(open func(*os.File, int64) (*filemap.Map, error)) []any {
			mapping, err := open(opened, info.Size())
			if err != nil {
				t.Fatal(err)
			}
			defer mapping.Close()
			f, err := parseFile(mapping.Data, mapping)
			if err != nil {
				t.Fatal(err)
			}
			own, libc, code := f.symbolNamed("on_rest").addr, f.symbolNamed("poll").addr, make([]byte, 16)
			f.read(code, libc)
			locations := f.source(func() *finder { return NewStore(Options{}).finder("") }).locate(own)
			if len(locations) == 0 || locations[0].Line == 0 || f.ehRow(libc) == nil {
				t.Errorf("%v: got %v and %v", flags, locations, f.ehRow(libc))
			}
			return []any{f.buildID, code, f.ehRow(libc), locations}
		}
		if mapped, copied := answers(filemap.Open), answers(filemap.Copy); !reflect.DeepEqual(mapped, copied) {
			t.Errorf("%v: mapped %v, copied %v", flags, mapped, copied)
		}
		opened.Close()
	}
}
