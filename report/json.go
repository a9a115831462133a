package report

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"unicode/utf8"
)

// WriteJSON writes the report with one finding, thread, resource or stack a line.
// Lists are [] and never null.
func (r *Report) WriteJSON(w io.Writer) error {
	type hidden *struct{}
	head := struct {
		Report
		Processes hidden `json:"processes,omitempty"`
		Findings  hidden `json:"findings,omitempty"`
		Threads   hidden `json:"threads,omitempty"`
		Resources hidden `json:"resources,omitempty"`
		Stacks    hidden `json:"stacks,omitempty"`
	}{Report: *r}
	head.Format = Format

	out := newJSONWriter(w)
	out.value(head, "}\n")
	writeList(out, "processes", r.Processes, func(p *Process) any { return p })
	writeList(out, "findings", r.Findings, func(f *Finding) any {
		c := *f
		c.Threads, c.Blocked = orEmpty(c.Threads), orEmpty(c.Blocked)
		return c
	})
	writeList(out, "threads", r.Threads, func(t *Thread) any { return t })
	writeList(out, "resources", r.Resources, func(res *Resource) any {
		c := *res
		c.Holders = orEmpty(c.Holders)
		return c
	})
	writeList(out, "stacks", r.Stacks, func(s *Stack) any { return orEmpty(*s) })
	out.text("}\n")
	return errors.Join(out.err, out.stream.Flush())
}

// jsonWriter encodes one value at a time, so that a large report is never in memory twice.
type jsonWriter struct {
	stream  *bufio.Writer
	encoder *json.Encoder
	encoded bytes.Buffer
	err     error
}

func newJSONWriter(w io.Writer) *jsonWriter {
	out := &jsonWriter{stream: bufio.NewWriterSize(w, 64<<10)}
	out.encoder = json.NewEncoder(&out.encoded)
	out.encoder.SetEscapeHTML(false)
	return out
}

func writeList[T any](out *jsonWriter, name string, list []T, form func(*T) any) {
	out.text(",\n \"" + name + "\":[")
	for i := range list {
		if i > 0 {
			out.text(",")
		}
		out.text("\n  ")
		out.value(form(&list[i]), "\n")
	}
	out.text("]")
}

// text leaves errors to the final Flush.
func (out *jsonWriter) text(text string) { _, _ = out.stream.WriteString(text) }

// value writes v without the given ending. It also escapes what JSON allows but a terminal obeys.
func (out *jsonWriter) value(v any, ending string) {
	out.encoded.Reset()
	if err := out.encoder.Encode(v); err != nil {
		out.err = err
	}
	rest := bytes.TrimSuffix(out.encoded.Bytes(), []byte(ending))
	for at := bytes.IndexFunc(rest, isUnsafe); at >= 0; at = bytes.IndexFunc(rest, isUnsafe) {
		r, size := utf8.DecodeRune(rest[at:])
		out.text(fmt.Sprintf(`%s\u%04x`, rest[:at], r))
		rest = rest[at+size:]
	}
	_, _ = out.stream.Write(rest)
}
