package model

import (
	"lockspy/internal/list"
)

// Site is a place in the code that takes part in a finding.
type Site struct {
	Actor *Actor
	// Resource is what is waited for there or, with Takes, what was taken. It is nil if there is neither.
	Resource *Resource
	Takes    bool
	// Returns is set if the actor turns there to return with the Resource.
	Returns bool
	// Access is set in a data race.
	Access *Access
	Stack  Stack
	// Frame is the one to blame: the innermost that is neither the runtime's nor a wrapper's.
	Frame Frame
}

// SitesOf returns where each actor of a finding took its lock, if that is known, and where it stands.
func (x *Index) SitesOf(f *Finding) (sites []Site) {
	parties := x.partiesOf(f)
	wrappers := WrappersOf(list.Map(parties, party.edge))
	for _, p := range parties {
		for _, site := range []Site{p.took, p.stands} {
			if site.Frame = wrappers.Skip(site.Stack).Site(); len(site.Stack) > 0 || !site.Takes {
				if site.Access != nil {
					site.Frame = site.Stack.OwnSite()
				}
				sites = append(sites, site)
			}
		}
	}
	return sites
}

// LinesOf returns the Lines of a finding.
func (x *Index) LinesOf(f *Finding) string { return Lines(list.Map(x.partiesOf(f), party.edge)) }

type party struct{ took, stands Site }

func (p party) edge() Edge { return Edge{p.took.Stack, p.stands.Stack} }

func (x *Index) partiesOf(f *Finding) (parties []party) {
	if f.Conflict != nil {
		return list.Map(f.Conflict.Accesses[:], func(a Access) party {
			return party{Site{Takes: true}, Site{Actor: x.Actor(a.ID()), Access: &a, Stack: x.Stack(a.Stack)}}
		})
	}
	if len(f.Orders) > 0 {
		return list.Map(f.Orders, func(o Order) party {
			return party{
				Site{Actor: x.Actor(o.ID()), Resource: x.Resource(o.Held), Takes: true, Stack: x.Stack(o.HeldAt)},
				Site{Actor: x.Actor(o.ID()), Resource: x.Resource(o.Wants), Returns: o.Returns, Stack: x.Stack(o.WantsAt)},
			}
		})
	}
	actors := x.ActorsOf(f.Actors)
	for i, a := range actors {
		stands := Site{Actor: a, Stack: x.Stack(a.Stack)}
		if a.Wait != nil {
			stands.Resource = x.Resource(a.Wait.Resource)
		}
		parties = append(parties, party{x.taking(a, actors[(i+len(actors)-1)%len(actors)]), stands})
	}
	return parties
}

// taking returns where an actor took what another waits for. Its stack is empty if that is not known.
func (x *Index) taking(a, waiter *Actor) Site {
	for _, h := range x.Blockers(waiter) {
		if h.ID() == a.ID() && h.TakenAt != nil {
			return Site{Actor: a, Resource: x.Resource(waiter.Wait.Resource), Takes: true, Stack: x.Stack(*h.TakenAt)}
		}
	}
	return Site{Takes: true}
}
