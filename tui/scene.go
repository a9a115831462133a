package tui

import (
	"slices"
	"strings"
	"sync"

	tea "charm.land/bubbletea/v2"

	"lockspy/model"
	"lockspy/report"
)

// The views, in the order of their tabs.
const (
	findingsView = iota
	waitsView
	threadsView
	locksView
	views
)

// scene is a report made ready for drawing. That is done in the background,
// so that no key has to wait for work that grows with the report.
type scene struct {
	*report.View
	original *model.Report
	history  *history

	word, answer string
	caveats      []string

	// These are worked out once, and all but the first view only after the first screen shows.
	roots [views]func() []*node
	text  func() searchable
}

// searchable is what filters search, in lower case.
type searchable struct {
	threads map[model.ID]string
	stacks  []string
}

func newScene(r *model.Report, before *history) *scene {
	s := &scene{View: report.NewView(r), original: r}
	for view, build := range [views]func() []*node{s.findingNodes, s.waitNodes, s.threadNodes, s.lockNodes} {
		s.roots[view] = sync.OnceValue(build)
	}
	s.text = sync.OnceValue(s.searchable)
	s.history = before.after(s.View)
	s.word, s.answer, s.caveats = s.Word(), s.Answer(), s.Caveats()
	s.roots[findingsView]()
	return s
}

// complete works out all that the first screen does not need.
func (s *scene) complete() tea.Msg {
	for _, roots := range s.roots {
		roots()
	}
	s.text()
	return nil
}

func (s *scene) searchable() searchable {
	all := searchable{make(map[model.ID]string, len(s.Threads)), make([]string, len(s.Stacks))}
	for _, t := range s.AllActors() {
		waitsFor := ""
		if t.Wait != nil {
			waitsFor = s.Resource(t.Wait.Resource).Name
		}
		all.threads[t.ID()] = strings.ToLower(t.Name + "\n" + t.ID().String() + "\n" + t.Doing + "\n" + waitsFor)
	}
	var text []byte
	for i, stack := range s.Stacks {
		text = text[:0]
		for _, f := range stack {
			text = append(append(text, f.Name()...), '\n')
			if f.Line > 0 || f.Function == "" {
				text = append(append(text, f.Place()...), '\n')
			}
		}
		all.stacks[i] = strings.ToLower(string(text))
	}
	return all
}

// matcher tells whether a node's threads, their stacks or its resource mention a query. It is nil for no query.
func (s *scene) matcher(query string) func(*node) bool {
	if query == "" {
		return nil
	}
	all := s.text()
	stacks := make([]bool, len(all.stacks))
	for i, text := range all.stacks {
		stacks[i] = strings.Contains(text, query)
	}
	inStack := func(i int) bool { return i >= 0 && i < len(stacks) && stacks[i] }
	inName := func(r *model.Resource) bool { return r != nil && strings.Contains(strings.ToLower(r.Name), query) }
	return func(n *node) bool {
		if !n.id.isActor() {
			return inName(n.resource)
		}
		return n.link != nil && (inName(n.link.Resource) || inStack(n.link.Stack)) ||
			slices.ContainsFunc(n.threads, func(t *model.Actor) bool {
				return inStack(t.Stack) || strings.Contains(all.threads[t.ID()], query)
			})
	}
}

// lead returns the holder that following a node's wait leads to, or nil.
func (s *scene) lead(of subject) *model.Holder {
	switch {
	case of.link != nil:
		return of.link.Holder
	case of.resource != nil:
		return s.LeadOf(of.resource.Holders, nil)
	case len(of.threads) > 0:
		return s.Lead(of.threads[0])
	default:
		return nil
	}
}
