package transition

import (
	"slices"

	"lockspy/run/predict"
	"lockspy/run/trace"
)

// Names gives the comments and identifiers of a recording's system. What it returns need not be safe.
type Names interface {
	Object(p *predict.Process, address uint64) string
	Line(stack uint64) string
}

// OfRecording returns a system for each predicted deadlock, with the recorded steps of its threads and of those that they depend on.
func OfRecording(deadlocks []*predict.Deadlock, names Names) (systems []*System) {
	for _, d := range deadlocks {
		steps := relevantSteps(d)
		r := &recording{System: &System{}, deadlock: d, names: names, shared: sharedLocks(steps)}
		if d.Steps == nil {
			r.remark = "The run was too long to keep whole, so this has only the last steps into the deadlock."
		}
		for _, step := range steps {
			r.add(r.thread(step.Thread), step)
		}
		for _, t := range r.recorded {
			r.hold(t, nil)
			r.end(t.thread)
		}
		systems = append(systems, r.System)
	}
	return systems
}

type recording struct {
	*System
	deadlock *predict.Deadlock
	names    Names
	shared   map[*predict.Lock]bool
	recorded []*recordedThread
}

type recordedThread struct {
	*thread
	of      *predict.Thread
	holds   []*predict.Hold
	arrival int // its number at the barrier
}

func (r *recording) thread(of *predict.Thread) *recordedThread {
	i := slices.IndexFunc(r.recorded, func(t *recordedThread) bool { return t.of == of })
	if i < 0 {
		i, r.recorded = len(r.recorded), append(r.recorded, &recordedThread{thread: r.newThread(of.Name), of: of})
	}
	return r.recorded[i]
}

func (r *recording) object(key any, address uint64) object {
	return object{key, r.names.Object(r.deadlock.Process, address)}
}

func accessOf(hold *predict.Hold) access {
	switch {
	case hold.Mode.Has(trace.WritersFirst):
		return readingAfterWriters
	case hold.Mode.Has(trace.Read):
		return reading
	case hold.Mode.Has(trace.RWLock):
		return writing
	default:
		return exclusive
	}
}

func (r *recording) acquire(t *recordedThread, hold *predict.Hold) {
	if r.shared[hold.Lock] {
		r.lock(t.thread, r.object(hold.Lock, hold.Lock.Address), accessOf(hold), r.names.Line(hold.Stack))
		t.holds = append(t.holds, hold)
	}
}

func (r *recording) release(t *recordedThread, released func(*predict.Hold) bool) {
	for _, hold := range slices.Backward(t.holds) {
		if released(hold) {
			r.unlock(t.thread, r.object(hold.Lock, hold.Lock.Address), accessOf(hold), "")
		}
	}
	t.holds = slices.DeleteFunc(t.holds, released)
}

// hold brings a thread to hold the given locks. Releases and repeats are not recorded, but follow from this.
func (r *recording) hold(t *recordedThread, holds []*predict.Hold) {
	among := func(holds []*predict.Hold, h *predict.Hold) bool {
		return slices.ContainsFunc(holds, func(other *predict.Hold) bool { return other.Lock == h.Lock && other.Stack == h.Stack })
	}
	r.release(t, func(h *predict.Hold) bool { return !among(holds, h) })
	for _, hold := range holds {
		if !among(t.holds, hold) {
			r.acquire(t, hold)
		}
	}
}

func (r *recording) add(t *recordedThread, step predict.Step) {
	switch step.Kind {
	case trace.Request, trace.Create, trace.Joined, trace.Consumed, trace.Woken, trace.Passed:
		r.hold(t, step.Holds.All())
	}
	if slices.ContainsFunc(r.deadlock.Parties, func(p *predict.Party) bool { return isRequestOf(p, step) }) {
		r.hang(t.thread, func() { r.act(t, step) })
	} else {
		r.act(t, step)
	}
}

func (r *recording) act(t *recordedThread, step predict.Step) {
	line := r.names.Line(step.Stack)
	switch step.Kind {
	case trace.Request:
		r.acquire(t, &predict.Hold{Lock: step.Lock, Stack: step.Stack, Mode: step.Mode})
	case trace.HandOver:
		r.release(t, func(h *predict.Hold) bool { return h.Lock == step.Lock })
	case trace.Create:
		r.create(t.thread, r.thread(step.Other).thread, line)
	case trace.Joined:
		r.join(t.thread, r.thread(step.Other).thread, line)
	default:
		if step.Channel != nil && !r.isLock(step.Channel) {
			r.meet(t, step, line)
		}
	}
}

func (r *recording) meet(t *recordedThread, step predict.Step, line string) {
	o := r.object(step.Channel, step.Channel.Address)
	if (step.Kind == trace.Post || step.Kind == trace.Consumed) && r.deadlock.Steps != nil {
		r.units(o).initial = step.Channel.Count
	}
	switch step.Kind {
	case trace.Post:
		r.post(t.thread, o, line)
	case trace.Consumed:
		r.take(t.thread, o, line)
	case trace.Signal, trace.Arrive:
		t.arrival = r.count(t.thread, o, line)
	case trace.Woken:
		// Neither the start of the wait nor its predicate is recorded. That the signals so far have been sent stands for them.
		r.awaitAll(t.thread, o, line)
	case trace.Passed:
		r.pass(t.thread, o, step.Channel.Count, t.arrival, line)
	}
}

// isLock tells a semaphore that is modelled as a lock from one that is modelled as itself.
func (r *recording) isLock(c *predict.Channel) bool {
	for lock, shared := range r.shared {
		if shared && lock.Sort() == trace.Semaphore && lock.Address == c.Address {
			return true
		}
	}
	return false
}
