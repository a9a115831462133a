package watch

import (
	"slices"
	"time"

	"lockspy/model"
	"lockspy/report"
)

// tracker remembers the hangs that still last, and their processes.
type tracker struct {
	history   model.History
	processes map[int]*hungProcess // that cause them, by PID
}

type hungProcess struct {
	process
	described model.Process
	worst     model.Finding
	threads   int // that cause a hang or are blocked by one
	// saved is the last report that it is in, which the command gets.
	saved *savedReport
}

// update takes the next look, unless it blames a process that was known to hang and has now ended.
// That may be the old hang once more, or one of another process that has got the PID.
func (k *tracker) update(x *report.View) (taken bool) {
	var stopped []model.ProcessID
	stale := false
	for pid, p := range k.processes {
		if p.closeIfEnded() {
			k.history = k.history.Without(model.ProcessID{PID: pid})
			delete(k.processes, pid)
			stale = stale || slices.ContainsFunc(x.Hung(), func(t *model.Actor) bool { return t.PID == pid })
		} else if p.isStopped() {
			stopped = append(stopped, model.ProcessID{PID: pid})
		}
	}
	if stale {
		return false
	}
	k.history = k.history.After(x.Index, stopped...)
	k.remember(x)
	hung := k.history.Hung()
	for pid, p := range k.processes {
		if !hung[model.ProcessID{PID: pid}] {
			p.Close()
			delete(k.processes, pid)
		}
	}
	return true
}

// justLasted returns the hangs that have reached an age of least with the last look.
// Findings that share a process are one hang, so that it is not restarted twice.
func (k *tracker) justLasted(x *report.View, findings []model.Finding, least time.Duration) [][]model.Finding {
	return slices.DeleteFunc(byProcess(x, k.history.Lasting(findings, least)), func(hang []model.Finding) bool {
		return !slices.ContainsFunc(hang, func(f model.Finding) bool { return k.history.JustLasted(f, least) })
	})
}

// causing returns the process of each thread that causes a hang.
func (k *tracker) causing(x *report.View, hang []model.Finding) (processes []*hungProcess) {
	for _, f := range hang {
		for _, t := range x.ActorsOf(f.Actors) {
			processes = append(processes, k.processes[t.PID])
		}
	}
	return processes
}

func (k *tracker) remember(x *report.View) {
	seen := map[int]bool{}
	for _, f := range x.Findings {
		for _, t := range x.ActorsOf(f.Actors) {
			if k.processes[t.PID] == nil {
				k.processes[t.PID] = &hungProcess{process: openProcess(t.PID)}
			}
			if p := k.processes[t.PID]; !seen[t.PID] { // a report has its worst finding first
				seen[t.PID] = true
				p.described, p.worst, p.threads = *x.Process(t.Process()), f, 0
			}
		}
	}
	for _, t := range x.AllActors() {
		if x.FindingOf(t) != nil && seen[t.PID] {
			k.processes[t.PID].threads++
		}
	}
}

// byProcess groups findings whose threads share a process, and keeps their order.
func byProcess(x *report.View, findings []model.Finding) (groups [][]model.Finding) {
	joined := map[int]int{} // union-find over PIDs; 0 marks a root
	root := func(id model.ID) int {
		pid := x.Actor(id).PID
		for joined[pid] != 0 {
			pid = joined[pid]
		}
		return pid
	}
	for _, f := range findings {
		first := root(f.Actors[0])
		for _, id := range f.Actors {
			if other := root(id); other != first {
				joined[other] = first
			}
		}
	}
	places := map[int]int{}
	for _, f := range findings {
		pid := root(f.Actors[0])
		if _, placed := places[pid]; !placed {
			places[pid], groups = len(groups), append(groups, nil)
		}
		groups[places[pid]] = append(groups[places[pid]], f)
	}
	return groups
}
