package report

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"lockspy/internal/boundedjson"
)

// maxSize is ten times the size of a report of 10,000 threads whose stacks all differ.
const maxSize = 256 << 20

// ErrForeign is returned for a file that is no report at all.
var ErrForeign = errors.New("not a lockspy report; save one with 'lockspy snapshot --format json --output FILE PID'")

// Read reads the JSON form of a report, and checks that it is consistent.
// If in has a Stat method, as a file does, one that is too large is refused unread.
func Read(in io.Reader) (*Report, error) {
	text, err := readObject(in)
	if err != nil {
		return nil, err
	}
	var r Report
	if err = boundedjson.Unmarshal(text, &r); err != nil {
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

// readObject reads all of the input, unless its start or its size shows that it is no report.
func readObject(in io.Reader) ([]byte, error) {
	const opening, step = 4096, 1 << 20
	size := fileSize(in)
	decoded := bufio.NewReaderSize(transform.NewReader(in, unicode.BOMOverride(transform.Nop)), opening)
	start, err := decoded.Peek(opening)
	switch start = bytes.TrimSpace(start); {
	case err != nil && !errors.Is(err, io.EOF):
		return nil, err
	case len(start) > 0 && start[0] != '{':
		return nil, ErrForeign
	}
	// A file fits the first chunk. A pipe takes many, which wastes less than a buffer that grows.
	var chunks [][]byte
	for total, next := 0, size+opening; err == nil || chunks == nil; next = min(total, step) {
		if max(size, total) > maxSize {
			return nil, fmt.Errorf("the file is larger than %d MiB, the limit for a report", maxSize>>20)
		}
		chunk := make([]byte, next)
		next, err = io.ReadFull(decoded, chunk)
		chunks, total = append(chunks, chunk[:next]), total+next
	}
	if !errors.Is(err, io.EOF) && !errors.Is(err, io.ErrUnexpectedEOF) {
		return nil, err
	}
	text := chunks[0]
	if len(chunks) > 1 {
		text = slices.Concat(chunks...)
	}
	if len(bytes.TrimSpace(text)) == 0 {
		return nil, errors.New("the file is empty; the command that wrote it may have failed")
	}
	return text, nil
}

// fileSize returns the size of the input if it is a regular file, and else 0.
func fileSize(in io.Reader) int {
	if file, ok := in.(interface{ Stat() (fs.FileInfo, error) }); ok {
		if info, err := file.Stat(); err == nil && info.Mode().IsRegular() {
			return int(info.Size())
		}
	}
	return 0
}

// explain says why text could not be decoded as a report.
func explain(text []byte, err error) error {
	var head struct {
		Format  int     `json:"format"`
		Verdict Verdict `json:"verdict"`
	}
	var syntax *json.SyntaxError
	if errors.As(json.Unmarshal(text, &head), &syntax) {
		// encoding/json has no other sign of an early end. It reads a space after the last byte.
		if message := syntax.Error(); strings.HasPrefix(message, "unexpected end") ||
			strings.HasPrefix(message, "invalid character ' '") && int(syntax.Offset) == len(text) {
			return fmt.Errorf("the report is truncated after %d bytes; copy or save it again", len(text))
		}
		line := 1 + bytes.Count(text[:max(syntax.Offset-1, 0)], []byte("\n"))
		return fmt.Errorf("not a lockspy report, or a damaged one: line %d: %w", line, syntax)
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
