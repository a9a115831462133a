package report

// Step words one step of a schedule.
func (x *Index) Step(s Step) Phrase {
	return Joined(" ", x.HolderName(Holder{TID: s.TID}), prose(s.Action), x.Title(x.Resource(s.Resource)))
}

// Order is the Predicate for one edge of a potential deadlock.
func (x *Index) Order(o Order) Phrase {
	if o.Owes != "" {
		return Joined(" ", x.request(o), prose(o.Owes))
	}
	return Joined(" ", x.request(o), prose("while it holds"), x.Title(x.Resource(o.Held)))
}

func (x *Index) request(o Order) Phrase {
	wanted := x.Resource(o.Wants)
	return Joined(" ", prose(wanted.Kind.asking()), x.Title(wanted))
}

// Site is a place in Stacks, with the words that introduce it.
type Site struct {
	Caption Phrase
	Stack   int
}

// Taking returns where a holder took a lock. The holder must have a TakenAt.
func (x *Index) Taking(r *Resource, h Holder) Site {
	return Site{Joined(" ", x.HolderName(h), prose("took"), x.Title(r), prose("at")), *h.TakenAt}
}

// Sites returns the stacks of an edge of a potential deadlock, in the order of time.
func (x *Index) Sites(o Order) []Site {
	asks := Site{Joined(" ", x.request(o), prose("at")), o.WantsAt}
	if o.Owes != "" {
		return []Site{asks}
	}
	asks.Caption = Joined(" ", prose("then"), asks.Caption)
	return []Site{{Joined(" ", prose("takes"), x.Title(x.Resource(o.Held)), prose("at")), o.HeldAt}, asks}
}
