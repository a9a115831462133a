package promela

import (
	"fmt"
	"slices"

	"lockspy/run/predict"
	"lockspy/run/trace"
)

type model struct {
	deadlock *predict.Deadlock
	names    Names
	shared   map[*predict.Lock]bool

	threads      []*thread
	declarations []string
	variables    map[any]string
	// sent counts the signals or arrivals of a channel so far.
	sent map[*predict.Channel]int
}

type thread struct {
	*predict.Thread
	name       string
	party      *predict.Party // nil if it is not in the cycle
	holds      []*predict.Hold
	statements []string
	arrival    int // its number at the barrier
}

func newModel(d *predict.Deadlock, names Names) *model {
	steps := relevantSteps(d)
	m := &model{deadlock: d, names: names, shared: sharedLocks(steps), variables: map[any]string{}, sent: map[*predict.Channel]int{}}
	for _, step := range steps {
		m.add(m.thread(step.Thread), step)
	}
	for _, t := range m.threads {
		m.hold(t, nil)
		t.do("%s_ended = true;", t.name)
	}
	return m
}

func (m *model) thread(recorded *predict.Thread) *thread {
	if i := slices.IndexFunc(m.threads, func(t *thread) bool { return t.Thread == recorded }); i >= 0 {
		return m.threads[i]
	}
	t := &thread{Thread: recorded, name: fmt.Sprintf("t%d_%s", len(m.threads)+1, clean(recorded.Name, ""))}
	m.threads = append(m.threads, t)
	m.declarations = append(m.declarations, fmt.Sprintf("bool %[1]s_started, %[1]s_ended, %[1]s_waits", t.name))
	if i := slices.IndexFunc(m.deadlock.Parties, func(p *predict.Party) bool { return p.Thread == recorded }); i >= 0 {
		t.party = m.deadlock.Parties[i]
	}
	return t
}

func (t *thread) do(format string, args ...any) {
	t.statements = append(t.statements, fmt.Sprintf(format, args...))
}

// variable declares an object on its first use.
func (m *model) variable(object any, address uint64, declaration string) string {
	if m.variables[object] == "" {
		m.variables[object] = fmt.Sprintf("v%d_%s", len(m.variables)+1, clean(m.names.Object(m.deadlock.Process, address), ""))
		m.declarations = append(m.declarations, fmt.Sprintf(declaration, m.variables[object]))
	}
	return m.variables[object]
}

func (m *model) lock(l *predict.Lock) string { return m.variable(l, l.Address, "Lock %s") }

func (m *model) counter(c *predict.Channel) string { return m.variable(c, c.Address, "short %s") }

func (m *model) semaphore(c *predict.Channel) string {
	const plenty = 1 << 14
	first := min(c.Count, plenty)
	if m.deadlock.Steps == nil {
		first = 0
	}
	return m.variable(c, c.Address, fmt.Sprintf("short %%s = %d", first))
}

func (m *model) comment(stack uint64) string {
	if line := clean(m.names.Line(stack), " .:+-"); line != "" {
		return "  /* " + line + " */"
	}
	return ""
}

func (m *model) take(t *thread, hold *predict.Hold) {
	if !m.shared[hold.Lock] {
		return
	}
	verb := "mutex"
	switch {
	case hold.Mode.Has(trace.WritersFirst):
		verb = "read_after_writers"
	case hold.Mode.Has(trace.Read):
		verb = "read"
	case hold.Mode.Has(trace.RWLock):
		verb = "lock"
	}
	t.do("%s(%s);%s", verb, m.lock(hold.Lock), m.comment(hold.Stack))
	t.holds = append(t.holds, hold)
}

func (m *model) release(t *thread, released func(*predict.Hold) bool) {
	for _, hold := range slices.Backward(t.holds) {
		if verb := "unlock"; released(hold) {
			if hold.Mode.Has(trace.Read) {
				verb = "unread"
			}
			t.do("%s(%s);", verb, m.lock(hold.Lock))
		}
	}
	t.holds = slices.DeleteFunc(t.holds, released)
}

// hold brings a thread to hold the given locks. Releases and repeats are not recorded, but follow from this.
func (m *model) hold(t *thread, holds []*predict.Hold) {
	among := func(holds []*predict.Hold, h *predict.Hold) bool {
		return slices.ContainsFunc(holds, func(other *predict.Hold) bool { return other.Lock == h.Lock && other.Stack == h.Stack })
	}
	m.release(t, func(h *predict.Hold) bool { return !among(holds, h) })
	for _, hold := range holds {
		if !among(t.holds, hold) {
			m.take(t, hold)
		}
	}
}

func (m *model) add(t *thread, step predict.Step) {
	switch step.Kind {
	case trace.Request, trace.Create, trace.Joined, trace.Consumed, trace.Woken, trace.Passed:
		m.hold(t, step.Holds.All())
	}
	if t.party != nil && isRequestOf(t.party, step) {
		t.do("%s_waits = true;", t.name)
		defer t.do("%s_waits = false;", t.name)
	}
	c, comment := step.Channel, m.comment(step.Stack)
	switch step.Kind {
	case trace.Request:
		m.take(t, &predict.Hold{Lock: step.Lock, Stack: step.Stack, Mode: step.Mode})
	case trace.HandOver:
		m.release(t, func(h *predict.Hold) bool { return h.Lock == step.Lock })
	case trace.Create:
		child := m.thread(step.Other)
		child.do("%s_started;", child.name)
		t.do("%s_started = true;", child.name)
	case trace.Joined:
		t.do("%s_ended;%s", m.thread(step.Other).name, comment)
	case trace.Post:
		if m.isSignalling(c) {
			t.do("%s++;", m.semaphore(c))
		}
	case trace.Consumed:
		if m.isSignalling(c) {
			t.do("sem_wait(%s);%s", m.semaphore(c), comment)
		}
	case trace.Signal, trace.Arrive:
		t.arrival = m.sent[c]
		m.sent[c]++
		t.do("%s++;", m.counter(c))
	case trace.Woken:
		// The predicate is not recorded. That the signals so far have been sent stands for it.
		t.do("%s >= %d;%s", m.counter(c), m.sent[c], comment)
	case trace.Passed:
		size := max(c.Count, 1)
		t.do("%s >= %d;%s", m.counter(c), (t.arrival/size+1)*size, comment)
	}
}

// isSignalling tells a semaphore that is modelled as one from one that is modelled as a lock.
func (m *model) isSignalling(c *predict.Channel) bool {
	for lock, shared := range m.shared {
		if shared && lock.Sort == trace.Semaphore && lock.Address == c.Address {
			return false
		}
	}
	return true
}
