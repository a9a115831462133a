package analysis

import (
	"slices"

	"lockspy/judge"
	"lockspy/model"
	"lockspy/run/predict"
)

// A semaphore records no holder and any thread may post it, so a look alone sees no cycle in
// semaphores that are used as locks, as Python's are. The recording knows who took them.

// WorthACloserLook returns the live processes in which semaphores could form such a cycle, or spinlocks one whose threads all run.
func (f *Analysis) WorthACloserLook() (pids []int) {
	for _, p := range f.Processes() {
		if p.NestsQuietly && len(p.Threads()) > 1 {
			pids = append(pids, p.PID)
		}
	}
	return pids
}

// AddSemaphoreHolders names the holders of semaphores in a look, and judges it again if it did. The
// holders are read after the waits, so a cycle counts only if its threads are still as they were seen.
func (h *Holders) AddSemaphoreHolders(r *model.Report, isStill func(*model.Actor) bool) *model.Report {
	x, named := model.NewIndex(r), false
	for i := range r.Resources {
		semaphore := &r.Resources[i]
		if semaphore.Kind != model.Semaphore || len(semaphore.Holders) > 0 {
			continue
		}
		for tid := range h.takings(semaphore.PID, uint64(semaphore.Address)) {
			// A thread that takes it and then waits on it uses it as a signal.
			if id := (model.ID{TID: tid}); x.Has(id) && !slices.Contains(x.Waiters(semaphore), x.Actor(id)) {
				awaitRecorded(semaphore, x.Actor(id), nil)
				named = true
			}
		}
	}
	if !named {
		return r
	}
	for a := range r.Actors() {
		a.Unsettled = a.Unsettled || a.Wait != nil && x.FindingOf(a) == nil && !isStill(a)
	}
	return judge.Again(r)
}

// awaitRecorded makes a resource need the thread that the recording saw take it, or that owes it something.
func awaitRecorded(r *model.Resource, holder *model.Actor, takenAt *int) {
	r.Doubt, r.Partial = model.Note{Kind: model.HolderByRecording}, false
	r.Needs = []model.Need{{Holders: []model.Holder{
		{PID: holder.PID, TID: holder.TID, Evidence: model.Inferred, Source: "the recording", TakenAt: takenAt},
	}}}
}

// isHappening reports whether the very threads of a predicted deadlock wait for the very things, and for nobody else.
func isHappening(d *predict.Deadlock, x *model.Index) bool {
	for i, party := range d.Parties {
		t, next := threadOf(party, x), d.Parties[(i+1)%len(d.Parties)].Thread.TID
		if !waitsAsPredicted(party, x) || t.Wait.Timed || party.Lock != nil && party.Lock.Disowned {
			return false
		}
		if blockers := x.Blockers(t); len(blockers) > 0 && !slices.ContainsFunc(blockers, func(h model.Holder) bool { return h.TID == next }) {
			return false
		}
	}
	return true
}

// isReported reports whether a look has found those threads hung in those waits.
func isReported(d *predict.Deadlock, x *model.Index) bool {
	return !slices.ContainsFunc(d.Parties, func(party *predict.Party) bool {
		return x.FindingOf(threadOf(party, x)) == nil || !waitsAsPredicted(party, x)
	})
}

// waitsAsPredicted goes by addresses, for the thread's stack, and so its lines, may not have been read.
func waitsAsPredicted(party *predict.Party, x *model.Index) bool {
	t := threadOf(party, x)
	if t.Wait == nil {
		return false
	}
	switch awaited := x.Resource(t.Wait.Resource); {
	case party.Lock != nil:
		return uint64(awaited.Address) == party.Lock.Address
	case party.Wait.Channel != nil:
		return uint64(awaited.Address) == party.Wait.Channel.Address
	default:
		return awaited.Kind == model.Join
	}
}

// addHappening gives the waits of a predicted deadlock that is happening the holders that the look could not name.
func (b *builder) addHappening(d *predict.Deadlock) {
	x := model.NewIndex(b.Report)
	for i, party := range d.Parties {
		next, t := d.Parties[(i+1)%len(d.Parties)], threadOf(party, x)
		if len(x.Blockers(t)) > 0 {
			continue
		}
		var takenAt *int
		if next.Held != nil {
			takenAt = new(b.stack(next.Held.Stack))
		}
		awaitRecorded(x.Resource(t.Wait.Resource), threadOf(next, x), takenAt)
	}
	b.Report = judge.Again(b.Report)
}

func threadOf(party *predict.Party, x *model.Index) *model.Actor {
	return x.Actor(model.ID{TID: party.Thread.TID})
}
