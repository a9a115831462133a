// Package predict finds the deadlocks that another schedule of a recorded run would have had.
//
// A Request is a thread that asks for something while it holds some locks. Requests can
// deadlock if each wants what the next one's thread holds, their threads differ, they hold no
// lock in common, and none of them has to come before another.
//
// Events are read once, in order. Now and then the requests so far are searched and those that
// a later one stands for are dropped, so memory follows the live locks and threads.
package predict

import (
	"cmp"
	"maps"
	"slices"

	"lockspy/run/trace"
)

// Predictor reads the events of one run.
type Predictor struct {
	// Lines identifies the source lines of a deadlock. One is kept for each result.
	Lines func(*Deadlock) string
	// Binary names the program that a process runs.
	Binary func(*Process) string

	processes map[uint32]*Process
	threads   map[uint32]*Thread
	recent    *Thread

	deadlocks []*Deadlock
	found     map[string]*Deadlock // by Lines
	// The stacks of the cycles that have been judged, and of each edge of a deadlock, in each binary.
	judged, blamed map[uint64]bool
	cutShort       bool
}

// New returns a Predictor that has read nothing.
func New(lines func(*Deadlock) string) *Predictor {
	return &Predictor{
		Lines: lines, Binary: func(p *Process) string { return p.Name }, processes: map[uint32]*Process{}, threads: map[uint32]*Thread{},
		found: map[string]*Deadlock{}, judged: map[uint64]bool{}, blamed: map[uint64]bool{},
	}
}

// Add reads the next event. One that makes no sense is ignored.
func (p *Predictor) Add(e *trace.Event) {
	switch e.Kind {
	case trace.Process:
		p.addProcess(e)
	case trace.Gone:
		p.end(p.processes[e.Thread])
	case trace.Start:
		p.start(e)
	default:
		if p.recent == nil || p.recent.Number != e.Thread {
			p.recent = p.threads[e.Thread]
		}
		if t := p.recent; t != nil {
			t.apply(e)
			if e.Kind == trace.Create {
				p.threads[uint32(e.Value)] = t.Process.threads[len(t.Process.threads)-1]
			}
			if t.Process.isCrowded() {
				p.search(t.Process, false)
				p.compact(t.Process)
			}
		}
	}
}

// Processes returns the processes that have not been seen to end, oldest first.
func (p *Predictor) Processes() []*Process {
	return slices.SortedFunc(maps.Values(p.processes), func(a, b *Process) int { return cmp.Compare(a.Number, b.Number) })
}

// Finish returns the deadlocks, and whether the search met its limit, so that there may be more.
func (p *Predictor) Finish() (deadlocks []*Deadlock, cutShort bool) {
	for _, process := range p.Processes() {
		p.end(process)
	}
	return p.deadlocks, p.cutShort
}

func (p *Predictor) addProcess(e *trace.Event) {
	process := newProcess(e.Thread, int(e.Object), p.processes[uint32(e.Value)])
	for _, other := range p.processes {
		if other.PID == process.PID { // it has called exec
			p.end(other)
		}
	}
	p.processes[process.Number] = process
}

func (p *Predictor) end(process *Process) {
	if process == nil {
		return
	}
	p.search(process, true)
	for _, t := range process.threads {
		delete(p.threads, t.Number)
	}
	delete(p.processes, process.Number)
	p.recent = nil
	process.history = history{}
}

func (p *Predictor) start(e *trace.Event) {
	process := p.processes[uint32(e.Word(0))]
	if process == nil {
		return
	}
	t := p.threads[e.Thread]
	if t == nil {
		// Nothing is known of who started it, so it is taken to come after all that has happened.
		t = process.newThread(e.Thread, process.present())
		p.threads[t.Number] = t
	}
	t.start(e)
}
