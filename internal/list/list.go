// Package list has the operations on slices that package slices lacks. None changes its argument.
package list

import "slices"

// Map returns what convert makes of each element.
func Map[A, B any](list []A, convert func(A) B) []B {
	result := make([]B, len(list))
	for i, element := range list {
		result[i] = convert(element)
	}
	return result
}

// Filter returns the elements that keep accepts.
func Filter[T any](list []T, keep func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(list), func(element T) bool { return !keep(element) })
}

// Edit returns a copy of a list, with edit applied to each element.
func Edit[T any](list []T, edit func(*T)) []T {
	list = slices.Clone(list)
	for i := range list {
		edit(&list[i])
	}
	return list
}

// Distinct drops the later of equal elements.
func Distinct[T comparable](list []T) (kept []T) {
	seen := make(map[T]bool, len(list))
	for _, element := range list {
		if !seen[element] {
			seen[element] = true
			kept = append(kept, element)
		}
	}
	return kept
}

// Partition splits a list by a key, and keeps the order of first appearance.
func Partition[T any, K comparable](list []T, key func(T) K) [][]T {
	var parts [][]T
	places := map[K]int{}
	for _, element := range list {
		k := key(element)
		place, seen := places[k]
		if !seen {
			place, places[k] = len(parts), len(parts)
			parts = append(parts, nil)
		}
		parts[place] = append(parts[place], element)
	}
	return parts
}
