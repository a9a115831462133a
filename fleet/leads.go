package fleet

import (
	"slices"

	"lockspy/internal/list"
	"lockspy/judge"
	"lockspy/model"
)

// leads are what a report leaves for another round.
type leads struct {
	// processes are those that a host must read again if it is asked, and hosts those that must be.
	processes []model.ProcessID
	hosts     map[string]bool
	// open are the connections whose far ends are missing.
	open []judge.OpenEnd
	// crosses is set if a hang runs through a connection whose ends were joined, and so needs confirming.
	crosses bool
}

func (l *look) leadsOf(r *model.Report) leads {
	x := model.NewIndex(r)
	remoteWaits := func(a *model.Actor) []*model.Resource {
		return list.Filter(awaitedBy(x, a), (*model.Resource).IsRemote)
	}
	hung, next := x.HungOrInCycle(), leads{hosts: map[string]bool{}}
	var starts []*model.Actor
	for _, cause := range list.Partition(hung, x.FindingOf) {
		waits := slices.Concat(list.Map(cause, remoteWaits)...)
		if next.crosses = next.crosses || slices.ContainsFunc(waits, func(r *model.Resource) bool { return len(r.Holders) > 0 }); len(waits) > 0 {
			starts = append(starts, cause...)
		}
	}
	// A cycle of which a part is on no listed host is no finding, but the report should name the missing peer.
	holdsOthersUp := func(a *model.Actor) bool {
		return a.Wait.Mode == model.Writing || slices.ContainsFunc(x.Holdings(a), func(r *model.Resource) bool { return r.Kind.IsLock() })
	}
	starts = append(starts, list.Filter(x.AllActors(), func(a *model.Actor) bool { return !l.isSurvey || len(remoteWaits(a)) > 0 && holdsOthersUp(a) })...)

	followed, kept := reachedFrom(x, starts), reachedFrom(x, hung)
	for _, p := range r.Processes {
		if next.hosts[p.Host] = next.hosts[p.Host] || followed[p.ID()]; followed[p.ID()] || kept[p.ID()] {
			next.processes = append(next.processes, p.ID())
		}
	}
	if len(starts) > 0 {
		next.open = list.Filter(judge.OpenEnds(&r.Observation), func(e judge.OpenEnd) bool { return followed[e.Process] })
	}
	return next
}

func awaitedBy(x *model.Index, a *model.Actor) []*model.Resource {
	if a.Wait == nil {
		return nil
	}
	return list.Map(a.Wait.Resources(), x.Resource)
}

// reachedFrom returns the processes of some actors, and of all that they wait for.
func reachedFrom(x *model.Index, actors []*model.Actor) map[model.ProcessID]bool {
	reached, seen := map[model.ProcessID]bool{}, map[*model.Actor]bool{}
	for queue := slices.Clone(actors); len(queue) > 0; queue = queue[1:] {
		a := queue[0]
		if seen[a] {
			continue
		}
		seen[a], reached[a.Process()] = true, true
		for _, r := range awaitedBy(x, a) {
			for _, h := range r.Holders {
				if x.IsPresent(&h) {
					queue = append(queue, x.Actor(h.ID()))
				}
			}
		}
	}
	return reached
}
