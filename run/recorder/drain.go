package recorder

import (
	"encoding/binary"
	"math"
	"slices"

	"lockspy/run/trace"
)

const sequenceSize = 8

// Drain passes the events that were logged since its last call to visit, in order, and counts them.
//
// An event that is still being written can come later than one with a higher number.
// It has not taken effect yet, so it is not that one's cause.
func (r *Recorder) Drain(visit func(*trace.Event)) (count int) {
	// Whatever is numbered from now on waits for the next call, even if it takes no new number: see c/log.c.
	last := r.log.sequence.Add(2) - 1
	var room [lanes]cursor
	cursors := room[:0]
	for lane := range lanes {
		c := cursor{log: r.log, lane: lane, at: r.log.lanes[lane].read.Load()}
		if c.end = c.at + min(r.log.lanes[lane].written.Load()-c.at, laneWords); c.peek(last) {
			cursors = append(cursors, c)
		}
	}
	var event trace.Event
	for len(cursors) > 0 {
		first, until := earliest(cursors)
		c, more := &cursors[first], true
		for ; more && c.sequence <= until; more = c.peek(last) {
			event.Decode(c.bytes(c.words)[sequenceSize:])
			visit(&event)
			c.at += c.words
			count++
		}
		if r.log.lanes[c.lane].read.Store(c.at); !more {
			cursors = slices.Delete(cursors, first, first+1)
		}
	}
	return count
}

// cursor reads the events of one lane where they lie. The program can change them at any time, so it reads each size once.
type cursor struct {
	log     *log
	lane    int
	at, end uint64 // in words
	// The next event has this number and size.
	sequence, words uint64
}

// peek reports whether there is another event up to a sequence number. It passes over a lane that is damaged.
func (c *cursor) peek(last uint64) bool {
	const headWords = (sequenceSize + trace.HeaderSize) / 8
	if c.at == c.end {
		return false
	}
	head := c.bytes(headWords)
	c.sequence, c.words = binary.LittleEndian.Uint64(head), uint64(sequenceSize+trace.LoggedSize(head[sequenceSize:]))/8
	if c.words > c.end-c.at || c.sequence > last && c.sequence > c.log.sequence.Load()+1 {
		c.log.incomplete.Store(1)
		c.at = c.end
		c.log.lanes[c.lane].read.Store(c.at)
		return false
	}
	return c.sequence <= last
}

// bytes returns the next so many words. They are copied only if they run over the end of the ring.
func (c *cursor) bytes(words uint64) []byte {
	ring, start := &c.log.rings[c.lane], c.at%laneWords*8
	if end := start + words*8; end > laneBytes {
		return slices.Concat(ring[start:], ring[:end-laneBytes])
	}
	return ring[start : start+words*8]
}

// earliest returns the cursor with the next event, and where the others start.
func earliest(cursors []cursor) (first int, until uint64) {
	until = math.MaxUint64
	for i := 1; i < len(cursors); i++ {
		other := i
		if cursors[i].sequence < cursors[first].sequence {
			first, other = i, first
		}
		until = min(until, cursors[other].sequence)
	}
	return first, until
}
