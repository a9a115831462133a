package report

import (
	"cmp"
	"slices"
	"strings"

	"lockspy/internal/list"
	"lockspy/model"
)

// Group is threads that are doing the same, so that one line describes them all. It is never empty.
type Group []*model.Actor

// class is what the threads of a group have in common, apart from where they are.
type class struct {
	host, process     string
	resource          int // the number of its kind and the shape of its name
	mode              model.Mode
	doing, gap        string
	wchan             string
	limit             string
	queued            bool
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

// numberShapes numbers resources, by their IDs, so that those are equal whose names differ only in numbers.
func numberShapes(resources []model.Resource) map[string]int {
	shapes, numbers := numbering[[2]string]{}, make(map[string]int, len(resources))
	var pieces, before []string
	for i := range resources {
		r := &resources[i]
		// Most have the shape of the one before them.
		if pieces, before = splitNumbers(before[:0], r.Name), pieces; i > 0 && r.Kind == resources[i-1].Kind && haveOneShape(pieces, before) {
			numbers[r.ID] = numbers[resources[i-1].ID]
		} else {
			numbers[r.ID] = shapes.of([2]string{string(r.Kind), shape(r.Name)})
		}
	}
	return numbers
}

func numberSites(stacks []model.Stack) []int {
	sites := make(numbering[model.Frame], len(stacks))
	return list.Map(stacks, func(s model.Stack) int {
		site := s.OwnSite()
		if site.Line > 0 { // one line may be inlined at many addresses
			site.Offset, site.Inlined = 0, false
		}
		return sites.of(site)
	})
}

// classify numbers each actor's class, so that grouping is cheap.
func (x *View) classify(shapes map[string]int) map[*model.Actor]int {
	classes, numbers := numbering[class]{}, make(map[*model.Actor]int, len(x.AllActors()))
	process, last, number := &model.Process{PID: -1}, class{}, 0
	for _, t := range x.AllActors() {
		if process.ID() != t.Process() {
			process = x.Process(t.Process())
		}
		c := class{host: t.Host, process: process.Name, doing: t.Doing, gap: t.Gap, isBehind: x.FindingOf(t) != nil}
		c.isCause = c.isBehind && x.IsCause(t.ID())
		if t.State == model.Uninterruptible {
			c.wchan = "D " + t.Wchan
		}
		if w := t.Wait; w != nil {
			c.resource, c.mode, c.limit, c.queued = 1+shapes[w.Resource], w.Mode, limitOf(w), t.IsQueued()
		}
		if c != last {
			last, number = c, classes.of(c)
		}
		numbers[t] = number
	}
	return numbers
}

// ByStack groups threads with equal stacks and equal waits. Numbered resources, such as
// shard[1] and shard[2], count as equal. The largest group comes first.
func (x *View) ByStack(threads []*model.Actor) []Group {
	return x.group(threads, func(stack int) int { return stack })
}

// BySite is like ByStack, but compares only the innermost frame of the program's own code.
func (x *View) BySite(threads []*model.Actor) []Group {
	return x.group(threads, func(stack int) int { return x.sites[stack] })
}

func (x *View) group(threads []*model.Actor, where func(stack int) int) []Group {
	groups := list.Partition(threads, func(t *model.Actor) [2]int {
		if len(x.Stack(t.Stack)) == 0 {
			return [2]int{x.classes[t], -1}
		}
		return [2]int{x.classes[t], where(t.Stack)}
	})
	slices.SortStableFunc(groups, func(a, b []*model.Actor) int { return len(b) - len(a) })
	return list.Map(groups, func(g []*model.Actor) Group { return g })
}

// Ages returns how long the oldest and the youngest have waited, or else slept.
func (g Group) Ages() (oldest, youngest model.Age) {
	youngest = g[0].Age()
	for _, a := range g {
		oldest, youngest = max(oldest, a.Age()), min(youngest, a.Age())
	}
	return oldest, youngest
}

// SharesResource reports whether all the threads wait for one resource.
func (g Group) SharesResource() bool {
	return !slices.ContainsFunc(g, func(t *model.Actor) bool { return t.Wait == nil || t.Wait.Resource != g[0].Wait.Resource })
}

// IDs returns the IDs of the actors, as text.
func (g Group) IDs() []string {
	return list.Map(g, func(t *model.Actor) string { return t.ID().String() })
}

func (g Group) someTIDs(most int) Phrase {
	tids := g[:min(len(g), most)].IDs()
	if len(g) > most {
		tids = append(tids, "...")
	}
	return Remark(Aside, strings.Join(tids, ", "))
}

// Queues splits threads by what they wait for, and how.
func Queues(threads []*model.Actor) [][]*model.Actor {
	type queue struct {
		resource string
		mode     model.Mode
		limit    string
		inferred bool
		behind   model.ID
	}
	return list.Partition(threads, func(t *model.Actor) queue {
		w := cmp.Or(t.Wait, &model.Wait{})
		return queue{w.Resource, w.Mode, limitOf(w), w.Inferred, t.Ahead()}
	})
}

// Names abbreviates the threads' names, as in "flusher, worker-*".
func (g Group) Names() string {
	return pattern(list.Map(g, func(t *model.Actor) string { return t.Name }))
}
