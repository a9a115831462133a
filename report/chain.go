package report

import "slices"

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
	return c.Closed && slices.ContainsFunc(c.Links, func(l Link) bool { return l.Threads[0].Wait != nil && l.Threads[0].Wait.Timed })
}

// Link is "thread, verb, resource, relation, holder".
type Link struct {
	Threads Group
	Stack   int
	Verb    string
	// Resource is nil in the last link of a chain that ends at a thread that does not wait.
	Resource *Resource
	Relation string
	// Holder is nil if none is known.
	Holder *Holder
	// Inferred is set if the wait itself was inferred.
	Inferred bool
	// Order is set in a potential deadlock.
	Order *Order
}

// Lead returns the one of a thread's Blockers that is most worth following, or nil.
func (x *Index) Lead(t *Thread) *Holder { return x.LeadOf(x.Blockers(t), x.findings[t.TID]) }

// LeadOf picks one of several holders: a cause of the finding or, without a finding,
// one that is free to move; else one that is in the report.
func (x *Index) LeadOf(holders []Holder, f *Finding) *Holder {
	var best *Holder
	for i := range holders {
		switch h := &holders[i]; {
		case !x.IsPresent(h):
		case f == nil && x.Thread(h.TID).Wait == nil, x.causes[h.TID] && x.findings[h.TID] == f:
			return h
		case best == nil:
			best = h
		}
	}
	if best == nil && len(holders) > 0 {
		return &holders[0]
	}
	return best
}

// IsPresent reports whether a holder is one of the report's threads.
func (x *Index) IsPresent(h *Holder) bool { return h != nil && !h.Gone && x.Has(h.TID) }

func (x *Index) link(g Group) Link {
	t := g[0]
	link := Link{Threads: g, Stack: t.Stack}
	if t.Wait != nil {
		link.Verb, link.Resource, link.Inferred = agree(len(g), x.Verb(t)), x.Resource(t.Wait.Resource), t.Wait.Inferred
		link.Relation, link.Holder = x.Relation(t), x.Lead(t)
	}
	return link
}

// follow walks from a group to its holder and on. It returns the place of the
// link that the last one leads back to, or -1.
func (x *Index) follow(g Group) (links []Link, backTo int) {
	places := map[int]int{}
	for {
		if len(g) == 1 {
			places[g[0].TID] = len(links)
		}
		link := x.link(g)
		links = append(links, link)
		if !x.IsPresent(link.Holder) {
			return links, -1
		}
		if place, seen := places[link.Holder.TID]; seen {
			return links, place
		}
		g = Group{x.Thread(link.Holder.TID)}
	}
}

// chain is follow, cut down to the cycle if it runs into one.
func (x *Index) chain(g Group) Chain {
	links, backTo := x.follow(g)
	return Chain{Links: links[max(backTo, 0):], Closed: backTo >= 0}
}

// mostChains bounds the chains of a finding or a report, which may share long tails.
const mostChains = 8

// ChainsOf returns the chains that explain a finding, and those of its threads that they leave out.
func (x *Index) ChainsOf(f *Finding) (chains []Chain, rest []*Thread) {
	switch {
	case len(f.Orders) > 0:
		return []Chain{x.orderChain(f.Orders)}, nil
	case len(f.Threads) == 0:
	case f.Kind == Stuck:
		chains = x.stuckChains(f)
	default:
		chains = []Chain{x.chain(Group{x.Thread(f.Threads[0])})}
	}
	drawn := map[int]bool{}
	for _, chain := range chains {
		for _, link := range chain.Links {
			for _, t := range link.Threads {
				drawn[t.TID] = true
			}
		}
	}
	return chains, filtered(x.ThreadsOf(f.Threads), func(t *Thread) bool { return !drawn[t.TID] })
}

// stuckChains starts only from threads that no other chain would lead to.
func (x *Index) stuckChains(f *Finding) []Chain {
	groups, awaited := x.causeGroups(f), map[int]bool{}
	for _, g := range groups {
		if lead := x.Lead(g[0]); x.IsPresent(lead) {
			awaited[lead.TID] = true
		}
	}
	starts := filtered(groups, func(g Group) bool { return len(g) > 1 || !awaited[g[0].TID] })
	if len(starts) == 0 {
		starts = groups[:1]
	}
	return mapped(starts[:min(len(starts), mostChains)], func(g Group) Chain {
		links, backTo := x.follow(g)
		return Chain{Links: links, Closed: backTo == 0}
	})
}

func (x *Index) orderChain(orders []Order) Chain {
	holding := map[string][]*Order{}
	for i := range orders {
		holding[orders[i].Held] = append(holding[orders[i].Held], &orders[i])
	}
	chain := Chain{}
	for order := &orders[0]; order != nil; {
		holding[order.Held] = holding[order.Held][1:]
		wanted := x.Resource(order.Wants)
		link := Link{
			Threads: Group{x.Thread(order.TID)}, Stack: order.WantsAt, Order: order,
			Verb: wanted.Kind.asking(), Resource: wanted, Relation: wanted.Kind.Relation(),
		}
		order = nil
		if next := holding[wanted.ID]; len(next) > 0 {
			order, link.Holder = next[0], &Holder{TID: next[0].TID}
		} else if wanted.ID == orders[0].Held {
			chain.Closed, link.Holder = true, &Holder{TID: orders[0].TID}
		}
		chain.Links = append(chain.Links, link)
	}
	return chain
}

// LongestChains returns the longest chains that start at Contended locks, longest first.
func (x *Index) LongestChains() []Chain {
	lengths := map[int]int{}
	var length func(*Thread) int
	length = func(t *Thread) int {
		if _, known := lengths[t.TID]; !known {
			lengths[t.TID] = 1
			if lead := x.Lead(t); x.IsPresent(lead) {
				lengths[t.TID] = 1 + length(x.Thread(lead.TID))
			}
		}
		return lengths[t.TID]
	}
	waiting := mapped(x.Contended(), func(r *Resource) []*Thread {
		return filtered(x.Waiters(r), func(t *Thread) bool { return x.findings[t.TID] == nil })
	})
	slices.SortStableFunc(waiting, func(a, b []*Thread) int { return length(b[0]) - length(a[0]) })

	var chains []Chain
	drawn := map[*Resource]bool{}
	for _, queue := range waiting {
		if len(chains) == mostChains || drawn[x.Resource(queue[0].Wait.Resource)] {
			continue
		}
		links, backTo := x.follow(x.BySite(queue)[0])
		if backTo > 0 && x.findings[links[backTo].Threads[0].TID] == nil {
			links, backTo = links[backTo:], 0
		}
		for _, link := range links {
			drawn[link.Resource] = true
		}
		chains = append(chains, Chain{Links: links, Closed: backTo == 0})
	}
	return chains
}
