package tui

import (
	"slices"

	"lockspy/report"
)

// threadNodes is the threads grouped by stack: those that cause a finding, those behind them, then the rest.
func (s *scene) threadNodes() []*node {
	var causes, blocked, others []report.Group
	for _, g := range s.ByStack(s.AllActors()) {
		switch {
		case s.IsCause(g[0].ID()):
			causes = append(causes, g)
		case s.FindingOf(g[0]) != nil:
			blocked = append(blocked, g)
		default:
			others = append(others, g)
		}
	}
	return s.groupNodes("", s.threadTable(), slices.Concat(causes, blocked, others), s.threadCells)
}
