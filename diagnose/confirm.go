package diagnose

import (
	"maps"
	"slices"
	"time"

	"lockspy/internal/list"
	"lockspy/judge"
	"lockspy/model"
	"lockspy/mutexstate"
	"lockspy/runtimes"
	"lockspy/snapshot"
)

const (
	// rounds bounds how often a process that keeps changing is judged anew.
	rounds = 6
	// rechecks bounds the tries at threads that are woken, by signals say, and wait again as before.
	rechecks = 8
)

// claim is a judge.Claim with the subject of each actor that it rests on.
type claim struct {
	judge.Claim
	support map[model.ID]*subject
}

// settle follows waits and confirms hangs, until every hang that the subjects show has been shown
// not to move. It returns the threads that the hangs, and the unconfirmed cycles, are about.
func (l *look) settle() (involved []model.ID) {
	for round := 1; ; round++ {
		o := l.follow()
		l.readSockets(o)
		claims, unconfirmed, beside := l.claimsOf(o)
		var refuted []*claim
		if l.host != nil {
			refuted = l.confirm(claims)
		}
		again := slices.Collect(maps.Keys(supportBySubject(refuted)))
		for _, cycle := range unconfirmed {
			// What could not be read, as while a process starts or ends, often can be a moment later.
			stays := slices.Contains([]model.NoteKind{model.KeepsWaking, model.MayBeWoken, model.AwaitsCancellation}, cycle.Why.Kind)
			if involved = append(involved, cycle.Actors...); l.host != nil && !stays && round < rounds/2 {
				again = append(again, list.Map(cycle.Actors, l.subjectOf(o))...)
			}
		}
		if len(again) == 0 || round == rounds || l.ctx.Err() != nil {
			l.notes = append(l.notes, beside...)
			for _, c := range claims {
				involved = slices.Concat(involved, c.Actors, c.Support)
			}
			if len(refuted) > 0 {
				l.keepOnly(list.Filter(claims, func(c *claim) bool { return !slices.Contains(refuted, c) }))
			}
			return involved
		}
		l.kernel, involved = l.host.Kernel(), nil
		for _, s := range list.Distinct(again) {
			s.effort = mutexstate.Confirming
			s.decode(l.kernel)
		}
		l.lastRead = time.Now()
	}
}

func (l *look) claimsOf(o *model.Observation) ([]*claim, []model.Suspect, []model.Note) {
	claims, unconfirmed, beside := judge.Claims(o)
	subjectOf := l.subjectOf(o)
	return list.Map(claims, func(c judge.Claim) *claim {
		support := make(map[model.ID]*subject, len(c.Support))
		for _, id := range c.Support {
			support[id] = subjectOf(id)
		}
		return &claim{c, support}
	}), unconfirmed, beside
}

// subjectOf returns a look-up of the subject that an actor is in.
func (l *look) subjectOf(o *model.Observation) func(model.ID) *subject {
	if len(l.subjects) == 1 {
		return func(model.ID) *subject { return l.subjects[0] }
	}
	pids := make(map[model.ID]int, len(o.Threads))
	for a := range o.Actors() {
		pids[a.ID()] = a.PID
	}
	return func(id model.ID) *subject { return l.byPID[pids[id]] }
}

// keepOnly marks as unsettled the threads of every hang but the confirmed ones, so that no judging finds those.
func (l *look) keepOnly(confirmed []*claim) {
	still := map[model.ID]bool{}
	for _, c := range confirmed {
		for id := range c.support {
			still[id] = true
		}
	}
	for marked := true; marked; {
		marked = false
		o := &observe(l.subjects).Observation
		o.Sockets = l.sockets
		claims, _, _ := l.claimsOf(o)
		for _, c := range claims {
			for id, s := range c.support {
				if !still[id] {
					s.unsettled[id], marked = true, true
				}
			}
		}
	}
}

// confirm reads the evidence of claims again, and then checks that their threads have not run since
// they were read: then all of it was true at once. It returns the claims for which that fails.
func (l *look) confirm(claims []*claim) (refuted []*claim) {
	var longest time.Duration
	for _, c := range claims {
		longest = max(longest, c.Lasts)
	}
	if wait := time.Until(l.lastRead.Add(longest)); wait > 0 {
		select {
		case <-time.After(wait):
		case <-l.ctx.Done():
			return claims
		}
	}
	for try := 1; len(claims) > 0; try++ {
		l.kernel = l.host.Kernel()
		counts := l.takeCensus(claims)
		changed := l.decodeAgain(claims, counts)
		moved := l.recheck(claims)
		claims = list.Filter(claims, func(c *claim) (again bool) {
			anyOf := func(actors map[model.ID]bool) bool {
				return slices.ContainsFunc(c.Support, func(id model.ID) bool { return actors[id] })
			}
			switch isChanged := anyOf(changed) || !c.agreesWith(counts); {
			case !isChanged && !anyOf(moved):
				return try < c.Samples
			case !isChanged && try < rechecks && !c.Fragile:
				return true
			case !isChanged || c.Fragile:
				for id, s := range c.support {
					if moved[id] || changed[id] {
						s.unsettled[id] = true
					}
				}
			}
			refuted = append(refuted, c)
			return false
		})
	}
	return refuted
}

