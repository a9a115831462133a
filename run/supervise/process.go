package supervise

import (
	"os"
	"os/signal"
	"sync"
	"sync/atomic"
	"syscall"

	"golang.org/x/sys/unix"

	"lockspy/internal/spawn"
)

// process is a started command. It stays in lockspy's process group, so that job control,
// pipelines and the terminal treat the two as they would have treated the command alone.
type process struct {
	Pid int
	// reaping keeps a signal from going to a PID that has been freed.
	reaping sync.Mutex
	reaped  bool

	childEnded, signals chan os.Signal
	// strangers are the children that lockspy had before.
	strangers   []int
	interrupted atomic.Bool
}

func (c *Command) start(environment func([]string) []string) (*process, error) {
	// Orphans then stay descendants of lockspy: they can be found, and Yama lets it read them.
	_ = unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
	p := &process{childEnded: make(chan os.Signal, 1), signals: make(chan os.Signal, 16)}
	p.strangers = p.roots()
	signal.Notify(p.childEnded, unix.SIGCHLD)
	signal.Notify(p.signals, unix.SIGHUP, unix.SIGINT, unix.SIGQUIT, unix.SIGTERM, unix.SIGUSR1, unix.SIGUSR2, unix.SIGALRM)
	var err error
	if p.Pid, err = c.spawn(environment(c.inherited.Environment)); err != nil {
		p.release()
		return nil, startError(c.argv[0], err)
	}
	go p.forwardSignals(c.inherited)
	return p, nil
}

// forwardSignals passes on even those that the command began by ignoring, for it may have a handler by now.
func (p *process) forwardSignals(inherited *spawn.Inherited) {
	for received := range p.signals {
		s := received.(unix.Signal)
		fromKeyboard := s == unix.SIGINT || s == unix.SIGQUIT
		if (fromKeyboard || s == unix.SIGTERM || s == unix.SIGHUP) && !inherited.Ignores(s) {
			p.interrupted.Store(true)
		}
		// The terminal has sent these to the command too, and a second often means "at once".
		if !fromKeyboard || !inForeground() {
			p.signal(s)
		}
	}
}

func (p *process) signal(s unix.Signal) {
	p.reaping.Lock()
	defer p.reaping.Unlock()
	if !p.reaped {
		_ = unix.Kill(p.Pid, s)
	}
}

func inForeground() bool {
	terminal, err := unix.Open("/dev/tty", unix.O_RDONLY|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	if err != nil {
		return false
	}
	defer unix.Close(terminal)
	group, err := unix.IoctlGetUint32(terminal, unix.TIOCGPGRP)
	return err == nil && int(group) == unix.Getpgrp()
}

// release gives lockspy its signals back, and reports whether one has asked the command to end.
func (p *process) release() bool {
	signal.Stop(p.childEnded)
	signal.Stop(p.signals)
	close(p.signals)
	return p.interrupted.Load()
}

// reap collects every child that has ended, and reports whether the command was one.
// It must not run during a look, which waits for a child of its own.
func (p *process) reap() (commandStatus syscall.WaitStatus, exited bool) {
	p.reaping.Lock()
	defer p.reaping.Unlock()
	for {
		var status syscall.WaitStatus
		pid, _ := syscall.Wait4(-1, &status, syscall.WNOHANG, nil)
		if pid <= 0 {
			return commandStatus, exited
		}
		if pid == p.Pid {
			commandStatus, exited, p.reaped = status, true, true
		}
	}
}

const killedStatus = 128 + int(unix.SIGKILL)

func shellStatus(status syscall.WaitStatus) int {
	if status.Signaled() {
		return 128 + int(status.Signal())
	}
	return status.ExitStatus()
}
