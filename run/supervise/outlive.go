package supervise

import (
	"slices"

	"golang.org/x/sys/unix"

	"lockspy/internal/list"
	"lockspy/model"
	"lockspy/ptrace/peers"
)

// outlived is the hangs whose processes were ended while the command ran on.
type outlived struct {
	hangs []*model.Report
	// ended has the hung threads of those processes.
	ended     []model.ID
	processes int
}

func (o *outlived) addTo(seen *model.Report) *model.Report {
	if o.processes == 0 {
		return seen
	}
	seen = seen.WithEarlier(o.hangs)
	seen.Notes = slices.Insert(seen.Notes, 0, model.Note{Kind: model.HungProcessesEnded, Number: o.processes})
	return seen
}

// WorthEnding returns those of some findings for which a process is ended once they have lasted.
func (r *Run) WorthEnding(findings []model.Finding) []model.Finding {
	return list.Filter(findings, func(f model.Finding) bool { return f.IsCertain() || r.options.EndLikely })
}

// endHung ends the processes of the lasting hangs in the last look, and reports whether
// the command can go on. It cannot if it hangs itself, or if a process has survived its SIGKILL.
func (r *Run) endHung() bool {
	x, parents := model.NewIndex(r.Seen), r.process.parents()
	hangs := r.WorthEnding(r.history.Lasting(r.Seen.Findings, r.options.Grace))
	var victims []*model.Actor
	involved := map[model.ProcessID]bool{}
	for _, f := range hangs {
		own := innermost(x.ActorsOf(f.Actors), parents)
		if len(own) == 0 { // the cause is outside the command
			own = innermost(x.ActorsOf(f.Blocked), parents)
		}
		if len(own) == 0 {
			return false
		}
		victims = append(victims, own...)
		for _, a := range slices.Concat(own, x.ActorsOf(f.Actors)) {
			involved[a.Process()] = true
		}
	}
	if slices.ContainsFunc(victims, func(a *model.Actor) bool { return a.PID == r.process.Pid || slices.Contains(r.outlived.ended, a.ID()) }) {
		return false
	}

	// A helper that was left behind would keep the suite waiting for the end of the test's output.
	pids := list.Distinct(list.Map(victims, func(a *model.Actor) int { return a.PID }))
	var descendants []int
	for pid := range parents {
		if slices.ContainsFunc(pids, func(victim int) bool { return parents.isAncestor(victim, pid) }) {
			descendants = append(descendants, pid)
		}
	}
	for _, pid := range slices.Concat(pids, descendants) {
		_ = unix.Kill(pid, unix.SIGKILL)
		r.history = r.history.Without(model.ProcessID{PID: pid})
	}
	r.outlived.hangs = append(r.outlived.hangs, r.Seen.Only(func(p model.ProcessID) bool { return involved[p] }))
	r.outlived.ended = list.Map(victims, (*model.Actor).ID)
	r.outlived.processes += len(pids)
	r.Seen = nil
	return true
}

// innermost returns the actors that belong to the command and are no ancestors of the others. So a test is ended before its runner.
func innermost(actors []*model.Actor, parents lineage) []*model.Actor {
	return list.Filter(actors, func(a *model.Actor) bool {
		_, belongs := parents[a.PID]
		return belongs && !slices.ContainsFunc(actors, func(other *model.Actor) bool { return parents.isAncestor(a.PID, other.PID) })
	})
}

// lineage has the parent of each of the command's processes, and 0 for a root.
type lineage map[int]int

func (p *process) parents() lineage {
	parents, kernel := lineage{}, peers.New()
	var add func(pid, parent int)
	add = func(pid, parent int) {
		if _, known := parents[pid]; !known {
			parents[pid] = parent
			for _, child := range kernel.Children(pid) {
				add(child.PID, pid)
			}
		}
	}
	for _, root := range p.roots() {
		add(root, 0)
	}
	return parents
}

func (l lineage) isAncestor(ancestor, pid int) bool {
	return l[pid] != 0 && (l[pid] == ancestor || l.isAncestor(ancestor, l[pid]))
}
