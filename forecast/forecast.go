// Package forecast turns a recording into a report: it gives the predicted deadlocks
// their names and lines, and a real hang the places where its locks were taken.
// It works alike on a live recording and on a saved trace.
package forecast

import (
	"os"
	"slices"

	"lockspy/corefile"
	"lockspy/objfile"
	"lockspy/predict"
	"lockspy/report"
	"lockspy/trace"
)

// Forecast reads the events of one run.
type Forecast struct {
	*predict.Predictor
	symbols *symbols
}

// Outcome is what only the run itself could tell.
type Outcome struct {
	// Seen is what was seen of the live command: a hang, or else just its process and notes.
	Seen *report.Report `json:"seen"`
	// Proven has the Lines of the deadlocks that a second run was steered into.
	Proven []string `json:"proven,omitempty"`
	// Tried is set if the others were tried too.
	Tried bool `json:"tried,omitempty"`
}

// New returns a Forecast that has read nothing. It looks for the program's files under root.
func New(store *objfile.Store, root *os.File) *Forecast {
	f := &Forecast{symbols: newSymbols(store, corefile.FilesIn(root))}
	f.Predictor = predict.New(f.symbols.lines)
	return f
}

// Add reads the next event.
func (f *Forecast) Add(e *trace.Event) {
	switch e.Kind {
	case trace.Module:
		f.symbols.addModule(e)
	case trace.Stack:
		f.symbols.addStack(e)
	}
	f.Predictor.Add(e)
}

// Deadlocks ends the recording, and returns the predicted deadlocks but for those that were seen to happen.
func (f *Forecast) Deadlocks(seen *report.Report) []*predict.Deadlock {
	deadlocks, _ := f.Finish()
	x := report.NewIndex(seen)
	happened := linesOfHangs(x)
	return slices.DeleteFunc(slices.Clone(deadlocks), func(d *predict.Deadlock) bool { return happened[f.Lines(d)] || isReported(d, x) || isHappening(d, x) })
}

// Report ends the recording, and returns what was seen with the predicted deadlocks added.
func (f *Forecast) Report(outcome Outcome) *report.Report {
	b := newBuilder(outcome.Seen, f.symbols)
	predicted, cutShort := f.Finish()
	x := report.NewIndex(outcome.Seen)
	for _, d := range predicted {
		if isHappening(d, x) {
			b.addHappening(d)
		}
	}
	hangs := len(b.Findings)
	for _, d := range f.Deadlocks(b.Report) {
		finding := b.finding(d)
		switch {
		case slices.Contains(outcome.Proven, f.Lines(d)):
			finding.Certainty = report.Proven
		case outcome.Tried:
			finding.Doubt = "A second run could not be steered into it. The program may go another way each time, or order these threads by means that are not recorded, such as atomics or pipes."
		default:
			finding.Doubt = "The threads may be ordered by means that are not recorded, such as atomics or pipes. --confirm runs the command again to prove it."
		}
		b.Findings = append(b.Findings, finding)
	}
	if hangs == 0 && len(b.Findings) > 0 {
		b.Verdict = report.Potential
	}
	if cutShort {
		b.Notes = append(b.Notes, "The search for lock-order cycles met its limit, so there may be more of them.")
	}
	if len(b.Findings) > 0 {
		b.Notes = append(b.Notes, f.symbols.gaps()...)
	}
	return b.Report
}
