package report

import (
	"cmp"
	"slices"

	"lockspy/internal/list"
	"lockspy/model"
)

// plain returns a copy of a report in which all text that a view shows is Plain, and everything has a name.
func plain(r *model.Report) *model.Report {
	note := func(n *model.Note) { makePlain(&n.Host, &n.Subject, &n.Cause) }
	id := func(id *model.ID) { makePlain(&id.Host, &id.Task) }
	actor := func(a *model.Actor) {
		makePlain(&a.Host, &a.Task, &a.Name, &a.Label, &a.Doing, &a.Wchan, &a.Gap, (*string)(&a.State))
		a.Name = cmp.Or(a.Label, a.Name, "thread")
	}
	c := *r
	c.Notes, c.Threads, c.Tasks = list.Edit(r.Notes, note), list.Edit(r.Threads, actor), list.Edit(r.Tasks, actor)
	c.Processes = list.Edit(r.Processes, func(p *model.Process) {
		makePlain(&p.Host, &p.Name, &p.Executable, &p.Container, &p.Unit)
		p.Name = cmp.Or(p.Name, "process")
	})
	c.Findings = list.Edit(r.Findings, func(f *model.Finding) {
		makePlain(&f.Cause, &f.Cure)
		if f.Restart != nil {
			f.Restart = new(*f.Restart)
			makePlain(&f.Restart.Host)
		}
		if note(&f.Doubt); f.Exit != nil {
			f.Exit = &model.Exit{Status: f.Exit.Status, Signal: model.Plain(f.Exit.Signal), Output: list.Map(f.Exit.Output, model.Plain)}
		}
		f.Actors, f.Blocked = list.Edit(f.Actors, id), list.Edit(f.Blocked, id)
		f.Orders = list.Edit(f.Orders, func(o *model.Order) { makePlain(&o.Host, &o.Task, &o.Owes) })
		f.Schedule = list.Edit(f.Schedule, func(s *model.Step) { makePlain(&s.Host, &s.Action) })
	})
	c.Suspects = list.Edit(r.Suspects, func(s *model.Suspect) { note(&s.Why); s.Actors = list.Edit(s.Actors, id) })
	c.Resources = list.Edit(r.Resources, func(res *model.Resource) {
		makePlain(&res.Name, &res.Detail, &res.Key.Host, (*string)(&res.Kind))
		note(&res.Doubt)
		res.Name = cmp.Or(res.Name, string(res.Kind)+" "+res.Address.String())
		res.Holders = list.Edit(res.Holders, func(h *model.Holder) { makePlain(&h.Host, &h.Task, &h.Name, &h.Source) })
	})
	c.Stacks = list.Edit(r.Stacks, func(s *model.Stack) {
		// Frames are most of a report, so the copy shares those that need no change.
		if slices.ContainsFunc(*s, func(f model.Frame) bool { before := f; makeFramePlain(&f); return f != before }) {
			*s = list.Edit(*s, makeFramePlain)
		}
	})
	return &c
}

func makeFramePlain(f *model.Frame) { makePlain(&f.Function, &f.File, &f.Module, &f.BuildID) }

func makePlain(texts ...*string) {
	for _, text := range texts {
		*text = model.Plain(*text)
	}
}
