package model

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"unicode/utf8"

	quickjson "github.com/segmentio/encoding/json"

	"lockspy/internal/parallel"
)

// WriteJSON writes the report with one finding, thread, resource or stack a line.
// Lists are [] and never null.
func (r *Report) WriteJSON(w io.Writer) error {
	type hidden *struct{}
	head := struct {
		saved
		Processes hidden `json:"processes,omitempty"`
		Findings  hidden `json:"findings,omitempty"`
		Threads   hidden `json:"threads,omitempty"`
		Tasks     hidden `json:"tasks,omitempty"`
		Resources hidden `json:"resources,omitempty"`
		Stacks    hidden `json:"stacks,omitempty"`
	}{saved: saved{Format: Format, fields: fields(*r), Sentences: r.Sentences()}}

	out := newJSONWriter(w)
	out.text(bytes.TrimSuffix(out.encode(head), []byte("}")))
	writeList(out, "processes", r.Processes, func(out *jsonWriter, p *Process) { out.value(p) })
	writeList(out, "findings", r.Findings, func(out *jsonWriter, f *Finding) { out.value(saveFinding(*f)) })
	writeList(out, "threads", r.Threads, (*jsonWriter).actor)
	if len(r.Tasks) > 0 {
		writeList(out, "tasks", r.Tasks, (*jsonWriter).actor)
	}
	writeList(out, "resources", r.Resources, func(out *jsonWriter, res *Resource) {
		c := *res
		if c.Holders == nil {
			c.Holders = []Holder{}
		}
		out.value(&c)
	})
	writeList(out, "stacks", r.Stacks, (*jsonWriter).stack)
	out.text([]byte("}\n"))
	return errors.Join(out.err, out.stream.Flush())
}

// PrepareJSON has the encoder study the report's types, as the first WriteJSON would have to. That takes a tenth of a small look.
func PrepareJSON() {
	sample := Observation{Processes: []Process{{}}, Threads: []Actor{{}}, Resources: []Resource{{}}, Stacks: []Stack{{{}}}}
	_ = (&Report{Observation: sample, Findings: []Finding{{}}}).WriteJSON(io.Discard)
}

// MarshalJSON is WriteJSON, for a report inside another document.
func (r *Report) MarshalJSON() ([]byte, error) {
	var text bytes.Buffer
	err := r.WriteJSON(&text)
	return text.Bytes(), err
}

// jsonWriter encodes one value at a time, so that a large report is never in memory twice.
type jsonWriter struct {
	stream    *bufio.Writer
	encoder   *json.Encoder
	encoded   bytes.Buffer
	lastActor []byte
	frames    map[Frame][]byte // most recur in many stacks
	err       error
}

func newJSONWriter(w io.Writer) *jsonWriter {
	out := &jsonWriter{stream: bufio.NewWriterSize(w, 32<<10), frames: map[Frame][]byte{}}
	out.encoder = json.NewEncoder(&out.encoded)
	out.encoder.SetEscapeHTML(false)
	return out
}

// writeList encodes a long list a few parts at a time, side by side.
func writeList[T any](out *jsonWriter, name string, list []T, write func(*jsonWriter, *T)) {
	const partSize, partsAtOnce = 512, 4
	writePart := func(to *jsonWriter, from int) {
		for i := from; i < min(from+partSize, len(list)); i++ {
			if i > 0 {
				_ = to.stream.WriteByte(',')
			}
			_, _ = to.stream.WriteString("\n  ")
			write(to, &list[i])
		}
	}
	out.text([]byte(",\n \"" + name + "\":["))
	var texts [partsAtOnce]bytes.Buffer
	writers := [partsAtOnce]*jsonWriter{out}
	for from := 0; from < len(list); from += partsAtOnce * partSize {
		parts := min(partsAtOnce, (len(list)-from+partSize-1)/partSize)
		parallel.For(parts, 1, func(i int) {
			if writers[i] == nil {
				writers[i] = newJSONWriter(&texts[i])
			}
			writePart(writers[i], from+i*partSize)
		})
		for i := 1; i < parts; i++ {
			out.err = errors.Join(out.err, writers[i].err, writers[i].stream.Flush())
			_, _ = texts[i].WriteTo(out.stream)
		}
	}
	out.text([]byte("]"))
}

// actor uses an encoder that is twice as fast, for actors are most of a large report. It knows no omitzero, which other types need.
func (out *jsonWriter) actor(a *Actor) {
	encoded, err := quickjson.Append(out.lastActor[:0], a, 0)
	out.lastActor, out.err = encoded, cmp.Or(err, out.err)
	out.text(escapeUnsafe(encoded))
}

func (out *jsonWriter) stack(s *Stack) {
	_ = out.stream.WriteByte('[')
	for i, frame := range *s {
		encoded, known := out.frames[frame]
		if !known {
			encoded = bytes.Clone(out.encode(&(*s)[i]))
			out.frames[frame] = encoded
		}
		if i > 0 {
			_ = out.stream.WriteByte(',')
		}
		out.text(encoded)
	}
	_ = out.stream.WriteByte(']')
}

// text leaves errors to the final Flush.
func (out *jsonWriter) text(text []byte) { _, _ = out.stream.Write(text) }

func (out *jsonWriter) value(v any) { out.text(out.encode(v)) }

// encode returns v as JSON, valid until the next call.
func (out *jsonWriter) encode(v any) []byte {
	out.encoded.Reset()
	if err := out.encoder.Encode(v); err != nil {
		out.err = err
	}
	return escapeUnsafe(bytes.TrimSuffix(out.encoded.Bytes(), []byte("\n")))
}

// escapeUnsafe escapes what JSON allows but a terminal obeys.
func escapeUnsafe(encoded []byte) []byte {
	if !slices.ContainsFunc(encoded, func(b byte) bool { return b > '~' }) {
		return encoded
	}
	var escaped []byte
	for _, r := range string(encoded) {
		if isUnsafe(r) {
			escaped = fmt.Appendf(escaped, `\u%04x`, r)
		} else {
			escaped = utf8.AppendRune(escaped, r)
		}
	}
	return escaped
}
