package translate

import (
	"encoding/binary"
	"errors"
	"io"
	"math"
	"slices"
)

// File is where an image is written.
type File interface {
	io.ReaderAt
	io.WriterAt
}

// partSize is how much of a copy is gathered before it is written out. A part ends where a function does.
const partSize = 32 << 10

// part is what is still to be done to a piece of the copy that has been written out.
type part struct {
	start, end   int64
	checks       []stretch
	links        []link
	destinations []uint32 // of those links
}

// flush writes out the part at hand.
func (t *translator) flush() error {
	p := part{start: t.flushed, end: t.flushed + int64(len(t.out)), checks: slices.Clone(t.checks), links: t.linkPart()}
	if p.end > math.MaxInt32 {
		return errors.New("it has too much code")
	}
	if _, err := t.image.WriteAt(t.out, pageSize+p.start); err != nil {
		return err
	}
	records := t.out[:0]
	for _, place := range t.places {
		records = place.appendTo(records)
	}
	_, err := t.scratch.WriteAt(records, placeSize*t.placeCount)
	t.parts, t.flushed, t.placeCount = append(t.parts, p), p.end, t.placeCount+int64(len(t.places))
	t.out, t.places, t.checks, t.links = records[:0], t.places[:0], t.checks[:0], t.links[:0]
	return err
}

func (t *translator) savedPlaces() io.Reader {
	return io.NewSectionReader(t.scratch, 0, placeSize*t.placeCount)
}

// finish completes the image as the target maps it.
func (t *translator) finish() error {
	t.bytes(make([]byte, -t.here()&(pageSize-1))...)
	if err := t.flush(); err != nil {
		return err
	}
	h := t.header()
	for _, p := range t.parts {
		if err := t.finishPart(p, &h); err != nil {
			return err
		}
	}
	if _, err := io.Copy(io.NewOffsetWriter(t.image, int64(h.Places)), t.savedPlaces()); err != nil {
		return err
	}
	return binary.Write(io.NewOffsetWriter(t.image, 0), le, &h)
}

func (t *translator) header() header {
	h := header{Checked: pageSize, Unchecked: pageSize, CodeSize: uint64(t.flushed), PlaceCount: uint64(t.placeCount)}
	if t.level == Accesses {
		h.Unchecked += h.CodeSize
	}
	h.Places = h.Unchecked + h.CodeSize
	h.Size = h.Places + placeSize*h.PlaceCount
	h.Start, h.End = t.span()
	for i, e := range t.fixed[:min(len(t.fixed), len(h.Fixed))] {
		h.Fixed[i] = [2]uint64{e.Start, e.End}
	}
	return h
}

// finishPart fills in a part's open links, and writes its unchecked form.
func (t *translator) finishPart(p part, h *header) error {
	t.out = slices.Grow(t.out, int(p.end-p.start))
	code := t.out[:p.end-p.start]
	if _, err := t.image.ReadAt(code, int64(h.Checked)+p.start); err != nil {
		return err
	}
	for i, l := range p.links {
		l.fill(code, p.start, p.destinations[i])
	}
	if _, err := t.image.WriteAt(code, int64(h.Checked)+p.start); err != nil || h.Unchecked == h.Checked {
		return err
	}
	// The two differ only in the first instruction of each check, so one can replace the other under running threads.
	for _, check := range p.checks {
		at := int64(check.start) - p.start
		code[at], code[at+1] = shortJump, byte(check.end-check.start-2)
	}
	_, err := t.image.WriteAt(code, int64(h.Unchecked)+p.start)
	return err
}
