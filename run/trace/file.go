package trace

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/klauspost/compress/zstd"
)

// A file is the line "lockspy trace 1" and a zstd stream of events, each after its size as a uvarint.
const (
	magic   = "lockspy trace "
	version = 1
	// These bound what damage can allocate: the recorder counts an event's words in 16 bits, and zstd writes with a smaller window.
	maxEvent, maxSummary, maxWindow = HeaderSize + 8<<16, 256 << 20, 16 << 20
)

// ErrCutShort is returned for a trace that ends early or is damaged from some point on.
var ErrCutShort = errors.New("the trace is cut short")

// Is reports whether the input is a trace, without consuming any of it.
func Is(in *bufio.Reader) bool {
	start, _ := in.Peek(len(magic))
	return string(start) == magic
}

// Writer writes a trace. It keeps the first error for Close.
type Writer struct {
	out     *zstd.Encoder
	scratch []byte
	err     error
}

// NewWriter starts a trace.
func NewWriter(out io.Writer) *Writer {
	w := new(Writer)
	if _, w.err = fmt.Fprintf(out, "%s%d\n", magic, version); w.err == nil {
		w.out, w.err = zstd.NewWriter(out, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1))
	}
	return w
}

// Write adds an event.
func (w *Writer) Write(e *Event) {
	if w.err == nil {
		w.scratch = e.appendTo(binary.AppendUvarint(w.scratch[:0], uint64(HeaderSize+len(e.Payload))))
		_, w.err = w.out.Write(w.scratch)
	}
}

// Flush makes the events so far readable, should the trace never be closed.
func (w *Writer) Flush() {
	if w.err == nil {
		w.err = w.out.Flush()
	}
}

// Close ends the trace. It does not close the underlying writer.
func (w *Writer) Close() error {
	if w.err != nil {
		return w.err
	}
	return w.out.Close()
}

// Replay passes each event of a trace to visit. If it returns ErrCutShort, the events that it passed are good.
func Replay(file io.Reader, visit func(*Event)) error {
	in := bufio.NewReader(file)
	var found int
	if _, err := fmt.Fscanf(in, magic+"%d\n", &found); err != nil {
		return errors.New("not a lockspy trace; save one with 'lockspy run --trace FILE -- COMMAND'")
	}
	if found != version {
		return fmt.Errorf("the trace has format %d and this lockspy reads up to %d; open it with a newer lockspy", found, version)
	}
	stream, err := zstd.NewReader(in, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxWindow))
	if err != nil {
		return err
	}
	defer stream.Close()

	events := bufio.NewReader(stream)
	var data bytes.Buffer
	var event Event
	for {
		size, err := binary.ReadUvarint(events)
		if errors.Is(err, io.EOF) && event.Kind == Summary {
			return nil
		}
		if err != nil || size < HeaderSize || size > maxEvent && (size > maxSummary || !isSummary(events)) {
			return ErrCutShort
		}
		data.Reset()
		if _, err := io.CopyN(&data, events, int64(size)); err != nil {
			return ErrCutShort
		}
		event.Decode(data.Bytes())
		visit(&event)
	}
}

// isSummary reports whether the next event is one, and starts as JSON does.
func isSummary(events *bufio.Reader) bool {
	start, err := events.Peek(HeaderSize + 1)
	if err != nil {
		return false
	}
	var event Event
	event.Decode(start)
	return event.Kind == Summary && event.Payload[0] == '{'
}
