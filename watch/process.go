package watch

import "lockspy/internal/procfs"

// process keeps to one process, whoever has its PID later.
type process struct {
	pid int
	dir procfs.Dir
}

// openProcess cannot fail: a process that is not there has ended.
func openProcess(pid int) process {
	dir, _ := procfs.Root.Open(procfs.Path(pid, ""))
	return process{pid, dir}
}

func (p process) close() { p.dir.Close() }

func (p process) closeIfEnded() bool {
	status, err := p.dir.Status("status")
	ended := err != nil || status.Exited() && status.Threads <= 1
	if ended {
		p.close()
	}
	return ended
}

// halted reports whether a signal or a debugger holds the process, which can hide its waits.
func (p process) halted() bool {
	status, _ := p.dir.Status("status")
	return status.State == 'T' || status.State == 't'
}
