package fleet

import (
	"slices"

	"lockspy/internal/list"
	"lockspy/judge"
	"lockspy/model"
)

// join merges the last answers of some hosts. It drops their own verdicts, and any Motion, which only the asker may set.
func (l *look) join(hosts []*host) *model.Observation {
	reports, survey := []*model.Report{{Verdict: model.Clear}}, model.Survey{}
	var notes []model.Note
	machines := map[model.Machine]*host{}
	for _, h := range hosts {
		if h.failure != nil {
			notes = append(notes, model.Note{Kind: model.HostUnanswered, Host: h.name, Cause: h.failure.Error()})
		}
		if h.report == nil {
			continue
		}
		r := h.report
		if r.TimedOut {
			notes = append(notes, model.Note{Kind: model.HostTimedOut, Host: h.name})
		}
		if survey.Hosts++; machines[h.machine] == nil || h.machine.ID == "" {
			machines[h.machine] = h
			survey.Read, survey.Unreadable = survey.Read+h.survey.Read, survey.Unreadable+h.survey.Unreadable
		} else if r = withoutDuplicates(machines[h.machine].report, r); len(r.Processes) < len(h.report.Processes) {
			notes = append(notes, model.Note{Kind: model.HostIsAlias, Host: h.name, Subject: machines[h.machine].name})
		}
		reports = append(reports, &model.Report{Verdict: model.Clear, Observation: r.Observation})
	}
	merged, _ := model.Merge(reports...) // it fails only for a thread that is there twice, and each is on its own host
	o := &merged.Observation
	o.Taken, o.StalledAfter, o.Notes = l.began, model.AgeOf(l.StalledAfter), append(notes, o.Notes...)
	if l.isSurvey {
		o.Survey = &survey
	}
	for i := range o.Resources {
		o.Resources[i].Motion = ""
	}
	return o
}

// withoutDuplicates leaves out the processes that another name for the same machine has given. Clones
// of a running virtual machine look like one machine too, but differ in their connections.
func withoutDuplicates(first, r *model.Report) *model.Report {
	connections := func(r *model.Report) map[int][]model.Ends {
		byPID := map[int][]model.Ends{}
		for _, p := range r.Processes {
			byPID[p.PID] = nil
		}
		for _, s := range r.Sockets {
			for _, pid := range s.PIDs {
				byPID[pid] = append(byPID[pid], s.Ends)
			}
		}
		return byPID
	}
	theirs, ours := connections(first), connections(r)
	isOwn := map[int]bool{}
	for pid, own := range ours {
		other, has := theirs[pid]
		both := len(list.Distinct(own)) + len(list.Distinct(other))
		isOwn[pid] = !has || len(own) > 0 && len(other) > 0 && len(list.Distinct(slices.Concat(own, other))) == both
	}
	return r.Only(func(p model.ProcessID) bool { return isOwn[p.PID] })
}

// finish cuts a survey down to its hangs and their roots, and names the peers that no host had.
func (l *look) finish(r *model.Report, open []judge.OpenEnd) *model.Report {
	const mostPeers = 3
	if l.isSurvey {
		x := model.NewIndex(r)
		hung := x.HungOrInCycle()
		shown := reachedFrom(x, hung)
		if r = r.Only(func(p model.ProcessID) bool { return shown[p] }); len(hung) == 0 {
			r.Verdict = model.Clear
		}
	}
	peers := list.Partition(open, func(e judge.OpenEnd) string { return e.Remote.String() })
	for _, same := range peers[:min(len(peers), mostPeers)] {
		e := same[0]
		r.Notes = append(r.Notes, model.Note{Kind: model.UnlistedPeer, Host: e.Process.Host, PID: e.Process.PID, Subject: e.Remote.String()})
	}
	return r
}
