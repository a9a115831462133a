package predict

import "lockspy/run/trace"

// maxSteps bounds the history that is kept whole, to what a model checker can take.
const maxSteps = 4000

// Step is an event as a model of the program needs it.
type Step struct {
	*Moment
	Kind  trace.Kind
	Timed bool
	// Holds are known for the kinds of event that carry them.
	Holds *Hold
	Stack uint64

	// What it acts on, by its kind.
	Lock    *Lock
	Mode    trace.Mode
	Channel *Channel
	Other   *Thread
}

func (t *Thread) step(e *trace.Event, s Step) {
	p := t.Process
	if p.steps == nil || len(p.steps) == maxSteps {
		p.steps = nil
		return
	}
	s.Moment, s.Kind, s.Timed, s.Holds = t.now, e.Kind, e.Timed, t.Holds()
	if s.Stack == 0 {
		s.Stack = e.Stack
	}
	p.steps = append(p.steps, s)
}
