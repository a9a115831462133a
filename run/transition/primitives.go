package transition

// This file says what each operation means, whether it comes from a recording or from a schedule.

// access is a way to hold a lock.
type access int

const (
	exclusive access = iota // of a mutex
	writing
	reading
	readingAfterWriters
)

func (s *System) lock(t *thread, o object, how access, comment string) {
	taken := s.flag(o, "taken")
	switch how {
	case exclusive:
		t.do(comment, when(isZero(taken)).then(update{taken, 1}))
	case writing:
		queued := s.counter(o, "queued")
		t.do("", always(update{queued, 1}))
		t.do(comment, when(isZero(taken), isZero(s.counter(o, "readers"))).then(update{taken, 1}, update{queued, -1}))
	case reading:
		t.do(comment, when(isZero(taken)).then(update{s.counter(o, "readers"), 1}))
	case readingAfterWriters:
		t.do(comment, when(isZero(taken), isZero(s.counter(o, "queued"))).then(update{s.counter(o, "readers"), 1}))
	}
}

func (s *System) unlock(t *thread, o object, how access, comment string) {
	if how >= reading {
		t.do(comment, always(update{s.counter(o, "readers"), -1}))
	} else {
		t.do(comment, always(update{s.flag(o, "taken"), 0}))
	}
}

func (s *System) units(semaphore object) *variable { return s.counter(semaphore, "units") }

func (s *System) post(t *thread, semaphore object, comment string) {
	t.do(comment, always(update{s.units(semaphore), 1}))
}

func (s *System) take(t *thread, semaphore object, comment string) {
	t.do(comment, when(atLeast(s.units(semaphore), 1)).then(update{s.units(semaphore), -1}))
}

// count adds one to the arrivals at a barrier, or to the signals of a condition variable, and returns how many came before.
func (s *System) count(t *thread, o object, comment string) (before int) {
	before = s.counter(o, "count").rises
	t.do(comment, always(update{s.counter(o, "count"), 1}))
	return before
}

// awaitAll waits until all that has been counted so far has happened.
func (s *System) awaitAll(t *thread, o object, comment string) {
	t.do(comment, when(atLeast(s.counter(o, "count"), s.counter(o, "count").rises)))
}

// pass leaves a barrier of some size, at which the thread had a number of arrivals before it.
func (s *System) pass(t *thread, barrier object, size, arrival int, comment string) {
	size = max(size, 1)
	t.do(comment, when(atLeast(s.counter(barrier, "count"), (arrival/size+1)*size)))
}

func (s *System) asleep(waiter *thread, condition object) *variable {
	return s.flag(condition, "has_"+waiter.name)
}

// signal wakes any one of the waiters that are asleep, and is lost if none is.
func (s *System) signal(t *thread, o object, waiters []*thread, comment string) {
	var moves []move
	var nobody []condition
	for _, waiter := range waiters {
		asleep := s.asleep(waiter, o)
		moves, nobody = append(moves, when(atLeast(asleep, 1)).then(update{asleep, 0})), append(nobody, isZero(asleep))
	}
	t.do(comment, append(moves, when(nobody...))...)
}

func (s *System) broadcast(t *thread, o object, waiters []*thread, comment string) {
	var all []update
	for _, waiter := range waiters {
		all = append(all, update{s.asleep(waiter, o), 0})
	}
	t.do(comment, always(all...))
}

func (s *System) state(t *thread, state string) *variable { return s.flag(object{t, t.name}, state) }

func (s *System) create(t, child *thread, comment string) {
	child.do("", when(atLeast(s.state(child, "started"), 1)))
	t.do(comment, always(update{s.state(child, "started"), 1}))
}

func (s *System) end(t *thread) { t.do("", always(update{s.state(t, "ended"), 1})) }

func (s *System) join(t, other *thread, comment string) {
	t.do(comment, when(atLeast(s.state(other, "ended"), 1)))
}

// hang adds the steps at which a thread waits in the deadlock.
func (s *System) hang(t *thread, wait func()) {
	waits := s.state(t, "waits")
	s.goal = append(s.goal, atLeast(waits, 1))
	t.do("", always(update{waits, 1}))
	wait()
	t.do("", always(update{waits, 0}))
}