// census is how many threads a process was known to have, and how many it then had.
type census struct{ known, live int }

// takeCensus counts the threads of the processes where that matters, and adds the new ones.
func (l *look) takeCensus(claims []*claim) map[model.ProcessID]census {
	counts := map[model.ProcessID]census{}
	for _, c := range claims {
		for _, p := range slices.Concat(c.Complete, c.Listed) {
			if _, counted := counts[p]; !counted {
				s := l.byPID[p.PID]
				newcomers, live := l.host.Census(s.Process)
				counts[p] = census{len(s.Threads), live}
				s.update(newcomers, nil)
			}
		}
	}
	return counts
}

func (c *claim) agreesWith(counts map[model.ProcessID]census) bool {
	return !slices.ContainsFunc(c.Complete, func(p model.ProcessID) bool { return counts[p].live != counts[p].known }) &&
		!slices.ContainsFunc(c.Listed, func(p model.ProcessID) bool { return counts[p].live == 0 })
}

// decodeAgain returns the actors whose wait is no longer the same. It adds new tasks to the counts.
func (l *look) decodeAgain(claims []*claim, counts map[model.ProcessID]census) map[model.ID]bool {
	changed, comparison := map[model.ID]bool{}, mutexstate.Comparison{}
	for s, ids := range supportBySubject(claims) {
		l.refresh(s, ids, true)
		pass := s.newPass(l.kernel, mutexstate.Confirming)
		var waits []*mutexstate.Wait
		var tasks map[string]*runtimes.Task
		if len(s.runtimes) > 0 { // else the threads of the claims are enough
			waits = pass.Waits()
			tasks = byID(s.runtimes.Tasks(pass, waits))
		}
		if count, counted := counts[model.ProcessID{PID: s.PID}]; counted && len(tasks) > len(s.tasks) {
			counts[model.ProcessID{PID: s.PID}] = census{count.known, count.live + 1}
		}
		for _, id := range ids {
			var again *mutexstate.Wait
			switch i, isThread := s.ThreadIndex(id.TID); {
			case isThread && waits != nil:
				again = waits[i]
			case isThread:
				again = pass.Wait(s.Threads[i])
			case tasks[id.Task] != nil && tasks[id.Task].Progress == s.task()[id.Task].Progress:
				again = tasks[id.Task].Wait
			}
			if changed[id] = !comparison.Same(s.waitOf(id), again); !changed[id] && s.waitOf(id).Doubt != again.Doubt {
				s.waitOf(id).Doubt = again.Doubt
				s.revision++
			}
		}
	}
	return changed
}

// recheck returns the threads that should have kept still but have run since they were read.
func (l *look) recheck(claims []*claim) (moved map[model.ID]bool) {
	moved = map[model.ID]bool{}
	for s, ids := range supportBySubject(claims) {
		for _, tid := range l.refresh(s, ids, false) {
			moved[model.ID{TID: tid}] = true
			l.lastRead = time.Now()
		}
	}
	return moved
}

// refresh reads anew those of the restless threads, or of the others, that have run, and returns them.
func (l *look) refresh(s *subject, ids []model.ID, restless bool) (moved []int) {
	var fresh, running []*snapshot.Thread
	exited := map[int]bool{}
	threads := list.Filter(list.Map(ids, func(id model.ID) *snapshot.Thread { return s.Thread(id.TID) }), func(t *snapshot.Thread) bool {
		return t != nil && s.waits[t.TID].Restless == restless
	})
	rechecked := l.host.Recheck(s.Process, threads...)
	for i, t := range threads {
		switch now := rechecked[i]; {
		case now == t:
			continue
		case now == nil:
			exited[t.TID] = true
		case now.State == snapshot.Running:
			running = append(running, now)
		default:
			fresh = append(fresh, now)
		}
		moved = append(moved, t.TID)
	}
	if len(running) > 0 {
		fresh = slices.Concat(fresh, running, l.host.Complete(l.patient(), s.Process, running))
	}
	s.update(fresh, exited)
	return moved
}

func supportBySubject(claims []*claim) map[*subject][]model.ID {
	ids := map[*subject][]model.ID{}
	for _, c := range claims {
		for _, id := range c.Support {
			ids[c.support[id]] = append(ids[c.support[id]], id)
		}
	}
	for s := range ids {
		ids[s] = list.Distinct(ids[s])
	}
	return ids
}
