package report

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// maxSize is ten times the size of a report of 10,000 threads whose stacks all differ.
const maxSize = 256 << 20

// ErrForeign is returned for a file that is no report at all.
var ErrForeign = errors.New("not a lockspy report; save one with 'lockspy snapshot --format json --output FILE PID'")

// Read reads the JSON form of a report, and checks that it is consistent.
func Read(in io.Reader) (*Report, error) {
	text, err := readObject(in)
	if err != nil {
		return nil, err
	}
	var r Report
	if err = json.Unmarshal(text, &r); err != nil {
		return nil, explain(text, err)
	}
	if err = checkFormat(r.Format, r.Verdict); err != nil {
		return nil, err
	}
	if err = r.check(); err != nil {
		return nil, fmt.Errorf("the report is damaged: %w", err)
	}
	return &r, nil
}

// readObject reads all of the input, unless its start shows that it is no JSON object.
func readObject(in io.Reader) ([]byte, error) {
	const opening = 4096
	in = transform.NewReader(in, unicode.BOMOverride(transform.Nop))
	var text bytes.Buffer
	if _, err := text.ReadFrom(io.LimitReader(in, opening)); err != nil {
		return nil, err
	}
	if start := bytes.TrimSpace(text.Bytes()); len(start) > 0 && start[0] != '{' {
		return nil, ErrForeign
	}
	if _, err := text.ReadFrom(io.LimitReader(in, maxSize+1-opening)); err != nil {
		return nil, err
	}
	switch {
	case text.Len() > maxSize:
		return nil, fmt.Errorf("the file is larger than %d MiB, the limit for a report", maxSize>>20)
	case len(bytes.TrimSpace(text.Bytes())) == 0:
		return nil, errors.New("the file is empty; the command that wrote it may have failed")
	}
	return text.Bytes(), nil
}

// explain says why text could not be decoded as a report.
func explain(text []byte, err error) error {
	var head struct {
		Format  int     `json:"format"`
		Verdict Verdict `json:"verdict"`
	}
	var syntax *json.SyntaxError
	switch headErr := json.NewDecoder(bytes.NewReader(text)).Decode(&head); {
	case errors.Is(headErr, io.ErrUnexpectedEOF):
		return fmt.Errorf("the report is truncated after %d bytes; copy or save it again", len(text))
	case errors.As(err, &syntax):
		line := 1 + bytes.Count(text[:max(syntax.Offset-1, 0)], []byte("\n"))
		return fmt.Errorf("not a lockspy report, or a damaged one: line %d: %w", line, err)
	}
	if formatErr := checkFormat(head.Format, head.Verdict); formatErr != nil {
		return formatErr
	}
	var mistyped *json.UnmarshalTypeError
	if errors.As(err, &mistyped) {
		err = fmt.Errorf("the field %s cannot be a %s", mistyped.Field, mistyped.Value)
	}
	return fmt.Errorf("the report is damaged: %s", Plain(err.Error()))
}

func checkFormat(format int, verdict Verdict) error {
	switch {
	case format > Format:
		return fmt.Errorf("the report has format %d and this lockspy reads up to %d; open it with a newer lockspy", format, Format)
	case verdict == "" || format != Format && !verdict.isKnown():
		return ErrForeign
	}
	return nil
}

// check finds the first thing that a report refers to and lacks, or in which it contradicts itself.
func (r *Report) check() error {
	c := checker{report: r, threads: map[int]bool{}, resources: map[string]bool{}}
	c.expect(r.Format == Format, "its format is missing or %d", r.Format)
	for _, resource := range r.Resources {
		c.expect(!c.resources[resource.ID], "resource %q is listed twice", resource.ID)
		c.resources[resource.ID] = true
		for _, holder := range resource.Holders {
			if holder.TakenAt != nil {
				c.stack(*holder.TakenAt)
			}
		}
	}
	for _, thread := range r.Threads {
		c.expect(!c.threads[thread.TID], "thread %d is listed twice", thread.TID)
		c.threads[thread.TID] = true
		c.stack(thread.Stack)
		if thread.Wait != nil {
			c.resource(thread.Wait.Resource)
		}
	}
	for _, finding := range r.Findings {
		c.finding(finding)
	}
	c.expect(r.Verdict.isKnown(), "%q is no verdict", r.Verdict)
	c.expect(r.Verdict.isFinding() == (len(r.Findings) > 0), "the verdict %q does not agree with its findings", r.Verdict)
	return c.err
}

func (v Verdict) isFinding() bool { return v == Deadlock || v == Stuck || v == Potential }

func (v Verdict) isKnown() bool { return v.isFinding() || v == Contended || v == Clear }

type checker struct {
	report    *Report
	threads   map[int]bool
	resources map[string]bool
	err       error
}

func (c *checker) expect(holds bool, format string, subject any) {
	if !holds && c.err == nil {
		c.err = fmt.Errorf(format, subject)
	}
}

func (c *checker) stack(i int) {
	c.expect(i >= 0 && i < len(c.report.Stacks), "stack %d is missing", i)
}

func (c *checker) resource(id string) { c.expect(c.resources[id], "resource %q is missing", id) }

func (c *checker) finding(f Finding) {
	c.expect(f.Kind.isFinding(), "%q is no kind of finding", f.Kind)
	c.expect(f.Certainty == Proven || f.Certainty == Likely, "%q is no certainty", f.Certainty)
	c.expect(len(f.Threads) > 0, "a %s finding has no threads", f.Kind)
	for _, tid := range slices.Concat(f.Threads, f.Blocked) {
		c.expect(c.threads[tid], "thread %d is missing", tid)
	}
	for _, order := range f.Orders {
		c.resource(order.Held)
		c.resource(order.Wants)
		c.stack(order.HeldAt)
		c.stack(order.WantsAt)
	}
	for _, step := range f.Schedule {
		c.resource(step.Resource)
		c.stack(step.Stack)
	}
}
