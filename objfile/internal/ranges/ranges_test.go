package ranges

import (
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func TestAgreesWithBruteForce(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		const limit = 2 * scansBeforeSorting // so that both ways of searching are used
		spans := rapid.SliceOf(rapid.SliceOfN(rapid.Uint64Range(0, limit), 2, 2)).Draw(t, "spans")
		var index Index[int]
		for i, span := range spans {
			index.Add(span[0], span[1], i)
		}
		for addr := range uint64(limit) {
			var want []int
			for i, span := range spans {
				if span[0] <= addr && addr < span[1] {
					want = append(want, i)
				}
			}
			var got []int
			for r := range index.Covering(addr) {
				got = append(got, r.Value)
			}
			if slices.Sort(got); !slices.Equal(got, want) {
				t.Fatalf("at %d: got %v, want %v", addr, got, want)
			}
		}
	})
}
