package diagnose

import (
	"lockspy/internal/cgroup"
	"lockspy/report"
	"lockspy/snapshot"
)

// publishSketch makes the partial report a list of the subjects' threads and their states.
// That much needs no memory or file of theirs, and a read of one is what can block.
func (l *look) publishSketch() {
	empty, sketched := l.emptyReport(), l.sketched
	l.publish(func() *report.Report {
		r := empty
		r.Stacks = []report.Stack{nil}
		r.Notes = []string{"Time ran out before stacks and locks were read; raise --timeout."}
		for _, s := range sketched {
			r.Processes = append(r.Processes, describeProcess(s.process, true))
			for _, t := range s.threads {
				thread := describeThread(s.process, t)
				thread.Gap = "time ran out"
				r.Threads = append(r.Threads, thread)
			}
		}
		return &r
	})
}

// sketch is a process with its threads as they were first read.
type sketch struct {
	process *snapshot.Process
	threads []*snapshot.Thread
}

func (l *look) emptyReport() report.Report {
	r := report.Report{Format: report.Format, Verdict: report.Clear, Taken: l.began}
	if l.survey != nil {
		counts := *l.survey
		r.Survey = &counts
	}
	return r
}

func describeProcess(p *snapshot.Process, asked bool) report.Process {
	process := report.Process{
		PID: p.PID, Name: p.Name, Executable: p.Executable,
		Followed: !asked, Core: p.Dumped, Stopped: p.Stopped, Frozen: p.Frozen,
	}
	process.Container, process.Unit = cgroup.Owner(p.Cgroup)
	return process
}

var states = [...]report.State{
	snapshot.Running: report.Running, snapshot.Sleeping: report.Sleeping,
	snapshot.Uninterruptible: report.Uninterruptible, snapshot.Stopped: report.Stopped,
}

func describeThread(p *snapshot.Process, t *snapshot.Thread) report.Thread {
	thread := report.Thread{PID: p.PID, TID: t.TID, Name: t.Name, State: states[t.State], Switches: t.Switches, OwnSwitches: t.OwnSwitches}
	if t.State == snapshot.Uninterruptible {
		thread.Wchan = t.Wchan
	}
	return thread
}
