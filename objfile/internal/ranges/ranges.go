// Package ranges finds the address ranges that cover an address.
package ranges

import (
	"cmp"
	"iter"
	"slices"
	"sort"
)

// scansBeforeSorting is about what one sort costs. Most looks ask a file for only a
// few addresses, and never pay for it.
const scansBeforeSorting = 64

// Index holds ranges, which may overlap, each with a value. It is not safe for concurrent use.
type Index[V any] struct {
	ranges []Range[V]
	reach  []uint64 // once sorted, the greatest end up to each range
	scans  int
}

// Range is the addresses from Start up to End, and their value.
type Range[V any] struct {
	Start, End uint64
	Value      V
}

// Grow makes room for n more ranges.
func (x *Index[V]) Grow(n int) { x.ranges = slices.Grow(x.ranges, n) }

// Add adds the range from start up to end, unless it is empty.
func (x *Index[V]) Add(start, end uint64, value V) {
	if start < end {
		x.ranges = append(x.ranges, Range[V]{start, end, value})
		x.reach, x.scans = nil, 0
	}
}

// Covering yields the ranges that contain addr, in no particular order.
func (x *Index[V]) Covering(addr uint64) iter.Seq[Range[V]] {
	return func(yield func(Range[V]) bool) {
		candidates := x.candidates(addr)
		for i := range candidates {
			if r := &candidates[i]; addr-r.Start < r.End-r.Start && !yield(*r) {
				return
			}
		}
	}
}

// Find returns the value of one range that contains addr.
func (x *Index[V]) Find(addr uint64) (value V, ok bool) {
	for r := range x.Covering(addr) {
		return r.Value, true
	}
	return value, false
}

func (x *Index[V]) candidates(addr uint64) []Range[V] {
	if x.scans++; x.scans <= scansBeforeSorting {
		return x.ranges
	}
	if x.reach == nil {
		slices.SortFunc(x.ranges, func(a, b Range[V]) int { return cmp.Compare(a.Start, b.Start) })
		x.reach = make([]uint64, len(x.ranges))
		var reach uint64
		for i, r := range x.ranges {
			reach = max(reach, r.End)
			x.reach[i] = reach
		}
	}
	last := sort.Search(len(x.ranges), func(i int) bool { return x.ranges[i].Start > addr })
	first := sort.Search(last, func(i int) bool { return x.reach[i] > addr })
	return x.ranges[first:last]
}
