package report

import (
	"slices"

	"lockspy/internal/list"
	"lockspy/model"
)

// Chain is a path through the wait-for graph: each link's holder is the next link's thread.
type Chain struct {
	Links []Link
	// Closed is set if the last link's holder is the first link's thread.
	Closed bool
}

// TimedCycle explains a chain for which IsTimedCycle holds.
const TimedCycle = "These threads wait for each other in a cycle. It is no deadlock, because a timeout can break it."

// IsTimedCycle reports whether the chain is a cycle that a timeout will break.
func (c Chain) IsTimedCycle() bool {
	return c.Closed && slices.ContainsFunc(c.Links, func(l Link) bool { return l.Threads[0].Wait.HasTimeout() })
}

// Link is "thread, verb, resource, relation, holder".
type Link struct {
	Threads Group
	Stack   int
	Verb    string
	// Resource is nil in the last link of a chain that ends at a thread that does not wait.
	Resource *model.Resource
	Relation string
	// Holder is nil if none is known.
	Holder *model.Holder
	// Inferred is set if the wait itself was inferred.
	Inferred bool
	// Order is set in a potential deadlock.
	Order *model.Order
}

func (x *View) link(g Group) Link {
	t := g[0]
	link := Link{Threads: g, Stack: t.Stack}
	if t.Wait != nil {
		link.Verb, link.Resource, link.Inferred = Agree(len(g), x.Verb(t)), x.Resource(t.Wait.Resource), t.Wait.Inferred
		link.Relation, link.Holder = x.Relation(t), x.Lead(t)
	}
	return link
}

// follow returns the links from a group to its holder and on, and the place of the one that the last leads back to, or -1.
func (x *View) follow(g Group) (links []Link, backTo int) {
	path, backTo := x.Follow(g[0])
	links = list.Map(path, func(a *model.Actor) Link { return x.link(Group{a}) })
	if backTo == 0 && len(g) > 1 { // the cycle runs through only one of the group
		return slices.Concat([]Link{x.link(g)}, links[1:], links[:1]), 1
	}
	links[0] = x.link(g)
	return links, backTo
}

// chain is follow, cut down to the cycle if it runs into one.
func (x *View) chain(g Group) Chain {
	links, backTo := x.follow(g)
	return Chain{Links: links[max(backTo, 0):], Closed: backTo >= 0}
}

// mostChains bounds the chains of a finding or a report, which may share long tails.
const mostChains = 8

// ChainsOf returns the chains that explain a finding, and those of its threads that they leave out.
func (x *View) ChainsOf(f *model.Finding) (chains []Chain, rest []*model.Actor) {
	switch {
	case f.Conflict != nil:
		return nil, nil
	case len(f.Orders) > 0:
		return []Chain{x.orderChain(f.Orders)}, nil
	case len(f.Actors) == 0:
	case f.Kind == model.Stuck:
		chains = x.stuckChains(f)
	case f.Kind == model.Stalled:
		chains = []Chain{x.stalledChain(f)}
	default:
		chains = []Chain{x.chain(Group{x.Actor(f.Actors[0])})}
	}
	drawn := map[model.ID]bool{}
	for _, chain := range chains {
		for _, link := range chain.Links {
			for _, t := range link.Threads {
				drawn[t.ID()] = true
			}
		}
	}
	return chains, list.Filter(x.ActorsOf(f.Actors), func(t *model.Actor) bool { return !drawn[t.ID()] })
}

// stalledChain is the longest way from a waiter, through the cause, to the root: what the cause itself waits for.
func (x *View) stalledChain(f *model.Finding) (longest Chain) {
	starts := x.BySite(x.ActorsOf(f.Blocked))
	for _, g := range append(starts[:min(len(starts), mostChains)], Group{x.Actor(f.Actors[0])}) {
		if links, backTo := x.follow(g); backTo >= 0 {
			return Chain{Links: links[backTo:], Closed: true}
		} else if len(links) > len(longest.Links) {
			longest.Links = links
		}
	}
	return longest
}

// Beyond returns the actors that a wait leads on to, as far as its root.
func (x *View) Beyond(a *model.Actor) []*model.Actor {
	path, _ := x.Follow(a)
	return path[1:]
}

// stuckChains starts only from threads that no other chain would lead to.
func (x *View) stuckChains(f *model.Finding) []Chain {
	groups, awaited := x.CauseGroups(f), map[model.ID]bool{}
	for _, g := range groups {
		if lead := x.Lead(g[0]); x.IsPresent(lead) {
			awaited[lead.ID()] = true
		}
	}
	starts := list.Filter(groups, func(g Group) bool { return len(g) > 1 || !awaited[g[0].ID()] })
	if len(starts) == 0 {
		starts = groups[:1]
	}
	return list.Map(starts[:min(len(starts), mostChains)], func(g Group) Chain {
		links, backTo := x.follow(g)
		return Chain{Links: links, Closed: backTo == 0}
	})
}

func (x *View) orderChain(orders []model.Order) Chain {
	holding := map[string][]*model.Order{}
	for i := range orders {
		holding[orders[i].Held] = append(holding[orders[i].Held], &orders[i])
	}
	chain := Chain{}
	for order := &orders[0]; order != nil; {
		holding[order.Held] = holding[order.Held][1:]
		wanted := x.Resource(order.Wants)
		link := Link{
			Threads: Group{x.Actor(order.ID())}, Stack: order.WantsAt, Order: order,
			Verb: x.Request(*order), Resource: wanted, Relation: KindRelation(wanted.Kind),
		}
		order = nil
		if next := holding[wanted.ID]; len(next) > 0 {
			order, link.Holder = next[0], new(model.HolderOf(next[0].ID()))
		} else if wanted.ID == orders[0].Held {
			chain.Closed, link.Holder = true, new(model.HolderOf(orders[0].ID()))
		}
		chain.Links = append(chain.Links, link)
	}
	return chain
}

// LongestChains returns the longest chains that start at Contended locks, longest first.
func (x *View) LongestChains() []Chain {
	lengths := map[model.ID]int{}
	var length func(*model.Actor) int
	length = func(t *model.Actor) int {
		if _, known := lengths[t.ID()]; !known {
			lengths[t.ID()] = 1
			if lead := x.Lead(t); x.IsPresent(lead) {
				lengths[t.ID()] = 1 + length(x.Actor(lead.ID()))
			}
		}
		return lengths[t.ID()]
	}
	waiting := list.Map(x.Contended(), func(r *model.Resource) []*model.Actor {
		return list.Filter(x.Waiters(r), func(t *model.Actor) bool { return x.FindingOf(t) == nil })
	})
	slices.SortStableFunc(waiting, func(a, b []*model.Actor) int { return length(b[0]) - length(a[0]) })

	var chains []Chain
	drawn := map[*model.Resource]bool{}
	for _, queue := range waiting {
		if len(chains) == mostChains || drawn[x.Resource(queue[0].Wait.Resource)] {
			continue
		}
		links, backTo := x.follow(x.BySite(queue)[0])
		if backTo > 0 && x.FindingOf(links[backTo].Threads[0]) == nil {
			links, backTo = links[backTo:], 0
		}
		for _, link := range links {
			drawn[link.Resource] = true
		}
		chains = append(chains, Chain{Links: links, Closed: backTo == 0})
	}
	return chains
}
