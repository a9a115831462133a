package transition

import (
	"slices"
	"strings"

	"lockspy/model"
)

// OfReport returns a system for each finding that has an explored schedule into a hang, or else a cycle of lock orders.
func OfReport(r *model.Report) (systems []*System) {
	x := model.NewIndex(r)
	for _, f := range r.Findings {
		s := &schedule{System: &System{}, x: x, actors: map[model.ID]*actor{}, waiters: map[string][]*thread{}}
		switch {
		case slices.ContainsFunc(f.Schedule, func(step model.Step) bool { return step.Blocked }):
			s.addSteps(f.Schedule)
		case len(f.Orders) > 0:
			s.addOrders(f.Orders)
		default:
			continue
		}
		systems = append(systems, s.System)
	}
	return systems
}

type schedule struct {
	*System
	x      *model.Index
	actors map[model.ID]*actor
	// waiters are the threads that ever wait on each condition variable.
	waiters map[string][]*thread
}

type actor struct {
	*thread
	holds   map[string][]access // more than one if it has taken a lock again
	arrival int                 // its number at the barrier
}

func (s *schedule) actor(id model.ID) *actor {
	if s.actors[id] == nil {
		s.actors[id] = &actor{thread: s.newThread(s.x.Actor(id).Name), holds: map[string][]access{}}
	}
	return s.actors[id]
}

func (s *schedule) line(stack int) string {
	site := s.x.Stack(stack).Site()
	return strings.TrimSpace(site.Name() + " " + site.Place())
}

// addOrders makes each edge of a cycle a thread, and what it holds or owes a mutex.
func (s *schedule) addOrders(orders []model.Order) {
	s.remark = "A report has only the edges of this cycle. A recording has the steps that lead there."
	held := func(i int) object { return object{i, s.x.Resource(orders[i].Held).Name} }
	for i, order := range orders {
		next := (i + 1) % len(orders)
		if orders[next].Held != order.Wants {
			next = max(slices.IndexFunc(orders, func(o model.Order) bool { return o.Held == order.Wants }), 0)
		}
		t := s.newThread(s.x.Actor(order.ID()).Name)
		s.lock(t, held(i), exclusive, s.line(order.HeldAt))
		s.hang(t, func() { s.lock(t, held(next), exclusive, s.line(order.WantsAt)) })
		s.unlock(t, held(next), exclusive, "")
		s.unlock(t, held(i), exclusive, "")
	}
}

func (s *schedule) addSteps(steps []model.Step) {
	for _, step := range slices.Backward(steps) {
		if step.Operation == model.OpTake || step.Operation == model.OpPost {
			s.units(s.object(step)).initial = step.Count
		}
	}
	for _, step := range steps {
		if t := s.actor(step.ID()).thread; step.Operation == model.OpWait && !slices.Contains(s.waiters[step.Resource], t) {
			s.waiters[step.Resource] = append(s.waiters[step.Resource], t)
		}
	}
	for _, step := range steps {
		if a := s.actor(step.ID()); step.Blocked {
			s.hang(a.thread, func() { s.act(a, step) })
		} else {
			s.act(a, step)
		}
	}
}

func (s *schedule) object(step model.Step) object {
	return object{step.Resource, s.x.Resource(step.Resource).Name}
}

func (s *schedule) act(a *actor, step model.Step) {
	t, o, line, resource := a.thread, s.object(step), s.line(step.Stack), s.x.Resource(step.Resource)
	switch step.Operation {
	case model.OpLock, model.OpReadLock:
		s.acquire(a, step)
	case model.OpUnlock:
		s.release(a, step)
	case model.OpTake:
		s.take(t, o, line)
	case model.OpPost:
		s.post(t, o, line)
	case model.OpWait:
		t.do(line, always(update{s.asleep(t, o), 1}))
	case model.OpWake:
		t.do(line, when(isZero(s.asleep(t, o))))
	case model.OpGiveUp:
		if slices.Contains(s.waiters[step.Resource], t) {
			t.do(line, always(update{s.asleep(t, o), 0}))
		}
	case model.OpSignal:
		s.signal(t, o, s.waiters[step.Resource], line)
	case model.OpBroadcast:
		s.broadcast(t, o, s.waiters[step.Resource], line)
	case model.OpArrive:
		a.arrival = s.count(t, o, line)
	case model.OpPass:
		if resource.Kind == model.Barrier {
			s.pass(t, o, step.Count, a.arrival, line)
		}
	case model.OpEnd:
		s.end(t)
	case model.OpCreate, model.OpJoin:
		if len(resource.Holders) == 0 {
			return
		}
		if other := s.actor(resource.Holders[0].ID()).thread; step.Operation == model.OpJoin {
			s.join(t, other, line)
		} else {
			s.create(t, other, line)
		}
	}
}

func (s *schedule) acquire(a *actor, step model.Step) {
	how := exclusive
	switch {
	case step.Operation == model.OpReadLock && step.Blocked: // by a writer that has the lock, or one that waits
		how = readingAfterWriters
	case step.Operation == model.OpReadLock:
		how = reading
	case s.x.Resource(step.Resource).Kind == model.RWLock:
		how = writing
	}
	if len(a.holds[step.Resource]) == 0 || step.Blocked {
		s.lock(a.thread, s.object(step), how, s.line(step.Stack))
	}
	a.holds[step.Resource] = append(a.holds[step.Resource], how)
}

// release also serves a thread that unlocks another's mutex.
func (s *schedule) release(a *actor, step model.Step) {
	holds := a.holds[step.Resource]
	if len(holds) == 0 {
		for _, other := range s.actors {
			delete(other.holds, step.Resource)
		}
		holds = []access{exclusive}
	}
	if a.holds[step.Resource] = holds[:len(holds)-1]; len(holds) == 1 {
		s.unlock(a.thread, s.object(step), holds[0], s.line(step.Stack))
	}
}
