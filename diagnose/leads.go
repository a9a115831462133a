package diagnose

import (
	"cmp"
	"slices"
	"time"

	"lockspy/internal/list"
	"lockspy/model"
	"lockspy/mutexstate"
)

// A hang that is no deadlock still has a root: the thread, process or peer at which a chain of
// waits ends. These bound the search for roots, which go on through processes that can proceed.
const (
	mostLeadSteps     = 8
	mostLeadProcesses = 32
	mostPerNeed       = 8
)

// followLeads reads what the telling waits lead to, and marks those processes as part of the report.
func (l *look) followLeads() {
	if l.host == nil || l.survey != nil && l.options.StalledAfter == 0 {
		return
	}
	var leads []lead
	for _, s := range l.subjects {
		if s.asked {
			telling := l.tellingWaits(s)
			leads, s.telling = slices.Concat(leads, telling, l.blockedChildren(s)), s.telling || len(telling) > 0
		}
	}
	seen, room := map[*mutexstate.Resource]bool{}, mostLeadProcesses
	for step := 0; step < mostLeadSteps && len(leads) > 0 && l.ctx.Err() == nil; step++ {
		var holders []model.Holder
		for _, at := range leads {
			if wait := at.wait(); wait != nil && wait.Partial {
				l.decodeWith(mutexstate.Thorough, at.subject)
			}
			if wait := at.wait(); wait != nil && !seen[wait.Resource] {
				seen[wait.Resource], holders = true, append(holders, namedHolders(wait)...)
			}
		}
		unread := list.Distinct(list.Map(list.Filter(holders, func(h model.Holder) bool { return l.isUnexplored(h.Process()) }), func(h model.Holder) int { return h.PID }))
		unread = unread[:min(len(unread), room)]
		if room -= len(unread); len(unread) > 0 {
			l.readFollowed(unread)
		}
		leads = nil
		for _, holder := range holders {
			if s := l.byPID[holder.PID]; s != nil {
				leads, s.telling = append(leads, leadsOf(s, holder)...), true
			}
		}
	}
}

// blockedChildren reads a few descendants of a main thread that is in an event loop, and returns their lasting waits for locks and for
// room to write. What such a loop waits for cannot be told, and Node's execSync is one that waits only for a child.
func (l *look) blockedChildren(parent *subject) (leads []lead) {
	const mostDescendants, lasting = 8, time.Second
	main := parent.Thread(parent.PID)
	if l.survey != nil || main == nil || main.Call == nil || parent.waits[main.TID] != nil || !model.IsPolling(main.Call.Name) {
		return nil
	}
	family := []int{parent.PID}
	for i := 0; i < len(family) && len(family) <= mostDescendants; i++ {
		family = append(family, l.kernel.ChildrenOf(family[i], family[i])...)
	}
	if len(family) > mostDescendants { // a pool of workers
		return nil
	}
	for _, child := range l.readFollowed(list.Filter(family, func(pid int) bool { return l.isUnexplored(model.ProcessID{PID: pid}) })) {
		for _, t := range child.Threads {
			if wait := child.waits[t.TID]; wait.IsEndless() && !wait.Idle && (wait.Kind.IsLock() || wait.Mode == model.Writing) && t.Asleep >= lasting {
				leads, child.telling = append(leads, lead{child, model.ID{TID: t.TID}}), true
			}
		}
	}
	if len(leads) > 0 {
		l.notes = append(l.notes, model.Note{Kind: model.BlockedDescendant, PID: parent.PID, Number: leads[0].PID})
	}
	return leads
}

// lead is an actor whose wait is to be followed.
type lead struct {
	*subject
	id model.ID
}

func (at lead) wait() *mutexstate.Wait { return at.waitOf(at.id) }

func (l *look) tellingWaits(s *subject) (leads []lead) {
	for _, t := range s.Threads {
		if at := (lead{s, model.ID{TID: t.TID}}); l.isTelling(at, s.waits[t.TID], t.Asleep) {
			leads = append(leads, at)
		}
	}
	for _, task := range s.tasks {
		if at := (lead{s, model.ID{Task: task.ID}}); l.isTelling(at, task.Wait, task.Asleep) {
			leads = append(leads, at)
		}
	}
	return leads
}

// isTelling reports whether a wait is unlike idling: to read standard input or a client's socket is not.
func (l *look) isTelling(at lead, wait *mutexstate.Wait, age time.Duration) bool {
	limit := l.options.StalledAfter
	switch {
	case wait == nil || wait.Woken || wait.Idle && !wait.Kind.IsLock():
		return false
	case l.survey != nil && wait.Kind.IsLock(): // History has to see it early, to measure it against the limit
		return wait.Timed || wait.Restless || age == 0 || age >= min(limit, youngestWatched)
	case l.survey != nil && age < limit:
		return false
	case wait.Kind.IsLock() || wait.Kind == model.Child || wait.Kind.IsStream() && wait.Mode == model.Writing:
		return true
	case wait.Kind == model.Semaphore && len(wait.Needs) == 1 && !wait.Needs[0].Anyone: // it is used as a lock
		return true
	case wait.Kind == model.Socket:
		return (!wait.Timed || wait.Alarm) && (at.id.TID == at.PID || limit > 0 && age >= limit)
	default:
		return wait.Kind == model.Pipe && (limit > 0 && age >= limit || slices.ContainsFunc(namedHolders(wait), func(h model.Holder) bool {
			task, _ := l.kernel.Task(h.PID)
			return task.ParentPID == at.PID
		}))
	}
}

func namedHolders(wait *mutexstate.Wait) (holders []model.Holder) {
	needs := wait.Needs
	for _, other := range wait.Or {
		needs = slices.Concat(needs, other.Needs)
	}
	for _, need := range needs[:min(len(needs), mostPerNeed)] {
		holders = append(holders, list.Filter(need.Holders[:min(len(need.Holders), mostPerNeed)], func(h model.Holder) bool { return !h.Gone && !h.Vague })...)
	}
	return holders
}

// holderTIDs returns the threads that the waits of some subjects name. A process goes by its leader.
func holderTIDs(subjects ...*subject) map[int]bool {
	tids, seen := map[int]bool{}, map[*mutexstate.Wait]bool{}
	for _, s := range subjects {
		for _, wait := range s.waits {
			if !seen[wait] {
				for _, holder := range namedHolders(wait) {
					tids[cmp.Or(holder.TID, holder.PID)] = true
				}
			}
			seen[wait] = true
		}
	}
	return tids
}

// leadsOf returns the threads that stand for a holder: itself, or of a process the leader and those that wait for more than a wake-up.
func leadsOf(s *subject, holder model.Holder) (leads []lead) {
	if !holder.IsProcess() {
		return []lead{{s, holder.ID()}}
	}
	for _, t := range s.Threads {
		if wait := s.waits[t.TID]; wait != nil && len(leads) < mostPerNeed && (t.TID == s.PID || wait.Kind.IsLock() || wait.Kind == model.Child || wait.Mode == model.Writing) {
			leads = append(leads, lead{s, model.ID{TID: t.TID}})
		}
	}
	return leads
}
