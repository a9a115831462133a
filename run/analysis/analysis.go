// Package analysis turns a recording into a report: it gives the predicted deadlocks
// their names and lines, and a real hang the places where its locks were taken.
// It works alike on a live recording and on a saved trace.
package analysis

import (
	"os"
	"slices"

	"lockspy/corefile"
	"lockspy/model"
	"lockspy/objfile"
	"lockspy/run/predict"
	"lockspy/run/trace"
)

// Analysis reads the events of one run.
type Analysis struct {
	*predict.Predictor
	symbols *symbols
	search  *search
}

// Outcome is what only the run itself could tell.
type Outcome struct {
	// Seen is what was seen of the live command: a hang, or else just its process and notes.
	Seen *model.Report `json:"seen"`
	// Proven has the Lines of the deadlocks that a second run was steered into.
	Proven []string `json:"proven,omitempty"`
	// Tried is set if the others were tried too.
	Tried bool `json:"tried,omitempty"`
}

// New returns a Analysis that has read nothing. It looks for the program's files under root.
func New(store *objfile.Store, root *os.File) *Analysis {
	f := &Analysis{symbols: newSymbols(store, corefile.FilesIn(root))}
	f.search = newSearch(f.symbols)
	f.Predictor = predict.New(f.symbols.lines)
	f.Binary = f.symbols.binary
	return f
}

// Add reads the next event.
func (f *Analysis) Add(e *trace.Event) {
	switch e.Kind {
	case trace.Module:
		f.symbols.addModule(e)
	case trace.Stack:
		f.symbols.addStack(e)
	case trace.SourceStack:
		f.symbols.addSourceStack(e)
	case trace.Unordered, trace.Unchecked, trace.Untranslated, trace.RaceSearch:
		f.search.add(e)
	}
	f.Predictor.Add(e)
}

// Deadlocks ends the recording, and returns the predicted deadlocks but for those that were seen to happen.
func (f *Analysis) Deadlocks(seen *model.Report) []*predict.Deadlock {
	deadlocks, _ := f.Finish()
	x := model.NewIndex(seen)
	happened := linesOfHangs(x)
	return slices.DeleteFunc(slices.Clone(deadlocks), func(d *predict.Deadlock) bool { return happened[f.Lines(d)] || isReported(d, x) || isHappening(d, x) })
}

// Report ends the recording, and returns what was seen with the predicted deadlocks added.
func (f *Analysis) Report(outcome Outcome) *model.Report {
	b := newBuilder(outcome.Seen, f.symbols)
	predicted, cutShort := f.Finish()
	x := model.NewIndex(outcome.Seen)
	for _, d := range predicted {
		if isHappening(d, x) {
			b.addHappening(d)
		}
	}
	for _, d := range f.Deadlocks(b.Report) {
		finding := b.finding(d)
		switch {
		case slices.Contains(outcome.Proven, f.Lines(d)):
			finding.Certainty = model.Proven
		case outcome.Tried:
			finding.Doubt = model.Note{Kind: model.NotSteered}
		default:
			finding.Doubt = model.Note{Kind: model.UnrecordedOrder}
		}
		b.Findings = append(b.Findings, finding)
	}
	b.addRaces(f.search)
	b.SortFindings()
	b.addBinaries(predicted)
	if cutShort {
		b.Notes = append(b.Notes, model.Note{Kind: model.SearchCutShort})
	}
	if len(b.Findings) > 0 {
		b.Notes = append(b.Notes, f.symbols.gaps()...)
	}
	return b.Report
}
