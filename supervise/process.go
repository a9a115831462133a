package supervise

import (
	"os"
	"os/signal"
	"sync/atomic"
	"syscall"

	"golang.org/x/sys/unix"
)

// process is a started command. It stays in lockspy's process group, so that job control,
// pipelines and the terminal treat the two as they would have treated the command alone.
type process struct {
	*os.Process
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
	for _, forwarded := range []os.Signal{unix.SIGHUP, unix.SIGINT, unix.SIGQUIT, unix.SIGTERM, unix.SIGUSR1, unix.SIGUSR2, unix.SIGALRM} {
		if !signal.Ignored(forwarded) { // as under nohup, which the command is to inherit
			signal.Notify(p.signals, forwarded)
		}
	}
	var err error
	p.Process, err = os.StartProcess(c.path, c.argv, &os.ProcAttr{Env: environment(os.Environ()), Files: []*os.File{os.Stdin, os.Stdout, os.Stderr}})
	if err != nil {
		p.release()
		return nil, startError(c.argv[0], err)
	}
	go p.forwardSignals()
	return p, nil
}

func (p *process) forwardSignals() {
	for s := range p.signals {
		fromKeyboard := s == unix.SIGINT || s == unix.SIGQUIT
		if fromKeyboard || s == unix.SIGTERM || s == unix.SIGHUP {
			p.interrupted.Store(true)
		}
		// The terminal has sent these to the command too, and a second often means "at once".
		if !fromKeyboard || !inForeground() {
			_ = p.Signal(s)
		}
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
	for {
		var status syscall.WaitStatus
		pid, _ := syscall.Wait4(-1, &status, syscall.WNOHANG, nil)
		if pid <= 0 {
			return commandStatus, exited
		}
		if pid == p.Pid {
			commandStatus, exited = status, true
		}
	}
}

func shellStatus(status syscall.WaitStatus) int {
	if status.Signaled() {
		return 128 + int(status.Signal())
	}
	return status.ExitStatus()
}
