package watch

import "lockspy/internal/procfs"

// process is a process that is watched, or is known to be hung.
type process struct{ procfs.Process }

func openProcess(pid int) process { return process{procfs.Pin(pid)} }

func (p process) closeIfEnded() bool {
	ended := p.Ended()
	if ended {
		p.Close()
	}
	return ended
}

// isStopped reports whether a signal or a debugger holds the process, which can hide its waits.
func (p process) isStopped() bool {
	status, _ := p.Status("status")
	return status.State == 'T' || status.State == 't'
}
