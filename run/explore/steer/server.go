package steer

import (
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// forkServer is a process of the command that has stopped before the program's first instruction. Runs are copies of it.
type forkServer struct {
	server int // its PID, or 0
	// isPreloaded is set once the command's own process has been steered. Without the library a server would be a run.
	isPreloaded bool
	hasFailed   bool
}

// start begins a run, in a process group of its own.
func (s *Stage) start(options Options) (pid int, err error) {
	if options.Checked != nil {
		return s.command.Start(s.board.Behind(options.Checked), s.output)
	}
	// A later look at a kept copy would blame its fork for the locks of threads that have ended.
	if s.command.MayFork && s.isPreloaded && !s.hasFailed && !options.Keep {
		if s.server == 0 {
			s.board.WantServer(true)
			if s.server, err = s.command.Start(s.env, s.output); err != nil {
				return 0, err
			}
		}
		// The kernel moves only a child that has made no exec, which proves the number to be a copy's.
		if pid := s.awaitSpare(); pid > 0 && pid != os.Getpid() && unix.Setpgid(pid, pid) == nil {
			s.board.Cue(pid)
			return pid, nil
		}
		s.hasFailed = true
		s.Dismiss()
	}
	return s.command.Start(s.env, s.output)
}

func (s *Stage) awaitSpare() (pid int) {
	for giveUp := time.Now().Add(2 * time.Second); pid == 0 && time.Now().Before(giveUp); {
		pid = s.board.Spare(100 * checkInterval)
	}
	return pid
}

// Keeps reports whether a process is the stage's fork server or its spare copy.
func (s *Stage) Keeps(pid int) bool {
	return s.server != 0 && (pid == s.server || pid == s.board.Spare(0))
}

// Dismiss ends the fork server and its spare copy, which is in its group. The next run starts another.
func (s *Stage) Dismiss() {
	if s.server == 0 {
		return
	}
	_ = unix.Kill(-s.server, unix.SIGKILL)
	reapGroup(s.server)
	s.server = 0
	s.board.WantServer(false)
}
