package diagnose

import (
	"lockspy/model"
	"lockspy/snapshot"
)

// sketch is a process with its threads as they were first read.
type sketch struct {
	process *snapshot.Process
	threads []*snapshot.Thread
}

// publishSketch makes the partial observation a list of the subjects' threads and their states.
// That much needs no memory or file of theirs, and a read of one is what can block.
func (l *look) publishSketch() {
	empty, sketched := l.emptyObservation(), l.sketched
	l.publish(func() *model.Observation {
		o := empty
		o.Stacks, o.Notes = []model.Stack{nil}, []model.Note{{Kind: model.NoTimeForStacks}}
		for _, s := range sketched {
			o.Processes = append(o.Processes, describeProcess(s.process, true))
			for _, t := range s.threads {
				thread := describeThread(s.process, t)
				thread.Gap = "time ran out"
				o.Threads = append(o.Threads, thread)
			}
		}
		return &o
	})
}
