package explore

import "time"

// Step is the unit of a schedule: one operation on at most one object, and then perhaps the thread's code up to its next request.
type Step struct {
	Thread *Thread
	Object *Object
	Op     Op
	Flags  Flags
	// GaveUp is set once it has been refused or cancelled.
	GaveUp bool
	// Count is a barrier's size, or a semaphore's value before the step.
	Count   int
	Stack   uint64
	Timeout time.Duration

	need   int  // the level that the object must have; none if 0
	level  int  // the level that it had
	brief  bool // it may give up, or end its sleep, at any time
	polls  bool // it loads what its thread has seen at this point before
	shared bool // it commutes with the object's other shared steps
}

// A thread that could run is held back no longer than these, or every test with a watchdog or a generous timeout would fail.
const (
	briefSleep   = 1500 * time.Millisecond
	briefTimeout = 600 * time.Millisecond
)

// fits reports whether the step would succeed at a level of its object.
func (s *Step) fits(level int) bool {
	switch {
	case s.Op == Nap:
		return false
	case s.need == 0:
		return true
	case s.Op == Lock || s.Op == ReadLock || s.Op == Once:
		return level&s.need != 0
	default:
		return level >= s.need
	}
}

// isBrief reports whether a request's sleep or timeout may end at any step.
func (m *Machine) isBrief(r Request) bool {
	return r.Flags.Has(Timed) && (r.Timeout <= 0 || !m.Punctual && (r.Timeout <= briefTimeout || r.Op == Nap && r.Timeout <= briefSleep))
}

// couldGoAt reports whether the step could be taken at a level of its object, if only to give up.
func (s *Step) couldGoAt(level int) bool {
	return s.fits(level) || s.Flags.Has(Try|Interrupted) || s.brief
}

// MayEndUnseen reports whether a signal handler, another process or an exception can end the wait. Its thread understands Again.
func (s *Step) MayEndUnseen() bool {
	return s.Op == Take || s.Op == Once || s.Op == Wake && s.Object.Sort == Futex || s.Op == Nap && !s.brief
}

// IsShared reports whether a step that has been taken commutes with the others of its kind, as that of a reader does.
func (s *Step) IsShared() bool { return s.shared }

// commutes reports whether the step is one of those on its object whose order among themselves changes nothing.
func (s *Step) commutes() bool {
	switch s.Op {
	case ReadLock, Pass, Load:
		return true
	case Unlock:
		return len(s.Object.Holds) > 0 && s.Object.Holds[0].Shared
	case Wake:
		return s.need <= s.Object.woken
	case Once:
		return s.Object.count > 0
	default:
		return false
	}
}
