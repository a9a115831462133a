package report

import "lockspy/model"

// Step words one step of a schedule.
func (x *View) Step(s model.Step) Phrase {
	act := Joined(" ", x.HolderName(model.HolderOf(s.ID())), Words(s.Action))
	if s.Resource == "" {
		return act
	}
	return Joined(" ", act, x.Title(x.Resource(s.Resource)))
}

// Order is the Predicate for one edge of a potential deadlock.
func (x *View) Order(o model.Order) Phrase {
	if o.Owes != "" || o.Returns {
		return Joined(" ", x.request(o), Words(o.Owes))
	}
	return Joined(" ", x.request(o), Words("while it holds"), x.Title(x.Resource(o.Held)))
}

func (x *View) request(o model.Order) Phrase {
	return Joined(" ", Words(x.Request(o)), x.Title(x.Resource(o.Wants)))
}

// Site is a place in Stacks, with the words that introduce it.
type Site struct {
	Caption Phrase
	Stack   int
}

// Taking returns where a holder took a lock. The holder must have a TakenAt.
func (x *View) Taking(r *model.Resource, h model.Holder) Site {
	return Site{Joined(" ", x.HolderName(h), Words("took"), x.Title(r), Words("at")), *h.TakenAt}
}

// Sites returns the stacks of an edge of a potential deadlock, in the order of time.
func (x *View) Sites(o model.Order) []Site {
	asks := Site{Joined(" ", x.request(o), Words("at")), o.WantsAt}
	if o.Owes != "" {
		return []Site{asks}
	}
	asks.Caption = Joined(" ", Words("then"), asks.Caption)
	return []Site{{Joined(" ", Words("takes"), x.Title(x.Resource(o.Held)), Words("at")), o.HeldAt}, asks}
}
