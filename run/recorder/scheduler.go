package recorder

import (
	"time"

	"golang.org/x/sys/unix"
)

// Scheduler preloads the library that parks threads, into one run after another. Its log has only stacks and modules.
type Scheduler struct {
	*Recorder
	*board
	heard uint32
}

// NewScheduler prepares for the first run.
func NewScheduler() (*Scheduler, error) {
	r, err := newRecorder(schedulerLibrary)
	if err != nil {
		return nil, err
	}
	r.variable = "LOCKSPY_BOARD"
	return &Scheduler{Recorder: r, board: &r.log.board}, nil
}

// Setting says how a run differs from the usual.
type Setting struct {
	// Detailed gives requests their stacks.
	Detailed bool
	// KeepReadings keeps the clocks' readings. With Lent, the threads are shown those of another run.
	KeepReadings bool
	Lent         *Readings
	// Points are the instructions at which threads switch too.
	Points []Point
}

// Begin clears the board, and shuts out what is left of earlier runs.
func (s *Scheduler) Begin(setting Setting) {
	const own, keep, lend = 0, 1, 2
	s.run.Add(1)
	s.asked.Store(0)
	s.seatsTaken.Store(0)
	s.skipped.Store(0)
	s.points.count = uint32(copy(s.points.list[:], setting.Points))
	if s.detailed.Store(0); setting.Detailed {
		s.detailed.Store(1)
	}
	var now unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_MONOTONIC, &now)
	s.start.Store(now.Nano())
	switch s.clockMode.Store(own); {
	case setting.Lent != nil:
		s.readings = *setting.Lent
		s.clockMode.Store(lend)
	case setting.KeepReadings:
		s.readings = Readings{}
		s.clockMode.Store(keep)
	}
}

// Keep has the parked threads stay for ever, where they would end their process once lockspy has gone.
func (s *Scheduler) Keep() { s.kept.Store(1) }

// Readings returns those that were kept, or nil if the run has not read a clock.
func (s *Scheduler) Readings() *Readings {
	if s.readings == (Readings{}) {
		return nil
	}
	return new(s.readings)
}

// Seat returns a seat of this run by its number, or nil.
func (s *Scheduler) Seat(number uint32) *Seat {
	if number == 0 || int(number) > len(s.seats) || s.seats[number-1].run != s.run.Load() {
		return nil
	}
	return &s.seats[number-1]
}

// IsFull reports whether a new thread would find no seat, and so would not be steered.
func (s *Scheduler) IsFull() bool { return int(s.seatsTaken.Load()) >= len(s.seats) }

// Skipped is how far the command's clocks have jumped ahead in this run.
func (s *Scheduler) Skipped() time.Duration { return time.Duration(s.skipped.Load()) }

// Asked appends the seats that have asked since the last call, latest first.
func (s *Scheduler) Asked(seats []*Seat) []*Seat {
	s.heard = s.bell.Load()
	if s.asked.Load() == 0 {
		return seats
	}
	for seat := s.Seat(s.asked.Swap(0)); seat != nil && len(seats) < len(s.seats); seat = s.Seat(seat.next) {
		seats = append(seats, seat)
	}
	return seats
}

// HasRung reports whether the bell has rung since Asked was called.
func (s *Scheduler) HasRung() bool { return s.bell.Load() != s.heard }

// Listen returns when the bell has rung since Asked was called, or after a time.
func (s *Scheduler) Listen(longest time.Duration) {
	s.listening.Store(1)
	sleepOn(&s.bell, s.heard, longest)
	s.listening.Store(0)
}

// SetYields says how often a thread yields for its answer before it sleeps.
func (s *Scheduler) SetYields(count uint32) { s.yields.Store(count) }

// Ring ends a Listen. Any goroutine may call it.
func (s *Scheduler) Ring() {
	s.bell.Add(1)
	wake(&s.bell)
}
