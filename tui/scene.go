package tui

import (
	"maps"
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
	actorsTab    string
	caveats      []string
	commands     commands
	names        names
	summaries    sync.Map // of large groups, by groupKey

	// These are worked out once, and all but the first view only after the first screen shows.
	roots  [views]func() []*node
	stacks func() []string // as filters search them
}

// commands are the command lines of live processes. They may hold secrets, so they are only ever drawn, and are no part of a report.
type commands map[model.ProcessID]string

// readCommands reads those of the processes on this machine.
func readCommands(read func(pids []int) map[int]string, processes []model.Process) commands {
	if read == nil {
		return nil
	}
	var pids []int
	for _, p := range processes {
		if p.Host == "" && !p.Core {
			pids = append(pids, p.PID)
		}
	}
	all := commands{}
	for pid, command := range read(pids) {
		all[model.ProcessID{PID: pid}] = model.Plain(command)
	}
	return all
}

func newScene(r *model.Report, before *history, c commands) *scene {
	s := &scene{View: report.NewView(r), original: r, commands: c}
	for view, build := range [views]func() []*node{s.findingNodes, s.waitNodes, s.threadNodes, s.lockNodes} {
		s.roots[view] = sync.OnceValue(build)
	}
	s.stacks = sync.OnceValue(s.index)
	s.history, s.names = before.after(s.View), newNames(s.allNames)
	s.word, s.answer, s.caveats = s.Word(), s.Answer(), s.Caveats()
	s.actorsTab = "Threads"
	if tasks := s.AllActors()[len(s.Threads):]; len(tasks) > 0 {
		word := noun(tasks)
		s.actorsTab = strings.ToUpper(word[:1]) + word[1:] + "s"
	}
	s.roots[findingsView]()
	return s
}

// complete works out all that the first screen does not need.
func (s *scene) complete() tea.Msg {
	s.stacks()
	return nil
}

func (s *scene) allNames() []string {
	all := slices.AppendSeq(make([]string, 0, len(s.AllActors())+len(s.Resources)), maps.Values(s.commands))
	for _, t := range s.AllActors() {
		all = append(all, t.Name)
	}
	for i := range s.Resources {
		all = append(all, s.Resources[i].Name)
	}
	functions := map[string]bool{}
	for _, stack := range s.Stacks {
		for i := range stack {
			functions[stack[i].Function] = true
		}
	}
	return slices.AppendSeq(all, maps.Keys(functions))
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

// isUnreadable reports whether the look tried to read a process, and failed.
func (s *scene) isUnreadable(id model.ProcessID) bool {
	return s.Process(id).Incomplete || slices.ContainsFunc(s.Notes, func(n model.Note) bool {
		return n.Kind == model.UnreadableProcess && n.Host == id.Host && n.PID == id.PID
	})
}
