package judge

import (
	"slices"

	"lockspy/graph"
	"lockspy/internal/list"
	"lockspy/model"
)

// addStalls measures a report against its StalledAfter. Idle waits never stall, however old.
func (w *waitGraph) addStalls(r *model.Report) {
	x := model.NewIndex(r)
	for i := range r.Findings {
		f := &r.Findings[i]
		isOld := func(a *model.Actor) bool {
			return a.Wait.Age >= r.StalledAfter || x.WaitsForLock(a) && x.HeldFor(x.Resource(a.Wait.Resource)) >= r.StalledAfter
		}
		causes := x.ActorsOf(f.Actors)
		isIdle := f.Kind == model.Stuck && !slices.ContainsFunc(slices.Concat(causes, x.ActorsOf(f.Blocked)), x.WaitsForLock)
		f.Stalled = !isIdle && all(causes, isOld) || f.Kind == model.Stuck && !isIdle && slices.ContainsFunc(causes, isOld)
	}
	for _, find := range []func(*model.Index) []model.Finding{w.stalledRings, w.stalledCycles, w.stalledOnProcesses, stalledLocks} {
		found := find(x)
		for _, f := range found {
			f.Kind, f.Certainty, f.Stalled = model.Stalled, model.Proven, true
			if w.isFromUnconfirmedLooks(&f) {
				f.Certainty, f.Doubt = model.Likely, model.Note{Kind: model.SeparateLooks}
			}
			r.Findings = append(r.Findings, f)
		}
		if len(found) > 0 {
			x = model.NewIndex(r)
		}
	}
	hung := x.ProcessesOf(x.Hung())
	r.Notes = list.Filter(r.Notes, func(n model.Note) bool {
		return n.Kind != model.IdlesOnHung || !slices.Contains(hung, x.Process(model.ProcessID{Host: n.Host, PID: n.Number}))
	})
}

func all[T any](list []T, is func(T) bool) bool {
	return !slices.ContainsFunc(list, func(element T) bool { return !is(element) })
}

// stalledCycles returns the cycles that have lasted, and that only idle bystanders could break.
func (w *waitGraph) stalledCycles(x *model.Index) (findings []model.Finding) {
	assumed, hangs := w.bystanderCycles()
	for _, h := range hangs {
		if !w.some(h.causes, func(a actor) bool { return a.Wait.Age < x.StalledAfter || x.FindingOf(a.Actor) != nil }) {
			f := assumed.finding(h)
			f.Doubt, f.Blocked = model.Note{}, list.Filter(f.Blocked, func(id model.ID) bool { return x.FindingOf(x.Actor(id)) == nil })
			findings = append(findings, f)
		}
	}
	return findings
}

// stalledOnProcesses returns the waits that have rested on a stopped process, or on one that hangs by itself.
func (w *waitGraph) stalledOnProcesses(x *model.Index) (findings []model.Finding) {
	assumed := newWaitGraph(w.observation, assumptions{lasting: x.StalledAfter, ignoreSignals: true})
	isVictim := func(n graph.Node) bool {
		a := w.actors[n]
		return !a.process.Followed && !a.Wait.Idle && !a.awaitsAnyone() && x.FindingOf(a.Actor) == nil
	}
	stopped := map[*process]int{}
	for _, knot := range assumed.Knots() {
		root := assumed.stopped[knot.Nodes[0]]
		if behind := assumed.actorsAmong(knot.Behind); root != nil {
			behind = slices.DeleteFunc(behind, func(n graph.Node) bool { return w.actors[n].isStopped() })
			if !slices.ContainsFunc(behind, isVictim) {
				continue
			}
			if _, known := stopped[root.process]; !known {
				stopped[root.process], findings = len(findings), append(findings, model.Finding{
					Actors: []model.ID{root.ID()},
					Cause:  "The process that they wait for is stopped or frozen, and only a signal or a thaw from outside will let it go on.",
					Cure:   "Continue it (kill -CONT), and find what stopped it: Ctrl-Z, a debugger, or using the terminal from the background.",
				})
			}
			f := &findings[stopped[root.process]]
			f.Blocked = append(f.Blocked, w.ids(behind)...)
		}
	}
	for _, h := range assumed.mergeVague(assumed.knots()) {
		if !h.vague && w.Blocked(h.causes[0]) && x.FindingOf(w.actors[h.causes[0]].Actor) == nil && slices.ContainsFunc(h.blocked, isVictim) {
			f := model.Finding{Actors: w.ids(h.causes), Blocked: w.ids(h.blocked)}
			f.Cause, f.Cure = assumed.explain(h)
			findings = append(findings, f)
		}
	}
	return findings
}

