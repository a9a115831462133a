package fleet

import (
	"slices"

	"lockspy/judge"
	"lockspy/model"
)

// abridged keeps the hung processes of a survey whole, and an outline of those that could be part of another host's hang.
func abridged(r *model.Report) (*model.Report, error) {
	hung := r.OnlyHung()
	isWhole, isExposed, exposed := map[model.ProcessID]bool{}, map[model.ProcessID]bool{}, map[model.ID]bool{}
	for _, p := range hung.Processes {
		isWhole[p.ID()] = true
	}
	actors, _ := judge.Exposed(&r.Observation)
	for _, a := range actors {
		exposed[a.ID()], isExposed[a.Process()] = true, true
	}
	x := model.NewIndex(r)
	// Of the other actors one of each class is enough to show whether a process can proceed.
	type actorClass struct {
		process               model.ProcessID
		state                 model.State
		call                  string
		kind                  model.Kind
		timed, idle, internal bool
	}
	seen := map[actorClass]bool{}
	outline := r.Only(func(p model.ProcessID) bool { return isExposed[p] && !isWhole[p] }).Outline(func(a *model.Actor) bool {
		s := actorClass{process: a.Process(), state: a.State, call: a.Call, internal: a.Internal}
		if a.Wait != nil {
			s.kind, s.timed, s.idle = x.Resource(a.Wait.Resource).Kind, !a.Wait.IsEndless(), a.Wait.Idle
		}
		isFirst := !seen[s]
		seen[s] = true
		return isFirst || exposed[a.ID()] || slices.ContainsFunc(x.Holdings(a), func(held *model.Resource) bool { return held.Kind.IsLock() })
	})
	outline.Sockets = fewSockets(outline)
	outline.Notes = nil
	merged, err := model.Merge(hung, outline)
	if err == nil {
		merged.Survey = r.Survey
	}
	return merged, err
}

// fewSockets keeps the sockets that are waited for, and some more of each process, first those on which it
// owes an answer. If another is the far end of a hang, it will be asked for.
func fewSockets(r *model.Report) (kept []model.SocketEnd) {
	const mostOthers = 16
	awaited := map[model.Ends]bool{}
	for _, resource := range r.Resources {
		awaited[resource.Key.Ends] = true
	}
	rank := func(s model.SocketEnd) int {
		return slices.Index([]bool{awaited[s.Ends], s.IsQueued(), s.OwesAnswer(), true}, true)
	}
	others := map[int]int{}
	for _, s := range slices.SortedStableFunc(slices.Values(r.Sockets), func(a, b model.SocketEnd) int { return rank(a) - rank(b) }) {
		if !awaited[s.Ends] {
			others[s.PIDs[0]]++
		}
		if others[s.PIDs[0]] <= mostOthers {
			kept = append(kept, s)
		}
	}
	return kept
}
