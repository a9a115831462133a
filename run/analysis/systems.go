package analysis

import (
	"lockspy/run/predict"
	"lockspy/run/transition"
)

// Systems ends the recording, and returns a transition system for each predicted deadlock.
func (f *Analysis) Systems() []*transition.System {
	deadlocks, _ := f.Finish()
	return transition.OfRecording(deadlocks, f.symbols)
}

// Object implements transition.Names.
func (s *symbols) Object(p *predict.Process, address uint64) string { return s.name(p, "at", address) }

// Line implements transition.Names.
func (s *symbols) Line(stack uint64) string {
	site := s.stack(stack).Site()
	if site.Place() == "" {
		return site.Name()
	}
	return site.Name() + " " + site.Place()
}
