package tui

import (
	"slices"
	"sync"

	"lockspy/model"
	"lockspy/report"
)

// The marks of a thread that causes a finding, and of one that is blocked by it.
const causeMark, blockedMark = "●", "○"

// who names threads, after the mark of their part in a finding.
func (s *scene) who(g report.Group, name line) cell {
	var mark line
	switch {
	case s.IsCause(g[0].ID()):
		mark = say(report.Alarm, causeMark)
	case s.FindingOf(g[0]) != nil:
		mark = say(report.Doubtful, blockedMark)
	}
	if s.SpansProcesses() && len(g) == 1 {
		return cell{full: words(mark, name), short: words(mark, say(report.ThreadName, g[0].Name), say(report.Aside, "("+g[0].ID().String()+")"))}
	}
	return cell{full: words(mark, name)}
}

func (s *scene) threadCells(g report.Group) []cell {
	a := s.summarise(g)
	var command cell
	if s.SpansProcesses() && a.sharesProcess {
		command.full = say(commandLine, s.commands[g[0].Process()])
	}
	return []cell{s.who(g, a.subject), s.doing(g, a), site(s.Stack(g[0].Stack).OwnSite()), a.progress.cell(), command}
}

// doing is a group's action. Its shortest form is the age and what is waited for: "14 min → cache_lock".
func (s *scene) doing(g report.Group, a *groupSummary) cell {
	c, age := addressed(a.action), ageCell(a.age).full
	if i := slices.IndexFunc(c.short, isName); i >= 0 && g[0].Wait != nil {
		c.shortest = words(age, say(report.Aside, "→"), c.short[i:i+1])
	} else if g[0].Call != "" {
		c.shortest = words(age, say(report.Prose, "in "+model.Plain(g[0].Call)))
	}
	return c
}

func (s *scene) threadTable() *table {
	t := s.names.table("  WHO", "DOING", "AT", "SEEN", "COMMAND")
	t.spare = len(t.heads) - 1
	return t
}

// groupNode is a row for some threads, which unfolds into a row for each.
func (s *scene) groupNode(scope string, t *table, g report.Group, cells func(report.Group) []cell) *node {
	n := &node{id: identity{scope, g[0].ID()}, subject: subject{threads: g}, table: t, cells: func() []cell { return cells(g) }}
	if len(g) > 1 {
		s.summariseAhead(g)
		n.id.scope += "*"
		n.members, n.build = true, sync.OnceValue(func() []*node {
			members := make([]*node, len(g))
			for i := range g {
				members[i] = s.groupNode(scope, t, g[i:i+1], cells)
			}
			return members
		})
	}
	return n
}

func (s *scene) groupNodes(scope string, t *table, groups []report.Group, cells func(report.Group) []cell) []*node {
	nodes := make([]*node, len(groups))
	for i, g := range groups {
		nodes[i] = s.groupNode(scope, t, g, cells)
	}
	return nodes
}

func ageCell(age model.Age) cell {
	if !age.IsTelling() {
		return cell{}
	}
	return cell{full: say(report.Prose, age.String())}
}
