package analysis

import (
	"lockspy/model"
	"lockspy/run/predict"
)

// lines identifies a deadlock by its set of source lines.
func (s *symbols) lines(d *predict.Deadlock) string { return model.Lines(s.edges(d)) }

func (s *symbols) edges(d *predict.Deadlock) []model.Edge {
	edges := make([]model.Edge, len(d.Parties))
	for i, party := range d.Parties {
		if edges[i].Wants = s.stack(party.Stack); party.Held != nil {
			edges[i].Held = s.stack(party.Held.Stack)
		}
	}
	return edges
}

// linesOfHangs returns the lines of the cycles that have happened.
func linesOfHangs(x *model.Index) map[string]bool {
	lines := map[string]bool{}
	for i := range x.Findings {
		lines[x.LinesOf(&x.Findings[i])] = true
	}
	return lines
}
