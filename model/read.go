package model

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
	var s saved
	if err = boundedjson.Unmarshal(text, &s); err != nil {
		return nil, explain(text, err)
	}
	if err = checkFormat(s.Format, s.Verdict); err != nil {
		return nil, err
	}
	r := s.report()
	if err = r.check(s.Format); err != nil {
		return nil, fmt.Errorf("the report is damaged: %w", err)
	}
	r.migrate()
	return r, nil
}

// UnmarshalJSON is Read, for a report inside another document.
func (r *Report) UnmarshalJSON(text []byte) error {
	read, err := Read(bytes.NewReader(text))
	if err == nil {
		*r = *read
	}
	return err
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
