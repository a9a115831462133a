package model

import (
	"slices"

	"lockspy/internal/list"
)

// Only returns the part of a report that is about some of its processes, and nothing of the others,
// which may be another user's. A finding stays if its whole cause does.
func (r *Report) Only(keep func(ProcessID) bool) *Report {
	part := *r
	part.Processes = list.Filter(r.Processes, func(p Process) bool { return keep(p.ID()) })
	part.Threads = list.Filter(r.Threads, func(a Actor) bool { return keep(a.Process()) })
	part.Tasks = list.Filter(r.Tasks, func(a Actor) bool { return keep(a.Process()) })
	part.Notes = list.Filter(r.Notes, func(n Note) bool { return n.PID == 0 || keep(ProcessID{n.Host, n.PID}) })
	part.Sockets = list.Filter(r.Sockets, func(s SocketEnd) bool { return slices.ContainsFunc(s.Processes(), keep) })

	kept := map[ID]bool{}
	for a := range part.Actors() {
		kept[a.ID()] = true
	}
	isWhole := func(ids []ID) bool { return !slices.ContainsFunc(ids, func(id ID) bool { return !kept[id] }) }
	part.Suspects = list.Filter(r.Suspects, func(s Suspect) bool { return isWhole(s.Actors) })
	part.Findings = list.Edit(list.Filter(r.Findings, func(f Finding) bool { return isWhole(f.Actors) }), func(f *Finding) {
		f.Blocked = list.Filter(f.Blocked, func(id ID) bool { return kept[id] })
		if f.Restart != nil && !keep(f.Restart.Process()) {
			f.Restart = nil
		}
	})
	if part.Verdict.isFinding() {
		part.Verdict = Clear
	}
	part.SortFindings()
	return part.withoutUnused()
}

// OnlyHung returns the part of a report that is about the processes in its findings and its suspect cycles.
func (r *Report) OnlyHung() *Report {
	hung := map[ProcessID]bool{}
	for _, a := range NewIndex(r).HungOrInCycle() {
		hung[a.Process()] = true
	}
	part := r.Only(func(p ProcessID) bool { return hung[p] })
	if len(hung) == 0 {
		part.Verdict = Clear
	}
	return part
}

// Outline returns a report without its findings, its stacks and some of its actors. It can still be judged.
func (r *Report) Outline(keep func(*Actor) bool) *Report {
	kept := func(actors []Actor) []Actor {
		return list.Edit(list.Filter(actors, func(a Actor) bool { return keep(&a) }), func(a *Actor) { a.Samples = nil })
	}
	part := Report{Verdict: Clear, Observation: r.Observation}
	part.Threads, part.Tasks, part.Stacks = kept(r.Threads), kept(r.Tasks), []Stack{{}}
	return part.rewritten(references{stack: func(int) int { return 0 }}).withoutUnused()
}

// withoutUnused drops the resources and the stacks that nothing refers to.
func (r Report) withoutUnused() *Report {
	resources, used := r.Resources, map[string]bool{}
	r.Resources = nil
	r.rewritten(references{resource: func(id string) string { used[id] = true; return id }})
	r.Resources = list.Filter(resources, func(res Resource) bool { return used[res.ID] })

	var stacks []Stack
	places := map[int]int{}
	part := r.rewritten(references{stack: func(i int) int {
		if _, copied := places[i]; !copied {
			places[i], stacks = len(stacks), append(stacks, r.Stacks[i])
		}
		return places[i]
	}})
	part.Stacks = stacks
	return part
}
