package recorder

import (
	"sync/atomic"
	"time"
)

// server is struct server of c/scheduler/board.h.
type server struct{ wanted, spare, cue atomic.Uint32 }

// WantServer says whether the next process to start is to be the fork server, and no run.
func (s *Scheduler) WantServer(wanted bool) {
	s.server.spare.Store(0)
	s.server.cue.Store(0)
	if s.server.wanted.Store(0); wanted {
		s.server.wanted.Store(1)
	}
}

// Spare returns the PID of the copy that waits for its run, or 0 if there is none after a time. It is negative
// if there will be none. The program can write any number there.
func (s *Scheduler) Spare(longest time.Duration) int {
	if s.server.spare.Load() == 0 && longest > 0 {
		sleepOn(&s.server.spare, 0, longest)
	}
	return int(int32(s.server.spare.Load()))
}

// Cue lets the spare copy run, and has the server make the next meanwhile.
func (s *Scheduler) Cue(pid int) {
	s.server.cue.Store(uint32(pid))
	wake(&s.server.cue)
	s.server.spare.Store(0)
	wake(&s.server.spare)
}
