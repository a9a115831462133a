package explore

import (
	"slices"
	"time"
)

// Machine follows one run: what each thread is about to do, and the state of the objects.
type Machine struct {
	Threads []*Thread
	Steps   []Step
	// Now is the virtual time.
	Now time.Duration
	// Deadlocked is set once some threads wait for each other in a cycle.
	Deadlocked bool
	// Inexact is set if threads have affected each other in ways that no step shows.
	Inexact bool
	// Cut is set if fairness has kept a thread from going on, so that some schedules were out of reach.
	Cut bool
	// Punctual keeps every sleep and timeout from ending before its time. Without it, Delayed is set once one has.
	Punctual, Delayed bool
	// Hastened is set if a long sleep has ended early. That can prove a deadlock, but a failure may be a watchdog's.
	Hastened bool
	// Patience is how often a thread that could go on may be passed over.
	Patience int

	live, enabled []*Thread
	objects       map[address]*Object
	routines      []uint64
	memory
}

type address struct {
	process int
	sort    Sort
	address uint64
}

// NewMachine returns a machine without threads.
func NewMachine(patience int) *Machine {
	return &Machine{Patience: patience, objects: map[address]*Object{}}
}

// Add adds a running thread. A created one, which is added when its creator tells of it, cannot start before that step.
func (m *Machine) Add(process int, routine uint64, created bool) *Thread {
	if !slices.Contains(m.routines, routine) {
		m.routines = append(m.routines, routine)
	}
	t := &Thread{ID: len(m.Threads), Process: process, Kind: slices.Index(m.routines, routine), State: Running}
	t.self = &Object{Sort: OfThread, Process: process, Thread: t}
	if !created {
		t.self.count = 1
	}
	t.ranAt = len(m.Steps)
	m.Threads, m.live = append(m.Threads, t), append(m.live, t)
	return t
}

// Live returns the threads that are steered and have not ended.
func (m *Machine) Live() []*Thread { return m.live }

// Shared says that an address lies in a region that several processes have. No region has the number 0.
type Shared struct {
	Address uint64
	Region  int
}

// object returns the object that a thread has at an address.
func (m *Machine) object(t *Thread, sort Sort, at uint64) *Object {
	key := address{t.Process, sort, at}
	if i := slices.IndexFunc(t.Shared, func(s Shared) bool { return s.Address == at }); i >= 0 {
		key.process = -t.Shared[i].Region
	}
	if m.objects[key] == nil {
		m.objects[key] = &Object{Sort: sort, Process: key.process, Address: at}
	}
	return m.objects[key]
}

// Take takes a parked thread's next step. If that was the last of its request, the thread is to be given the answer.
func (m *Machine) Take(t *Thread) (answer Answer, isLast bool) {
	s := t.Next()
	if s.Object != nil {
		s.level, s.shared = s.Object.level(), s.commutes()
	}
	m.passTime(t)
	m.apply(t, s)
	m.countTurn(t, s)
	m.Steps, t.taken = append(m.Steps, *s), t.taken+1
	if t.steps = t.steps[1:]; len(t.steps) > 0 {
		m.reach(t)
		return 0, false
	}
	if t.State == Parked {
		t.State = Running
	}
	return t.answer, true
}

func (m *Machine) apply(t *Thread, s *Step) {
	o := s.Object
	if s.Op == Lock && s.Flags.Has(WritersFirst) && !s.Flags.Has(Try) {
		o.queued--
	}
	isCancelled := t.cancelled && s.Flags.Has(Cancellable)
	if s.Op == Wake {
		s.GaveUp = !o.dequeue(s.need)
	} else {
		s.GaveUp = isCancelled || s.Op != Nap && !s.fits(s.level)
	}
	if s.GaveUp {
		if t.answer = Refused; isCancelled {
			t.answer, t.cancelled = Cancelled, false
		}
		return
	}
	switch s.Op {
	case Create:
		if o != nil {
			o.count = 1
		}
	case End:
		m.end(t)
	case Cancel:
		if o != nil {
			m.cancel(o.Thread)
		}
	case Queue:
		o.queued++
	case Lock, ReadLock, Once:
		if s.Op != Once || o.count == 0 {
			o.Holds, t.Held = append(o.Holds, Hold{t, s.Stack, s.Op == ReadLock, s.Flags.Has(Robust)}), append(t.Held, o)
		}
	case Unlock:
		o.releasing--
		if o.release(t); o.Sort == OnceControl {
			o.count = 1
		}
	case Take:
		s.Count, o.count, t.tookAt = o.count, o.count-1, s.Stack
	case Post:
		s.Count, o.count = o.count, o.count+1
	case Store:
		o.count++
	case Wait:
		if o.Sort == Condition {
			t.steps[2].need = o.enqueue()
		}
	case Signal, Broadcast:
		if !o.signal(s.Op == Broadcast) {
			t.answer = Refused
		}
	case Arrive:
		if t.steps[1].need = o.enqueue(); o.waiters < s.Count {
			t.answer = Refused
		} else {
			o.wakeAll()
		}
	}
}

func (m *Machine) cancel(t *Thread) {
	m.Inexact = true // it is acted on wherever the thread happens to be
	if t.cancelled = true; t.State == Parked {
		m.reach(t)
	}
}

// abandon forgets the request of a thread that has left it, by a jump out of a signal handler or the like.
func (m *Machine) abandon(t *Thread) {
	if len(t.steps) > 0 && t.Next().Op == Wake {
		t.Next().Object.dequeue(t.Next().need)
	}
	t.steps = nil
}

// end ends a thread, and frees the locks that do not outlive their holder.
func (m *Machine) end(t *Thread) {
	m.retire(t, Ended)
	for _, o := range slices.Clone(t.Held) {
		if o.Sort == OnceControl || o.Holds[0].robust {
			o.release(t)
		}
	}
}

// Free gives a thread up. If it is parked, it is to be given the answer, and goes on unsteered.
func (m *Machine) Free(t *Thread) (answer Answer) {
	if t.State == Parked {
		switch s := t.Next(); {
		case s.Op == Wake && s.fits(s.Object.level()):
			s.Object.dequeue(s.need)
			answer = Go
		case s.Op == Pass && t.IsReady(), s.Op == Lock && t.buffer[0].Op == Wait: // the wait itself is over
			answer = t.answer
		}
	}
	m.retire(t, Free)
	return answer
}

func (m *Machine) retire(t *Thread, state State) {
	t.State = state
	m.live = slices.DeleteFunc(m.live, func(other *Thread) bool { return other == t })
}

// Pending returns the steps that threads were about to take when the run ended, or when they were set free.
func (m *Machine) Pending() (steps []Step) {
	for _, t := range m.Threads {
		if len(t.steps) > 0 && t.State != Ended {
			s := *t.Next()
			s.shared = s.Object != nil && s.commutes()
			steps = append(steps, s)
		}
	}
	return steps
}
