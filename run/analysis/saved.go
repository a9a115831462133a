package analysis

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"lockspy/internal/boundedjson"
	"lockspy/model"
	"lockspy/run/races"
	"lockspy/run/trace"
)

// summary ends a trace. With the names that it keeps, the trace needs none of the program's files.
type summary struct {
	Outcome
	Stacks    map[uint64]model.Stack  `json:"stacks"`
	Variables map[string]string       `json:"variables"`
	Natures   map[string]races.Nature `json:"natures,omitempty"`
}

// Summary returns the event that ends a trace. Call it after Report, which finds the names.
func (f *Analysis) Summary(outcome Outcome) (*trace.Event, error) {
	payload, err := json.Marshal(summary{outcome, f.symbols.stacks, f.symbols.variables, f.search.natures})
	return &trace.Event{Kind: trace.Summary, Payload: payload}, err
}

// Replay reads a saved trace and returns its report. Of one that is cut short it reports what
// is left, but only if that has a finding: else the answer might lie in what is missing.
func (f *Analysis) Replay(in io.ReadSeeker) (*model.Report, error) {
	// The names at the end of the trace are needed from its start, so it is read twice.
	var payload []byte
	err := trace.Replay(in, func(e *trace.Event) {
		if e.Kind == trace.Summary {
			payload = bytes.Clone(e.Payload)
		}
	})
	cutShort := errors.Is(err, trace.ErrCutShort)
	saved := summary{Outcome: Outcome{Seen: &model.Report{Verdict: model.Clear, Observation: model.Observation{Notes: []model.Note{{Kind: model.TraceCutShort}}}}}}
	if err == nil {
		saved, err = readSummary(payload)
	}
	if err != nil && !cutShort {
		return nil, err
	}

	if _, err := in.Seek(0, io.SeekStart); err != nil {
		return nil, err
	}
	f.symbols.savedStacks, f.symbols.savedVariables = saved.Stacks, saved.Variables
	f.search.savedNatures = saved.Natures
	_ = trace.Replay(in, f.Add) // it ends as it did before
	r := f.Report(saved.Outcome)
	if cutShort && len(r.Findings) == 0 {
		return nil, fmt.Errorf("%w, and what is left shows no deadlock; copy or record it again", trace.ErrCutShort)
	}
	return r, nil
}

func readSummary(payload []byte) (saved summary, err error) {
	if err = boundedjson.Unmarshal(payload, &saved); err == nil && saved.Seen == nil {
		err = errors.New("it lacks what was seen")
	}
	if err != nil {
		return saved, fmt.Errorf("the end of the trace is damaged: %w", err)
	}
	return saved, nil
}
