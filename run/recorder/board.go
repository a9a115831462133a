package recorder

import (
	"sync/atomic"

	"golang.org/x/sys/unix"

	"lockspy/run/explore"
)

// board is struct board of c/scheduler/board.c. The program can write anything here.
type board struct {
	bell, listening, asked, seatsTaken, run, detailed, yields, kept atomic.Uint32
	server                                                          server
	_                                                               [20]byte
	skipped, start, clockMode                                       atomic.Int64
	readings                                                        Readings
	_                                                               [40]byte
	points                                                          points
	seats                                                           [7839]Seat
}

// Readings are what the threads of a run have read from the clocks.
type Readings [4096]int64

// Seat is where a thread asks, and parks.
type Seat struct {
	answer   atomic.Uint32
	next     uint32
	PID, TID int32
	run      uint32
	// Process is the number of its process's first seat.
	Process uint32
	Request explore.Request
	name    [16]byte
	// Handle is its pthread_t. Routine is 0 unless a steered thread has created it.
	Handle, Routine uint64
	_               [32]byte
}

// The bits of an answer.
const free, asleep, answered = 0x100, 0x200, 0x400

// Name is the thread's at its last request, in a detailed run.
func (s *Seat) Name() string { return unix.ByteSliceToString(s.name[:]) }

// Answer lets the thread go.
func (s *Seat) Answer(answer explore.Answer) {
	if s.answer.Swap(uint32(answer)|answered) == asleep {
		wake(&s.answer)
	}
}

// SetFree lets the thread go for good.
func (s *Seat) SetFree(answer explore.Answer) { s.Answer(answer | free) }
