package tui

import (
	"strings"

	"lockspy/model"
)

// searchable is what a filter searches of a node.
type searchable struct {
	text  string // in lower case
	stack int32  // its place in Stacks, from 1, or 0 for none
}

// index gives every node of every view the text that filters search, and returns that of each stack.
func (s *scene) index() []string {
	var label func([]*node)
	label = func(nodes []*node) {
		for _, n := range nodes {
			n.searchable = s.searchable(n)
			label(n.below())
		}
	}
	for _, roots := range s.roots { // all the views first, since a key may ask for one at any moment
		roots()
	}
	for _, roots := range s.roots {
		label(roots())
	}
	stacks := make([]string, len(s.Stacks))
	var text []byte
	for i, stack := range s.Stacks {
		text = text[:0]
		for _, f := range stack {
			text = append(append(text, f.Name()...), '\n')
			if f.Line > 0 || f.Function == "" {
				text = append(append(text, f.Place()...), '\n')
			}
		}
		stacks[i] = strings.ToLower(string(text))
	}
	return stacks
}

func (s *scene) searchable(n *node) searchable {
	var parts []string
	stack := -1
	switch {
	case n.members: // it matches if one of them does
	case n.id.isActor():
		for _, t := range n.threads {
			parts = append(parts, t.Name, t.ID().String(), t.Doing)
			if t.Wait != nil {
				parts = append(parts, s.Resource(t.Wait.Resource).Name)
			}
		}
		stack = n.threads[0].Stack
		if n.link != nil && n.link.Resource != nil {
			parts, stack = append(parts, n.link.Resource.Name), n.link.Stack
		}
	case n.resource != nil:
		parts = append(parts, n.resource.Name)
	}
	if s.Stack(stack) == nil {
		stack = -1
	}
	return searchable{strings.ToLower(strings.Join(parts, "\n")), int32(stack + 1)}
}

// matcher tells whether a node's threads, their stacks or its resource mention a query. It is nil for no query.
func (s *scene) matcher(query string) func(*node) bool {
	if query == "" {
		return nil
	}
	inStack := make([]bool, 1+len(s.Stacks))
	for i, text := range s.stacks() {
		inStack[1+i] = strings.Contains(text, query)
	}
	processes := map[model.ProcessID]bool{}
	for id, command := range s.commands {
		// The command line of the only process would match every row.
		if s.SpansProcesses() && strings.Contains(strings.ToLower(command), query) {
			processes[id] = true
		}
	}
	return func(n *node) bool {
		return inStack[n.stack] || strings.Contains(n.text, query) ||
			len(processes) > 0 && n.id.isActor() && processes[n.threads[0].Process()]
	}
}
