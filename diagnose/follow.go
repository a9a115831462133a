package diagnose

import (
	"fmt"
	"time"

	"lockspy/internal/list"
	"lockspy/internal/parallel"
	"lockspy/judge"
	"lockspy/model"
	"lockspy/mutexstate"
	"lockspy/snapshot"
)

// maxFollowed bounds the processes that waits can lead to. Any more count as able to proceed.
const maxFollowed = 4096

// follow looks into other processes for as long as a thread that was asked about may
// be blocked by them, and returns the observation of all that it has then read.
func (l *look) follow() *model.Observation {
	// One peer that can proceed is enough, so they are read a few at a time.
	for batch := 1; ; batch = min(4*batch, maxFollowed) {
		o := observe(l.subjects)
		l.observed = o
		if l.host == nil || l.ctx.Err() != nil {
			return &o.Observation
		}
		learned := l.answer(o, batch)
		if learned == nil {
			return &o.Observation
		}
		// To judge all anew at each link would make a long chain cost its length squared.
		for step := 1; step < batch && len(learned) > 0 && l.ctx.Err() == nil; step++ {
			o = observe(learned)
			for i := range o.Processes {
				o.Processes[i].Followed = false
			}
			learned = l.answer(o, 1)
		}
	}
}

// answer reads what an observation leaves open. It returns
// the subjects of which it has learned something, and nil if there was nothing to try.
func (l *look) answer(o *observer, batch int) (learned []*subject) {
	questions := judge.Ask(&o.Observation, l.isUnexplored)
	var unread []int
	for _, candidates := range questions.Unread {
		for _, p := range candidates[:min(batch, len(candidates))] {
			unread = append(unread, p.PID)
		}
	}
	if len(unread) > 0 {
		return l.readFollowed(list.Distinct(unread))
	}
	for _, r := range questions.Partial {
		learned = append(learned, l.decodeWith(mutexstate.Thorough, o.readers[r.ID]...)...)
	}
	for _, p := range questions.Dependent {
		learned = append(learned, l.decodeWith(mutexstate.Confirming, l.byPID[p.PID])...)
	}
	return list.Distinct(learned)
}

func (l *look) isUnexplored(p model.ProcessID) bool { return l.byPID[p.PID] == nil && !l.able[p.PID] }

// decodeWith decodes anew those of the subjects that had less effort spent on them, and returns them.
func (l *look) decodeWith(effort mutexstate.Effort, subjects ...*subject) (decoded []*subject) {
	for _, s := range subjects {
		if s.effort < effort {
			s.effort, l.searched, decoded = effort, true, append(decoded, s)
			s.decode(l.kernel)
		}
	}
	return decoded
}

// readFollowed returns the subjects that it has added. The list may be empty, but is not nil.
func (l *look) readFollowed(pids []int) []*subject {
	effort := mutexstate.Quick
	if l.searched { // the search is remembered, and is then the quicker way
		effort = mutexstate.Thorough
	}
	subjects, errs := make([]*subject, len(pids)), make([]error, len(pids))
	parallel.For(len(pids), 1, func(i int) {
		var p *snapshot.Process
		if l.followed+i >= maxFollowed {
			errs[i] = fmt.Errorf("waits led to more than %d processes", maxFollowed)
		} else if p, errs[i] = l.host.Process(l.patient(), pids[i], nil); errs[i] == nil {
			subjects[i] = l.newSubject(l.newTarget(p), effort)
			l.read(subjects[i], false)
		}
	})
	l.followed += len(pids)
	added := []*subject{}
	for i, s := range subjects {
		if s == nil || s.PID != pids[i] {
			l.cannotRead(pids[i], errs[i])
		} else {
			added = append(added, l.add(s, false))
		}
	}
	l.lastRead = time.Now()
	return added
}
