package report

import (
	"cmp"

	"lockspy/internal/list"
	"lockspy/model"
)

// plain returns a report in which all text that a view shows is Plain, and everything has a name.
func plain(r *model.Report) *model.Report {
	note := func(n *model.Note) { makePlain(&n.Host, &n.Subject, &n.Cause) }
	id := func(id *model.ID) { makePlain(&id.Host, &id.Task) }
	c := *r
	c.Notes = list.Edit(r.Notes, note)
	c.Threads, c.Tasks = editShared(r.Threads, plainActor), editShared(r.Tasks, plainActor)
	c.Resources, c.Stacks = editShared(r.Resources, plainResource), editShared(r.Stacks, plainStack)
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
		if f.Conflict != nil {
			c := *f.Conflict
			makePlain(&c.Variable, &c.Owner)
			for i := range c.Accesses {
				a := &c.Accesses[i]
				makePlain(&a.Host, &a.Action)
				a.Locks = list.Map(a.Locks, model.Plain)
			}
			f.Conflict = &c
		}
		f.Orders = list.Edit(f.Orders, func(o *model.Order) { makePlain(&o.Host, &o.Task, &o.Owes) })
		f.Schedule = list.Edit(f.Schedule, func(s *model.Step) { makePlain(&s.Host, &s.Action) })
	})
	c.Suspects = list.Edit(r.Suspects, func(s *model.Suspect) { note(&s.Why); s.Actors = list.Edit(s.Actors, id) })
	return &c
}

// editShared is list.Edit for the long lists, which mostly need no change and are then not copied.
// edit reports whether it has changed its element, and must not write through the element's slices.
func editShared[T any](elements []T, edit func(*T) bool) []T {
	if len(elements) == 0 {
		return elements
	}
	trial := new(T)
	for i := range elements {
		if *trial = elements[i]; edit(trial) {
			return list.Edit(elements, func(element *T) { edit(element) })
		}
	}
	return elements
}

// editList applies editShared to a list inside an element, and reports whether that has changed it.
func editList[S ~[]T, T any](elements *S, edit func(*T) bool) bool {
	before := *elements
	*elements = editShared(before, edit)
	return len(before) > 0 && &before[0] != &(*elements)[0]
}

func plainActor(a *model.Actor) bool {
	changed, name := makePlain(&a.Host, &a.Task, &a.Name, &a.Label, &a.Doing, &a.Wchan, &a.Gap, (*string)(&a.State)), a.Name
	a.Name = cmp.Or(a.Label, a.Name, "thread")
	return changed || a.Name != name
}

func plainResource(r *model.Resource) bool {
	changed := makePlain(&r.Name, &r.Detail, &r.Key.Host, (*string)(&r.Kind), &r.Doubt.Host, &r.Doubt.Subject, &r.Doubt.Cause)
	if r.Name == "" {
		r.Name, changed = string(r.Kind)+" "+r.Address.String(), true
	}
	return editList(&r.Holders, func(h *model.Holder) bool { return makePlain(&h.Host, &h.Task, &h.Name, &h.Source) }) || changed
}

func plainStack(s *model.Stack) bool {
	return editList(s, func(f *model.Frame) bool { return makePlain(&f.Function, &f.File, &f.Module, &f.BuildID) })
}

// makePlain reports whether it has changed any of the texts.
func makePlain(texts ...*string) (changed bool) {
	for _, text := range texts {
		if *text != "" {
			before := *text
			*text = model.Plain(before)
			changed = changed || *text != before
		}
	}
	return changed
}
