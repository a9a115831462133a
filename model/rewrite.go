package model

import "lockspy/internal/list"

// references says what becomes of each thing that a report refers to. A nil function keeps it.
type references struct {
	stack    func(int) int
	resource func(string) string
	host     func(string) string
}

// rewritten returns a copy of a report that shares only its stacks, with every reference rewritten.
func (r *Report) rewritten(to references) *Report {
	stack := func(at ...*int) { rewrite(to.stack, at) }
	resource := func(at ...*string) { rewrite(to.resource, at) }
	host := func(at ...*string) { rewrite(to.host, at) }
	id := func(id *ID) { host(&id.Host) }
	actor := func(a *Actor) {
		host(&a.Host)
		a.Samples = list.Edit(a.Samples, func(sample *int) { stack(sample) })
		if stack(&a.Stack); a.Wait != nil {
			a.Wait = new(*a.Wait)
			resource(&a.Wait.Resource)
			a.Wait.Or = list.Edit(a.Wait.Or, func(other *string) { resource(other) })
		}
	}
	holder := func(h *Holder) {
		if host(&h.Host); h.TakenAt != nil {
			h.TakenAt = new(*h.TakenAt)
			stack(h.TakenAt)
		}
	}

	order := func(o *Order) { host(&o.Host); resource(&o.Held, &o.Wants); stack(&o.HeldAt, &o.WantsAt) }

	c := *r
	if r.Lint != nil {
		c.Lint = &Lint{r.Lint.Calls, list.Edit(r.Lint.Orders, order)}
	}
	c.Processes = list.Edit(r.Processes, func(p *Process) { host(&p.Host) })
	c.Threads, c.Tasks = list.Edit(r.Threads, actor), list.Edit(r.Tasks, actor)
	c.Sockets = list.Edit(r.Sockets, func(s *SocketEnd) { host(&s.Host) })
	c.Notes = list.Edit(r.Notes, func(n *Note) { host(&n.Host) })
	c.Suspects = list.Edit(r.Suspects, func(s *Suspect) { s.Actors = list.Edit(s.Actors, id) })
	c.Resources = list.Edit(r.Resources, func(res *Resource) {
		resource(&res.ID)
		host(&res.Key.Host)
		res.Holders = list.Edit(res.Holders, holder)
		res.Needs = list.Edit(res.Needs, func(n *Need) { n.Holders = list.Edit(n.Holders, holder) })
	})
	c.Findings = list.Edit(r.Findings, func(f *Finding) {
		f.Actors, f.Blocked = list.Edit(f.Actors, id), list.Edit(f.Blocked, id)
		if f.Restart != nil {
			f.Restart = new(*f.Restart)
			host(&f.Restart.Host)
		}
		f.Orders = list.Edit(f.Orders, order)
		if f.Conflict != nil {
			c := *f.Conflict
			host(&c.Accesses[0].Host, &c.Accesses[1].Host)
			if stack(&c.Accesses[0].Stack, &c.Accesses[1].Stack); c.AllocatedAt != nil {
				c.AllocatedAt = new(*c.AllocatedAt)
				stack(c.AllocatedAt)
			}
			f.Conflict = &c
		}
		f.Schedule = list.Edit(f.Schedule, func(s *Step) { host(&s.Host); resource(&s.Resource); stack(&s.Stack) })
	})
	return &c
}

func rewrite[T any](to func(T) T, places []*T) {
	for i := 0; to != nil && i < len(places); i++ {
		*places[i] = to(*places[i])
	}
}
