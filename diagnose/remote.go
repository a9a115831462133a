package diagnose

import (
	"slices"

	"lockspy/internal/list"
	"lockspy/judge"
	"lockspy/model"
)

// readSockets adds to an observation the connections through which a hang may leave a network
// namespace. They must be read after the threads, and before those are confirmed not to have run.
func (l *look) readSockets(o *model.Observation) {
	l.sockets = nil
	if l.host == nil || !l.options.Remote && !slices.ContainsFunc(o.Resources, func(r model.Resource) bool { return r.IsRemote() }) {
		return
	}
	o.StalledAfter = model.AgeOf(l.options.StalledAfter)
	exposed, reachesOut := judge.Exposed(o)
	if !reachesOut && !l.options.Remote {
		return
	}
	pids := list.Map(exposed, func(a *model.Actor) int { return a.PID })
	if l.options.Remote && l.survey == nil {
		pids = list.Map(l.subjects, func(s *subject) int { return s.PID })
	}
	pids = list.Distinct(pids)
	for _, pid := range pids {
		l.byPID[pid].telling = l.byPID[pid].telling || l.options.Remote
	}
	var refused []int
	l.sockets, refused = l.kernel.RemoteSockets(pids)
	if o.Sockets = l.sockets; len(refused) > 0 && l.options.Remote {
		l.notes = list.Distinct(append(l.notes, model.Note{Kind: model.NoSockets, Number: refused[0]}))
	}
}

// socketsOf returns the sockets that some subjects have.
func (l *look) socketsOf(subjects []*subject) []model.SocketEnd {
	has := make(map[int]bool, len(subjects))
	for _, s := range subjects {
		has[s.PID] = true
	}
	return list.Filter(l.sockets, func(s model.SocketEnd) bool {
		return slices.ContainsFunc(s.PIDs, func(pid int) bool { return has[pid] })
	})
}
