package report

import "slices"

// Group is threads that are doing the same, so that one line describes them all. It is never empty.
type Group []*Thread

// likeness is what the threads of a group have in common.
type likeness struct {
	where             any
	process           string
	resource          string
	kind              Kind
	mode, doing, gap  string
	wchan             string
	timed, queued     bool
	isCause, isBehind bool
}

// ByStack groups threads with equal stacks and equal waits. Numbered resources, such as
// shard[1] and shard[2], count as equal. The largest group comes first.
func (x *Index) ByStack(threads []*Thread) []Group {
	return x.group(threads, func(t *Thread) any { return t.Stack })
}

// BySite is like ByStack, but compares only the innermost frame of the program's own code.
func (x *Index) BySite(threads []*Thread) []Group {
	return x.group(threads, func(t *Thread) any { return x.Stack(t.Stack).Site() })
}

func (x *Index) group(threads []*Thread, where func(*Thread) any) []Group {
	shapes := map[string]string{}
	groups := partition(threads, func(t *Thread) likeness {
		finding, isCause := x.FindingOf(t)
		like := likeness{
			where: where(t), process: x.Process(t.PID).Name, doing: t.Doing, gap: t.Gap,
			isCause: isCause, isBehind: finding != nil,
		}
		if t.State == Uninterruptible {
			like.wchan = t.Wchan
		}
		if t.Wait != nil {
			r := x.Resource(t.Wait.Resource)
			if _, known := shapes[r.Name]; !known {
				shapes[r.Name] = shape(r.Name)
			}
			like.resource, like.kind = shapes[r.Name], r.Kind
			like.mode, like.timed, like.queued = t.Wait.Mode, t.Wait.Timed, t.Wait.Behind != 0
		}
		return like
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

// Names abbreviates the threads' names, as in "flusher, worker-*".
func (g Group) Names() string {
	return pattern(mapped(g, func(t *Thread) string { return t.Name }))
}
