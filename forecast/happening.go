package forecast

import (
	"slices"

	"lockspy/predict"
	"lockspy/report"
)

// A semaphore records no holder and any thread may post it, so a look alone sees no cycle in
// semaphores that are used as locks, as Python's are. The recording knows who took them.

// SemaphoreUsers returns the live processes in which semaphores could form such a cycle.
func (f *Forecast) SemaphoreUsers() (pids []int) {
	for _, p := range f.Processes() {
		if p.NestsSemaphores && len(p.Threads()) > 1 {
			pids = append(pids, p.PID)
		}
	}
	return pids
}

// AddCycles names the holders of semaphores in the look's report, and adds the deadlocks that they
// close. The holders are read after the waits, so a cycle counts only if its threads are still as they were seen.
func (h *Holders) AddCycles(r *report.Report, isStill func(*report.Thread) bool) {
	x := report.NewIndex(r)
	var waiters []*report.Thread
	for i := range r.Resources {
		semaphore := &r.Resources[i]
		if semaphore.Kind != report.Semaphore || len(semaphore.Holders) > 0 {
			continue
		}
		for tid := range h.takings(semaphore.PID, uint64(semaphore.Address)) {
			// A thread that takes it and then waits on it uses it as a signal.
			if x.Has(tid) && !slices.Contains(x.Waiters(semaphore), x.Thread(tid)) && len(semaphore.Holders) == 0 {
				semaphore.Holders = []report.Holder{takenBy(tid)}
				waiters = append(waiters, x.Waiters(semaphore)...)
			}
		}
	}
	if len(waiters) == 0 {
		return
	}
	x = report.NewIndex(r)
	visited := map[int]bool{}
	for _, t := range waiters {
		var path []int
		tid := t.TID
		for ; tid != 0 && !visited[tid]; tid = soleBlocker(x, tid) {
			visited[tid], path = true, append(path, tid)
		}
		start := slices.Index(path, tid)
		if start < 0 {
			continue
		}
		cycle := x.ThreadsOf(path[start:])
		onSemaphore := func(t *report.Thread) bool { return x.Resource(t.Wait.Resource).Kind == report.Semaphore }
		if slices.ContainsFunc(cycle, onSemaphore) && !slices.ContainsFunc(cycle, func(t *report.Thread) bool { return !isStill(t) }) {
			addDeadlock(r, path[start:])
		}
	}
}

func takenBy(tid int) report.Holder {
	return report.Holder{TID: tid, Evidence: report.Inferred, Source: "the recording saw the thread take it"}
}

// soleBlocker returns the one thread that another waits for without a timeout, or 0.
func soleBlocker(x *report.Index, tid int) int {
	t := x.Thread(tid)
	if blockers := x.Blockers(t); len(blockers) == 1 && !blockers[0].Gone && !t.Wait.Timed {
		return blockers[0].TID
	}
	return 0
}

// isHappening reports whether the very threads of a predicted deadlock wait for the very things, and for nobody else.
func isHappening(d *predict.Deadlock, x *report.Index) bool {
	for i, party := range d.Parties {
		t, next := x.Thread(party.Thread.TID), d.Parties[(i+1)%len(d.Parties)].Thread.TID
		if !waitsAsPredicted(party, x) || t.Wait.Timed || party.Lock != nil && party.Lock.Disowned {
			return false
		}
		if blockers := x.Blockers(t); len(blockers) > 0 && !slices.ContainsFunc(blockers, func(h report.Holder) bool { return h.TID == next }) {
			return false
		}
	}
	return true
}

// isReported reports whether a look has found those threads hung in those waits.
func isReported(d *predict.Deadlock, x *report.Index) bool {
	return !slices.ContainsFunc(d.Parties, func(party *predict.Party) bool {
		finding, _ := x.FindingOf(x.Thread(party.Thread.TID))
		return finding == nil || !waitsAsPredicted(party, x)
	})
}

// waitsAsPredicted goes by addresses, for the thread's stack, and so its lines, may not have been read.
func waitsAsPredicted(party *predict.Party, x *report.Index) bool {
	t := x.Thread(party.Thread.TID)
	if t.Wait == nil {
		return false
	}
	switch awaited := x.Resource(t.Wait.Resource); {
	case party.Lock != nil:
		return uint64(awaited.Address) == party.Lock.Address
	case party.Wait.Channel != nil:
		return uint64(awaited.Address) == party.Wait.Channel.Address
	default:
		return awaited.Kind == report.Join
	}
}

// addHappening adds a predicted deadlock that is happening, with the holders that the look could not name.
func (b *builder) addHappening(d *predict.Deadlock) {
	x := report.NewIndex(b.Report)
	var cycle []int
	for i, party := range d.Parties {
		cycle = append(cycle, party.Thread.TID)
		next, t := d.Parties[(i+1)%len(d.Parties)], x.Thread(party.Thread.TID)
		if next.Held != nil && len(x.Blockers(t)) == 0 {
			holder := takenBy(next.Thread.TID)
			holder.TakenAt = new(b.stack(next.Held.Stack))
			at := slices.IndexFunc(b.Resources, func(r report.Resource) bool { return r.ID == x.Resource(t.Wait.Resource).ID })
			if at >= 0 {
				b.Resources[at].Holders = []report.Holder{holder}
			}
		}
	}
	addDeadlock(b.Report, cycle)
}

// addDeadlock makes a cycle a finding, unless it is part of a deadlock already. Its threads leave any other finding.
func addDeadlock(r *report.Report, cycle []int) {
	x := report.NewIndex(r)
	if slices.ContainsFunc(x.ThreadsOf(cycle), func(t *report.Thread) bool {
		finding, isCause := x.FindingOf(t)
		return isCause && finding.Kind == report.Deadlock
	}) {
		return
	}
	deadlock := report.Finding{
		Kind: report.Deadlock, Certainty: report.Likely, Threads: cycle, Blocked: []int{},
		Cause: "Each thread waits for something that the next one has taken, or has yet to do.",
		Doubt: "The cycle rests on the recording, and a thread that is not in it could still end one of these waits.",
		Cure:  "Take the locks in one order everywhere, and wait for no other thread while holding one.",
	}
	behind := map[int][]int{}
	for _, t := range r.Threads {
		blocker := soleBlocker(x, t.TID)
		behind[blocker] = append(behind[blocker], t.TID)
	}
	hung := map[int]bool{}
	for queue := slices.Clone(cycle); len(queue) > 0; queue = queue[1:] {
		if tid := queue[0]; !hung[tid] {
			if hung[tid], queue = true, append(queue, behind[tid]...); !slices.Contains(cycle, tid) {
				deadlock.Blocked = append(deadlock.Blocked, tid)
			}
		}
	}

	others := func(tids []int) []int {
		return slices.DeleteFunc(slices.Clone(tids), func(tid int) bool { return hung[tid] })
	}
	var findings []report.Finding
	for _, f := range r.Findings {
		if f.Threads, f.Blocked = others(f.Threads), others(f.Blocked); len(f.Threads) > 0 {
			findings = append(findings, f)
		} else {
			deadlock.Blocked = append(deadlock.Blocked, f.Blocked...)
		}
	}
	slices.Sort(deadlock.Blocked)
	deadlock.Blocked = slices.Compact(deadlock.Blocked)
	r.Verdict, r.Findings = report.Deadlock, append(findings, deadlock)
	slices.SortStableFunc(r.Findings, func(a, b report.Finding) int { return a.Kind.Compare(b.Kind) })
}