// stalledLocks returns the locks that have had a waiter and the same holders for too long,
// one finding for each set of actors at which their chains end.
func stalledLocks(x *model.Index) (findings []model.Finding) {
	c := chains{Index: x, ends: map[*model.Resource][]model.ID{}}
	places := map[model.ID]int{}
	for _, lock := range x.AwaitedLocks() {
		if !mayStall(x, lock) || x.HeldFor(lock) < x.StalledAfter {
			continue
		}
		ends := c.endsOf(lock)
		if _, known := places[ends[0]]; !known {
			places[ends[0]], findings = len(findings), append(findings, model.Finding{Actors: ends})
			findings[len(findings)-1].Cause, findings[len(findings)-1].Cure = explainStall(x, x.Actor(ends[0]))
		}
	}
	// Whoever waits for a lock whose chain ends there is held up, however briefly so far.
	for _, lock := range x.AwaitedLocks() {
		if place, stalls := places[c.endsOf(lock)[0]]; stalls {
			f := &findings[place]
			for _, waiter := range x.Waiters(lock) {
				if x.FindingOf(waiter) == nil && !slices.Contains(f.Actors, waiter.ID()) {
					f.Blocked = append(f.Blocked, waiter.ID())
				}
			}
		}
	}
	return findings
}

// mayStall reports whether a lock holds up a process that was asked about, and no finding has said so yet.
func mayStall(x *model.Index, lock *model.Resource) bool {
	waiters := x.Waiters(lock)
	return !isParking(x, lock) && slices.ContainsFunc(waiters, func(a *model.Actor) bool {
		p := x.Process(a.Process())
		return x.FindingOf(a) == nil && !a.Wait.Woken && !p.Followed && !p.Stopped && !p.Frozen && !p.Core
	})
}

// isParking reports whether a lock only keeps one thread parked until there is work for it. Its holder
// then works or waits for work. One that is blocked on a reply, a child or a disk holds the waiter up.
func isParking(x *model.Index, lock *model.Resource) bool {
	waiters := x.Waiters(lock)
	return len(waiters) == 1 && waiters[0].Wait.Idle && !slices.ContainsFunc(lock.Holders, func(h model.Holder) bool {
		holder := x.Actor(h.ID())
		return holder.Asleep >= x.StalledAfter && isBlockedOutside(x, holder)
	})
}

// isBlockedOutside reports whether an actor waits for the kernel or for another process, and not for work.
func isBlockedOutside(x *model.Index, a *model.Actor) bool {
	if a.Wait == nil {
		return a.State == model.Uninterruptible || a.State == model.Sleeping && a.Call != "" && !a.IsIdle()
	}
	kind := x.Resource(a.Wait.Resource).Kind
	return !a.Wait.Idle && len(a.Wait.Or) == 0 && (kind == model.Child || kind == model.Socket || kind == model.FileLock || kind == model.Pipe && a.Wait.Mode == model.Writing)
}

// MayYetStall reports whether watching would show if a lock has stalled: it has had an old
// waiter, or one of unknown age, and the same holders ever since the watch began. Likewise for a cycle of tasks that has not moved.
func MayYetStall(r *model.Report, watched model.Age) bool {
	x := model.NewIndex(r)
	isStillCycle := func(s model.Suspect) bool {
		return s.Why.Kind == model.AwaitsCancellation && all(x.ActorsOf(s.Actors), func(a *model.Actor) bool { return a.Wait.Age >= watched })
	}
	return watched < r.StalledAfter && slices.ContainsFunc(r.Suspects, isStillCycle) || slices.ContainsFunc(x.AwaitedLocks(), func(lock *model.Resource) bool {
		oldest := x.OldestWaiter(lock).Wait
		isAgeless := oldest.Age == 0 || oldest.Timed || lock.Restless || x.OldestWaiter(lock).Task != "" // a task's age is a poor bound
		return mayStall(x, lock) && (isAgeless || oldest.Age >= r.StalledAfter) && x.HeldFor(lock) >= watched
	})
}

// chains finds where the waits for locks end.
type chains struct {
	*model.Index
	ends map[*model.Resource][]model.ID
}

// endsOf returns the holders that wait for no lock. Where the chain is lost or runs into itself, it ends at a waiter.
func (c chains) endsOf(lock *model.Resource) (ends []model.ID) {
	if known := c.ends[lock]; known != nil {
		return known
	}
	waiter := c.OldestWaiter(lock)
	c.ends[lock] = []model.ID{waiter.ID()}
	for i := range lock.Holders {
		switch holder := c.Actor(lock.Holders[i].ID()); {
		case !c.IsPresent(&lock.Holders[i]):
		case c.WaitsForLock(holder):
			ends = append(ends, c.endsOf(c.Resource(holder.Wait.Resource))...)
		default:
			ends = append(ends, holder.ID())
		}
	}
	if len(ends) > 0 {
		c.ends[lock] = list.Distinct(ends)
	}
	return c.ends[lock]
}
