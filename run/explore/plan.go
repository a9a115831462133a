package explore

import "time"

// This file turns a request into the steps that its thread has to take.

// Ask parks a thread at its next request. Other is the thread that it creates, joins or cancels, if that is known.
func (m *Machine) Ask(t *Thread, r Request, other *Thread) {
	s := Step{Thread: t, Op: r.Op, Flags: r.Flags, Stack: r.Stack, Timeout: max(r.Timeout, 0), brief: m.isBrief(r)}
	switch {
	case other != nil:
		s.Object = other.self
	case r.Op == End || r.Op == Start && t.self.count == 0:
		s.Object = t.self
	case r.Sort > OfThread:
		s.Object = m.object(t, r.Sort, r.Object)
		s.Object.observe(t, r)
	}
	isRepeat := len(t.steps) > 0 && t.Next().Op == s.Op && t.Next().Object == s.Object
	if t.State, t.Overdue = Parked, false; isRepeat {
		m.Inexact = m.Inexact || t.Next().Flags.Has(Interrupted) != r.Flags.Has(Interrupted)
		t.Next().Flags = r.Flags
		return
	}
	m.abandon(t)
	t.answer, t.deadline = Go, m.Now+min(s.Timeout, longestTimeout)
	if r.Sort == Memory {
		t.answer = m.access(&s, r)
	}
	t.steps = m.plan(t.buffer[:0], s, r)
	m.reach(t)
}

const longestTimeout = 365 * 24 * time.Hour

// plan splits a request into steps. After one that lets another thread go on, that thread may come first.
func (m *Machine) plan(steps []Step, s Step, r Request) []Step {
	t, o := s.Thread, s.Object
	part := func(op Op, o *Object) Step { return Step{Thread: t, Op: op, Object: o, Stack: s.Stack} }
	switch r.Op {
	case Start, Take:
		if o != nil {
			s.need = 1
		}
	case Join:
		if o == nil { // the thread is not steered, so only libc knows when it ends
			t.answer = Unsteered
			return append(steps, part(Start, nil))
		}
		if o != t.self {
			s.need = ended
		}
	case Lock, Once:
		s.need = writable
		if s.Flags.Has(WritersFirst) && !s.Flags.Has(Try) {
			steps = append(steps, part(Queue, o))
		}
	case ReadLock:
		s.need = readable
	case Unlock:
		o.releasing++
		return append(steps, s, part(Start, nil))
	case Create, Signal, Broadcast:
		return append(steps, s, part(Start, nil))
	case Wait:
		if r.Sort == Futex { // it compares the word next, and then asks to Wake
			return append(steps, s)
		}
		lock := part(Lock, m.object(t, Mutex, r.Mutex))
		lock.need, lock.Flags, s.Op = writable, s.Flags&(Reentrant|Robust), Wake
		lock.Object.releasing++
		return append(steps, part(Wait, o), part(Unlock, lock.Object), s, lock)
	case Wake:
		s.need = o.enqueue()
	case Arrive:
		s.Count = int(r.Value)
		return append(steps, s, part(Pass, o))
	}
	return append(steps, s)
}

// reach is called when a thread has a new next step.
func (m *Machine) reach(t *Thread) {
	s := t.Next()
	if (s.Op == Lock || s.Op == ReadLock) && s.Flags.Has(Reentrant) && s.Object.isOwnedBy(t) {
		s.need = 0
	}
	if t.cancelled && s.Flags.Has(Cancellable) {
		s.Flags |= Interrupted
	}
	m.Deadlocked = m.Deadlocked || t.waitsFor(t, 0)
}
