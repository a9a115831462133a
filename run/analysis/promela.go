package analysis

import (
	"io"

	"lockspy/run/predict"
	"lockspy/run/promela"
)

// WritePromela ends the recording, and writes a model of each predicted deadlock.
func (f *Analysis) WritePromela(w io.Writer) error {
	deadlocks, _ := f.Finish()
	return promela.Write(w, deadlocks, f.symbols)
}

// Object implements promela.Names.
func (s *symbols) Object(p *predict.Process, address uint64) string { return s.name(p, "at", address) }

// Line implements promela.Names.
func (s *symbols) Line(stack uint64) string {
	site := s.stack(stack).Site()
	if site.Place() == "" {
		return site.Name()
	}
	return site.Name() + " " + site.Place()
}
