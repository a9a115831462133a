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
	ranges []entry[V]
	reach  []uint64 // once sorted, the greatest end up to each range
	scans  int
}

type entry[V any] struct {
	start, end uint64
	value      V
}

// Grow makes room for n more ranges.
func (x *Index[V]) Grow(n int) { x.ranges = slices.Grow(x.ranges, n) }

// Add adds the range from start up to end, unless it is empty.
func (x *Index[V]) Add(start, end uint64, value V) {
	if start < end {
		x.ranges = append(x.ranges, entry[V]{start, end, value})
		x.reach, x.scans = nil, 0
	}
}

// Covering yields the values of the ranges that contain addr, in no particular order.
func (x *Index[V]) Covering(addr uint64) iter.Seq[V] {
	return func(yield func(V) bool) {
		candidates := x.candidates(addr)
		for i := range candidates {
			if r := &candidates[i]; addr-r.start < r.end-r.start && !yield(r.value) {
				return
			}
		}
	}
}

// Find returns the value of one range that contains addr.
func (x *Index[V]) Find(addr uint64) (value V, ok bool) {
	for value := range x.Covering(addr) {
		return value, true
	}
	return value, false
}

func (x *Index[V]) candidates(addr uint64) []entry[V] {
	if x.scans++; x.scans <= scansBeforeSorting {
		return x.ranges
	}
	if x.reach == nil {
		slices.SortFunc(x.ranges, func(a, b entry[V]) int { return cmp.Compare(a.start, b.start) })
		x.reach = make([]uint64, len(x.ranges))
		var reach uint64
		for i, r := range x.ranges {
			reach = max(reach, r.end)
			x.reach[i] = reach
		}
	}
	last := sort.Search(len(x.ranges), func(i int) bool { return x.ranges[i].start > addr })
	first := sort.Search(last, func(i int) bool { return x.reach[i] > addr })
	return x.ranges[first:last]
}
