package tui

import (
	"slices"
	"strings"

	"lockspy/model"
	"lockspy/report"
)

// account is all that is told of a group and takes a pass over its members.
type account struct {
	subject, action, predicate    line
	age                           model.Age // of the oldest
	sharesResource, sharesProcess bool
	progress                      progress
}

// largeGroup is the size above which an account is kept, so that no key has to wait for it.
const largeGroup = 32

type groupKey struct {
	first **model.Actor
	size  int
}

func (s *scene) account(g report.Group) *account {
	key := groupKey{&g[0], len(g)}
	if kept, found := s.accounts.Load(key); found {
		return kept.(*account) //nolint:forcetypeassert // nothing else is stored
	}
	a := &account{
		subject: s.Subject(g), action: s.Action(g), predicate: s.Predicate(g), progress: s.history.progress(g),
		sharesResource: g.SharesResource(),
		sharesProcess:  !slices.ContainsFunc(g, func(t *model.Actor) bool { return t.Process() != g[0].Process() }),
	}
	a.age, _ = g.Ages()
	if len(g) > largeGroup {
		s.accounts.Store(key, a)
	}
	return a
}

// prepare works out a large group's account ahead of its being drawn.
func (s *scene) prepare(g report.Group) {
	if len(g) > largeGroup {
		s.account(g)
	}
}

// noun is the word for each of some actors.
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
