package forecast

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"lockspy/report"
	"lockspy/trace"
)

// summary ends a trace. With the names that it keeps, the trace needs none of the program's files.
type summary struct {
	Outcome
	Stacks    map[uint64]report.Stack `json:"stacks"`
	Variables map[string]string       `json:"variables"`
}

// Summary returns the event that ends a trace. Call it after Report, which finds the names.
func (f *Forecast) Summary(outcome Outcome) (*trace.Event, error) {
	payload, err := json.Marshal(summary{outcome, f.symbols.stacks, f.symbols.variables})
	return &trace.Event{Kind: trace.Summary, Payload: payload}, err
}

// Replay reads a saved trace and returns its report. Of one that is cut short it reports what
// is left, but only if that has a finding: else the answer might lie in what is missing.
func (f *Forecast) Replay(in io.ReadSeeker) (*report.Report, error) {
	// The names at the end of the trace are needed from its start, so it is read twice.
	var payload []byte
	err := trace.Replay(in, func(e *trace.Event) {
		if e.Kind == trace.Summary {
			payload = bytes.Clone(e.Payload)
		}
	})
	cutShort := errors.Is(err, trace.ErrCutShort)
	saved := summary{Outcome: Outcome{Seen: &report.Report{Verdict: report.Clear, Notes: []string{
		"The trace is cut short, so it lacks the end of the run and any hang that was seen.",
	}}}}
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
	_ = trace.Replay(in, f.Add) // it ends as it did before
	r := f.Report(saved.Outcome)
	if cutShort && len(r.Findings) == 0 {
		return nil, fmt.Errorf("%w, and what is left shows no deadlock; copy or record it again", trace.ErrCutShort)
	}
	return r, nil
}

func readSummary(payload []byte) (saved summary, err error) {
	var unchecked struct {
		Seen json.RawMessage `json:"seen"`
	}
	if err = errors.Join(json.Unmarshal(payload, &saved), json.Unmarshal(payload, &unchecked)); err == nil {
		saved.Seen, err = report.Read(bytes.NewReader(unchecked.Seen))
	}
	if err != nil {
		return saved, fmt.Errorf("the end of the trace is damaged: %w", err)
	}
	return saved, nil
}
