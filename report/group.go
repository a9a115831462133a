package report

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
)

// Group is threads that are doing the same, so that one line describes them all. It is never empty.
type Group []*Thread

// habit is what the threads of a group have in common, apart from where they are.
type habit struct {
	process           string
	resource          int // the number of its kind and the shape of its name
	mode, doing, gap  string
	wchan             string
	timed, queued     bool
	isCause, isBehind bool
}

// numbering gives equal values equal numbers, from 1.
type numbering[T comparable] map[T]int

func (n numbering[T]) of(value T) int {
	if n[value] == 0 {
		n[value] = len(n) + 1
	}
	return n[value]
}

// classify numbers each thread's habit and each stack's site, so that to group threads is cheap.
func (x *Index) classify() {
	shapes, shapeOf := numbering[[2]string]{}, make(map[string]int, len(x.Resources))
	for _, r := range x.Resources {
		shapeOf[r.ID] = shapes.of([2]string{string(r.Kind), shape(r.Name)})
	}
	habits := numbering[habit]{}
	x.habits = make(map[int]int, len(x.Threads))
	for _, t := range x.AllThreads() {
		finding, isCause := x.FindingOf(t)
		h := habit{process: x.Process(t.PID).Name, doing: t.Doing, gap: t.Gap, isCause: isCause, isBehind: finding != nil}
		if t.State == Uninterruptible {
			h.wchan = "D " + t.Wchan
		}
		if w := t.Wait; w != nil {
			h.resource, h.mode, h.timed, h.queued = 1+shapeOf[w.Resource], w.Mode, w.Timed, w.Behind != 0
		}
		x.habits[t.TID] = habits.of(h)
	}
	sites := make(numbering[Frame], len(x.Stacks))
	x.sites = mapped(x.Stacks, func(s Stack) int {
		site := s.Site()
		if site.Line > 0 { // one line may be inlined at many addresses
			site.Offset, site.Inlined = 0, false
		}
		return sites.of(site)
	})
}

// ByStack groups threads with equal stacks and equal waits. Numbered resources, such as
// shard[1] and shard[2], count as equal. The largest group comes first.
func (x *Index) ByStack(threads []*Thread) []Group {
	return x.group(threads, func(stack int) int { return stack })
}

// BySite is like ByStack, but compares only the innermost frame of the program's own code.
func (x *Index) BySite(threads []*Thread) []Group {
	return x.group(threads, func(stack int) int { return x.sites[stack] })
}

func (x *Index) group(threads []*Thread, where func(stack int) int) []Group {
	groups := partition(threads, func(t *Thread) [2]int {
		if len(x.Stack(t.Stack)) == 0 {
			return [2]int{x.habits[t.TID], -1}
		}
		return [2]int{x.habits[t.TID], where(t.Stack)}
	})
	slices.SortStableFunc(groups, func(a, b []*Thread) int { return len(b) - len(a) })
	return mapped(groups, func(g []*Thread) Group { return g })
}

// partition splits a list by a key, and keeps the order of first appearance.
func partition[T any, K comparable](list []T, key func(T) K) [][]T {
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

// SharesResource reports whether all the threads wait for one resource.
func (g Group) SharesResource() bool {
	return !slices.ContainsFunc(g, func(t *Thread) bool { return t.Wait == nil || t.Wait.Resource != g[0].Wait.Resource })
}

func (g Group) tids() []string {
	return mapped(g, func(t *Thread) string { return strconv.Itoa(t.TID) })
}

func (g Group) someTIDs(most int) Phrase {
	tids := g[:min(len(g), most)].tids()
	if len(g) > most {
		tids = append(tids, "...")
	}
	return Remark(Aside, strings.Join(tids, ", "))
}

// queues splits threads by what they wait for, and how.
func queues(threads []*Thread) [][]*Thread {
	return partition(threads, func(t *Thread) Wait { return *cmp.Or(t.Wait, &Wait{}) })
}

// Names abbreviates the threads' names, as in "flusher, worker-*".
func (g Group) Names() string {
	return pattern(mapped(g, func(t *Thread) string { return t.Name }))
}
