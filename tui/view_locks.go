package tui

import (
	"fmt"
	"slices"

	"lockspy/model"
	"lockspy/report"
)

// lockNodes is the resources, the most waited-for lock first, each over its holders and waiters.
func (s *scene) lockNodes() []*node {
	const unfolded = 3 // how many locks show their threads at first
	locks, threads := s.names.table("  LOCK", "KIND", "WAITERS", "OLDEST", "HOLDER", "WHAT IT DOES"), s.names.table("", "", "", "", "")
	locks.spare = len(locks.heads) - 1
	role := func(word string) func(report.Group) []cell {
		return func(g report.Group) []cell {
			cells := s.threadCells(g)
			return []cell{{full: say(report.Aside, word)}, cells[0], ageCell(s.summarise(g).age), cells[2], cells[3]}
		}
	}
	asHolder, asWaiter := role("holder"), role("waiting")

	var nodes []*node
	for i, r := range s.Awaited() {
		scope := fmt.Sprint(r.Key)
		var holders []*model.Actor
		for _, h := range r.Holders {
			if s.IsPresent(&h) {
				holders = append(holders, s.Actor(h.ID()))
			}
		}
		var oldest model.Age
		if waiters := s.Waiters(r); len(waiters) > 0 {
			oldest, _ = report.Group(waiters).Ages()
		}
		nodes = append(nodes, &node{
			id: identity{scope: scope}, subject: subject{resource: r}, open: i < unfolded && r.Kind.IsLock(),
			table: locks, cells: func() []cell { return s.lockCells(r, oldest, holders) },
			children: slices.Concat(
				s.groupNodes(scope+" holder", threads, s.BySite(holders), asHolder),
				s.groupNodes(scope, threads, s.BySite(s.Waiters(r)), asWaiter)),
		})
	}
	return nodes
}

func (s *scene) lockCells(r *model.Resource, oldest model.Age, holders report.Group) []cell {
	cells := []cell{
		addressed(say(report.ResourceName, r.Name)),
		{full: say(report.Aside, string(r.Kind))},
		{full: say(report.Prose, fmt.Sprintf("%7d", len(s.Waiters(r))))},
		ageCell(oldest),
		{full: s.Holders(r)},
	}
	if len(holders) == 1 {
		cells = append(cells, s.doing(holders, s.summarise(holders)))
	}
	return cells
}
