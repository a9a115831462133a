package tui

import (
	"slices"
	"strings"

	"lockspy/model"
	"lockspy/report"
)

// groupSummary is what the UI shows of a group that takes a pass over all its members to work out.
type groupSummary struct {
	subject, action, predicate    line
	age                           model.Age // of the oldest
	sharesResource, sharesProcess bool
	progress                      progress
}

// largeGroup is the size above which a summary is cached, so that no key has to wait for it.
const largeGroup = 32

type groupKey struct {
	first **model.Actor
	size  int
}

func (s *scene) summarise(g report.Group) *groupSummary {
	key := groupKey{&g[0], len(g)}
	if kept, found := s.summaries.Load(key); found {
		return kept.(*groupSummary) //nolint:forcetypeassert // nothing else is stored
	}
	a := &groupSummary{
		subject: s.Subject(g), action: s.Action(g), predicate: s.Predicate(g), progress: s.history.progress(g),
		sharesResource: g.SharesResource(),
		sharesProcess:  !slices.ContainsFunc(g, func(t *model.Actor) bool { return t.Process() != g[0].Process() }),
	}
	a.age, _ = g.Ages()
	if len(g) > largeGroup {
		s.summaries.Store(key, a)
	}
	return a
}

// summariseAhead works out a large group's summary before it is drawn.
func (s *scene) summariseAhead(g report.Group) {
	if len(g) > largeGroup {
		s.summarise(g)
	}
}

// noun is what to call some actors: threads, goroutines or tasks.
func noun(actors []*model.Actor) string {
	switch {
	case !slices.ContainsFunc(actors, func(t *model.Actor) bool { return t.Task != "" }):
		return "thread"
	case !slices.ContainsFunc(actors, func(t *model.Actor) bool { return !strings.HasPrefix(t.Name, "goroutine") }):
		return "goroutine"
	default:
		return "task"
	}
}

func count(actors []*model.Actor) string { return model.Count(len(actors), noun(actors)) }
