package tui

import (
	"strconv"

	"lockspy/model"
	"lockspy/report"
)

// conflict has a row for each stack of a race.
func (s *scene) conflict(scope string, f *model.Finding) *node {
	if f.Conflict == nil {
		return &node{}
	}
	rows := s.names.table("", "")
	nodes := []*node{caption("Nothing orders these accesses to " + f.Conflict.Object())}
	for i, at := range s.RaceSites(f.Conflict) {
		access := f.Conflict.Accesses[i%2]
		threads := report.Group{s.Actor(access.ID())}
		verb := report.Deed(access)
		if i >= len(f.Conflict.Accesses) {
			verb = "uses a block that was allocated at"
		}
		link := &report.Link{Threads: threads, Stack: at.Stack, Verb: verb}
		nodes = append(nodes, &node{
			id: identity{scope + " access " + strconv.Itoa(i), access.ID()}, subject: subject{threads: threads, finding: f, link: link},
			table: rows, keepsInFilter: true, cells: func() []cell { return []cell{{full: at.Caption}, site(s.Stack(at.Stack).OwnSite())} },
		})
	}
	return &node{keepsInFilter: true, children: append(nodes, gap())}
}
