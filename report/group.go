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

// classify numbers each thread's class and each stack's site, so that grouping is cheap.
func (x *View) classify() {
	shapes, shapeOf := numbering[[2]string]{}, make(map[string]int, len(x.Resources))
	for _, r := range x.Resources {
		shapeOf[r.ID] = shapes.of([2]string{string(r.Kind), shape(r.Name)})
	}
	classes := numbering[class]{}
	x.classes = make(map[model.ID]int, len(x.Threads))
	for _, t := range x.AllActors() {
		finding, isCause := x.FindingOf(t), x.IsCause(t.ID())
		h := class{host: t.Host, process: x.Process(t.Process()).Name, doing: t.Doing, gap: t.Gap, isCause: isCause, isBehind: finding != nil}
		if t.State == model.Uninterruptible {
			h.wchan = "D " + t.Wchan
		}
		if w := t.Wait; w != nil {
			h.resource, h.mode, h.timed, h.queued = 1+shapeOf[w.Resource], w.Mode, w.Timed, t.IsQueued()
		}
		x.classes[t.ID()] = classes.of(h)
	}
	sites := make(numbering[model.Frame], len(x.Stacks))
	x.sites = list.Map(x.Stacks, func(s model.Stack) int {
		site := s.OwnSite()
		if site.Line > 0 { // one line may be inlined at many addresses
			site.Offset, site.Inlined = 0, false
		}
		return sites.of(site)
	})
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
			return [2]int{x.classes[t.ID()], -1}
		}
		return [2]int{x.classes[t.ID()], where(t.Stack)}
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
		resource        string
		mode            model.Mode
		timed, inferred bool
		behind          model.ID
	}
	return list.Partition(threads, func(t *model.Actor) queue {
		w := cmp.Or(t.Wait, &model.Wait{})
		return queue{w.Resource, w.Mode, w.Timed, w.Inferred, t.Ahead()}
	})
}

// Names abbreviates the threads' names, as in "flusher, worker-*".
func (g Group) Names() string {
	return pattern(list.Map(g, func(t *model.Actor) string { return t.Name }))
}
