package procfs

import (
	"iter"
	"strconv"
)

// Process holds a process's directory open. That directory dies with the process,
// so another which is given its PID is never taken for it.
type Process struct {
	PID int
	Dir
}

// Pin cannot fail: a process that is not there has ended.
func Pin(pid int) Process {
	dir, _ := Root.Open(Path(pid, ""))
	return Process{pid, dir}
}

// Ended reports whether no thread of the process is left.
func (p Process) Ended() bool {
	status, err := p.Status("status")
	return err != nil || status.Ended()
}

// LiveThreads yields the threads that have not exited, from a task directory below d.
// A leader that has exited shows no memory or files, but any of these does.
func (d Dir) LiveThreads(tasks string) iter.Seq[int] {
	return func(yield func(int) bool) {
		tids, _ := d.Numbers(tasks)
		for _, tid := range tids {
			if status, err := d.Status(tasks + "/" + strconv.Itoa(tid) + "/status"); err == nil && !status.Exited() && !yield(tid) {
				return
			}
		}
	}
}
