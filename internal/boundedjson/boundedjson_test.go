package boundedjson_test

import (
	"encoding/json"
	"errors"
	"reflect"
	"strings"
	"testing"
	"time"

	"lockspy/internal/boundedjson"
)

type entry struct {
	Name, File, Module, Detail string
	Numbers                    []int `json:"n"`
}

type embedded struct {
	Inner *struct{ List []entry }
}

type document struct {
	embedded
	List   []entry            `json:"list,omitempty"`
	Lists  [][]entry          `json:"lists"`
	ByName map[string][]entry `json:"by_name"`
	Taken  time.Time
	Raw    json.RawMessage
}

func TestEmptyEntriesAreRefusedWhereverTheyAre(t *testing.T) {
	for _, shape := range []string{
		`{"list":[@]}`, ` { "LIST" : [ @ ] } `, `{"\u006cist":[@]}`, `{"liſt":[@]}`, `{"lists":[[],[@]]}`,
		`{"by_name":{"a":[@]}}`, `{"inner":{"list":[@]}}`, `{"x":"]}\"\\","list":[@]}`,
	} {
		for _, empty := range []string{"{}", "0", "null", `""`, "[]"} {
			text := strings.Replace(shape, "@", strings.Repeat(empty+",", 100_000)+empty, 1)
			if err := boundedjson.Unmarshal([]byte(text), new(document)); !errors.Is(err, boundedjson.ErrTooDense) {
				t.Errorf("%s full of %s: %v", shape, empty, err)
			}
		}
	}
}

func FuzzAgreesWithEncodingJSON(f *testing.F) {
	for _, seed := range []string{
		`{"list":[{"Name":"a,]\"","n":[1,2]},{},null],"lists":[[],null,[{}]],"taken":"2026-03-14T03:12:00Z"}`,
		`{"by_name":{"a":[{"n":[]}]},"inner":{"list":[{}]},"raw":[1,{}],"later":[{}]}`,
		`{"list":{"a":1}}`, `{"list":[{},`, `{"list":[,]}`, `{"inner":null}`, `[`, ``,
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		var got, want document
		err, wantErr := boundedjson.Unmarshal(text, &got), json.Unmarshal(text, &want)
		if err != nil && strings.Contains(err.Error(), "twice") {
			return
		}
		if (err == nil) != (wantErr == nil) || err == nil && !reflect.DeepEqual(got, want) {
			t.Errorf("got %+v, %v; want %+v, %v", got, err, want, wantErr)
		}
	})
}
