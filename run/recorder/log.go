package recorder

import (
	"encoding/binary"
	"math"
	"sync/atomic"
	"unsafe"

	"golang.org/x/sys/unix"

	"lockspy/run/trace"
)

const (
	lanes        = 32
	laneBytes    = 8 << 15
	sequenceSize = 8
	logMagic     = "lockspy1"
	magicAt      = int64(unsafe.Offsetof(shared{}.magic))
)

// shared is struct log of c/log.c, which explains it. The program can write anything here.
type shared struct {
	sequence                    atomic.Uint64
	_                           [56]byte
	magic                       [8]byte
	threads, reader, incomplete atomic.Uint32
	_                           [44]byte
	lanes                       [lanes]struct {
		written atomic.Uint64 // in words, like read
		_       [56]byte
		read    atomic.Uint64
		_       [56]byte
	}
	rings [lanes][laneBytes]byte
	board board
}

type log struct {
	file    *sharedFile
	mapping []byte
	*shared
	leave  func()
	copies [lanes][]byte
}

func newLog() (*log, error) {
	const size = int(unsafe.Sizeof(shared{}))
	file, err := newSharedFile(LogName, int64(size))
	if err != nil {
		return nil, err
	}
	l := &log{file: file}
	if l.mapping, err = unix.Mmap(int(file.Fd()), 0, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED); err != nil {
		file.close()
		return nil, err
	}
	l.shared = (*shared)(unsafe.Pointer(&l.mapping[0]))
	copy(l.magic[:], logMagic)
	l.leave = showPresence(&l.reader)
	return l, nil
}

func (l *log) close() {
	l.leave()
	_ = unix.Munmap(l.mapping)
	l.file.close()
}

// Incomplete reports whether some process had to stop recording, or wrote over the log.
func (r *Recorder) Incomplete() bool { return r.log.incomplete.Load() != 0 }

// Drain passes the events that were logged since its last call to visit, in order, and counts them.
//
// An event that is still being written can come later than one with a higher number.
// It has not taken effect yet, so it is not that one's cause.
func (r *Recorder) Drain(visit func(*trace.Event)) (count int) {
	last := r.log.sequence.Load()
	queues := make([][]byte, 0, lanes)
	for lane := range lanes {
		if events := r.log.take(lane, last); len(events) > 0 {
			queues = append(queues, events)
		}
	}
	var event trace.Event
	for len(queues) > 0 {
		first, until := earliest(queues)
		events := queues[first]
		for ; len(events) > 0 && sequenceOf(events) <= until; count++ {
			size := sizeOf(events)
			event.Decode(events[sequenceSize:size])
			visit(&event)
			events = events[size:]
		}
		if queues[first] = events; len(events) == 0 {
			queues[first] = queues[len(queues)-1]
			queues = queues[:len(queues)-1]
		}
	}
	return count
}

// earliest returns the queue with the next event, and where the others start.
func earliest(queues [][]byte) (first int, until uint64) {
	until = math.MaxUint64
	for i := 1; i < len(queues); i++ {
		other := i
		if sequenceOf(queues[i]) < sequenceOf(queues[first]) {
			first, other = i, first
		}
		until = min(until, sequenceOf(queues[other]))
	}
	return first, until
}

// take removes the whole events up to a sequence number from a lane.
func (l *log) take(number int, last uint64) []byte {
	lane, ring := &l.lanes[number], &l.rings[number]
	read := lane.read.Load()
	size, start := int(min(lane.written.Load()-read, laneBytes/8)*8), int(read*8%laneBytes)
	events := append(l.copies[number][:0], ring[start:min(start+size, laneBytes)]...)
	events = append(events, ring[:size-len(events)]...)
	l.copies[number] = events

	whole := 0
	for rest := events; len(rest) > 0; rest = events[whole:] {
		if len(rest) < sequenceSize+trace.HeaderSize || sizeOf(rest) > len(rest) || sequenceOf(rest) > last && sequenceOf(rest) > l.sequence.Load() {
			l.incomplete.Store(1)
			lane.read.Add(uint64(size / 8))
			return events[:whole]
		}
		if sequenceOf(rest) > last {
			break
		}
		whole += sizeOf(rest)
	}
	lane.read.Add(uint64(whole / 8))
	return events[:whole]
}

func sequenceOf(events []byte) uint64 { return binary.LittleEndian.Uint64(events) }

func sizeOf(events []byte) int { return sequenceSize + trace.LoggedSize(events[sequenceSize:]) }
