package model

import (
	"slices"

	"lockspy/internal/list"
)

// Index is a report with look-ups. A look-up of something absent gives a stand-in, never nil.
type Index struct {
	*Report

	all       []*Actor
	actors    map[ID]*Actor
	resources map[string]*Resource
	processes map[ProcessID]*Process
	waiters   map[string][]*Actor
	holdings  map[ID][]*Resource
	queued    map[ID][]*Actor
	findings  map[ID]*Finding // of the actors that cause it or are blocked by it
	causes    map[ID]bool
}

// NewIndex indexes a report, which it does not change.
func NewIndex(r *Report) *Index {
	all := slices.AppendSeq(make([]*Actor, 0, len(r.Threads)+len(r.Tasks)), r.Actors())
	x := &Index{
		Report: r, all: all, actors: make(map[ID]*Actor, len(all)), resources: make(map[string]*Resource, len(r.Resources)),
		processes: map[ProcessID]*Process{}, waiters: map[string][]*Actor{}, holdings: map[ID][]*Resource{},
		queued: map[ID][]*Actor{}, findings: map[ID]*Finding{}, causes: map[ID]bool{},
	}
	for i := range r.Processes {
		x.processes[r.Processes[i].ID()] = &r.Processes[i]
	}
	for _, a := range all {
		if x.actors[a.ID()] = a; a.Wait != nil {
			x.waiters[a.Wait.Resource] = append(x.waiters[a.Wait.Resource], a)
		}
		if a.IsQueued() {
			x.queued[a.Ahead()] = append(x.queued[a.Ahead()], a)
		}
	}
	for i := range r.Resources {
		res := &r.Resources[i]
		x.resources[res.ID] = res
		for _, holder := range res.Holders {
			if !holder.Gone {
				x.holdings[holder.ID()] = append(x.holdings[holder.ID()], res)
			}
		}
	}
	for i := range slices.Backward(r.Findings) {
		x.addFinding(&r.Findings[i])
	}
	return x
}

func (x *Index) addFinding(f *Finding) {
	for _, id := range f.Blocked {
		if !x.causes[id] {
			x.findings[id] = f
		}
	}
	for _, id := range f.Actors {
		x.findings[id], x.causes[id] = f, true
	}
}

// Has reports whether the report has an actor.
func (x *Index) Has(id ID) bool { return x.actors[id] != nil }

// IsPresent reports whether a holder is one of the report's actors.
func (x *Index) IsPresent(h *Holder) bool { return h != nil && !h.Gone && x.Has(h.ID()) }

// Actor finds an actor.
func (x *Index) Actor(id ID) *Actor {
	if a := x.actors[id]; a != nil {
		return a
	}
	return &Actor{Host: id.Host, TID: id.TID, Task: id.Task, Name: "thread", Stack: -1}
}

// ActorsOf finds several.
func (x *Index) ActorsOf(ids []ID) []*Actor { return list.Map(ids, x.Actor) }

// AllActors returns the threads and then the tasks. The caller must not change the list.
func (x *Index) AllActors() []*Actor { return x.all }

// Resource finds a resource by its ID.
func (x *Index) Resource(id string) *Resource {
	if r := x.resources[id]; r != nil {
		return r
	}
	return &Resource{ID: id, Name: "an unknown resource"}
}

// Process finds a process.
func (x *Index) Process(id ProcessID) *Process {
	if p := x.processes[id]; p != nil {
		return p
	}
	return &Process{Host: id.Host, PID: id.PID, Name: "process"}
}

// ProcessesOf returns the processes that some actors are in.
func (x *Index) ProcessesOf(actors []*Actor) []*Process {
	return list.Map(list.Distinct(list.Map(actors, (*Actor).Process)), x.Process)
}

// Stack returns a stack by its place in Stacks.
func (x *Index) Stack(i int) Stack {
	if i < 0 || i >= len(x.Stacks) {
		return nil
	}
	return x.Stacks[i]
}

// Waiters returns the actors that wait for a resource.
func (x *Index) Waiters(r *Resource) []*Actor { return x.waiters[r.ID] }

// Holdings returns the resources of which an actor is a holder.
func (x *Index) Holdings(a *Actor) []*Resource { return x.holdings[a.ID()] }

// QueuedBehind returns the readers that a waiting writer holds back.
func (x *Index) QueuedBehind(writer *Actor) []*Actor { return x.queued[writer.ID()] }

// FindingOf returns the finding that an actor causes or is blocked by, or nil.
func (x *Index) FindingOf(a *Actor) *Finding { return x.findings[a.ID()] }

// IsCause reports whether an actor causes a finding.
func (x *Index) IsCause(id ID) bool { return x.causes[id] }

// Hung returns the actors that cause a finding or are blocked by one.
func (x *Index) Hung() []*Actor {
	return list.Filter(x.all, func(a *Actor) bool { return x.FindingOf(a) != nil })
}

// HungOrInCycle returns those, and the actors of the cycles that are only suspects.
func (x *Index) HungOrInCycle() []*Actor {
	actors := x.Hung()
	for _, s := range x.Suspects {
		if s.IsCycle() {
			actors = append(actors, x.ActorsOf(s.Actors)...)
		}
	}
	return actors
}

// WaitsForLock reports whether an actor's wait is contention, not an idle wait.
func (x *Index) WaitsForLock(a *Actor) bool {
	return a.Wait != nil && x.Resource(a.Wait.Resource).Kind.IsLock()
}

// Blockers returns those whom an actor waits for: the holders of its resource, or the writer queued before it.
func (x *Index) Blockers(a *Actor) []Holder {
	switch {
	case a.Wait == nil:
		return nil
	case a.IsQueued():
		return []Holder{HolderOf(a.Ahead())}
	default:
		return x.Resource(a.Wait.Resource).Holders
	}
}

// Lead returns the one of an actor's Blockers that is most worth following, or nil.
func (x *Index) Lead(a *Actor) *Holder { return x.LeadOf(x.Blockers(a), x.FindingOf(a)) }

// LeadOf picks one of several holders: a cause of the finding or, without a finding,
// one that is free to move; else one that is in the report.
func (x *Index) LeadOf(holders []Holder, f *Finding) *Holder {
	var best *Holder
	for i := range holders {
		switch h := &holders[i]; {
		case !x.IsPresent(h):
		case f == nil && x.Actor(h.ID()).Wait == nil, x.causes[h.ID()] && x.findings[h.ID()] == f:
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

// Follow goes from an actor to its Lead and on, to one that has none in the report. If the
// path runs into itself, backTo is the place in it that its last actor leads to. Else it is -1.
func (x *Index) Follow(a *Actor) (path []*Actor, backTo int) {
	for places := map[ID]int{}; ; a = x.Actor(x.Lead(a).ID()) {
		if place, seen := places[a.ID()]; seen {
			return path, place
		}
		if places[a.ID()], path = len(path), append(path, a); !x.IsPresent(x.Lead(a)) {
			return path, -1
		}
	}
}
