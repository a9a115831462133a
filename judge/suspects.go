package judge

import (
	"cmp"
	"slices"
	"time"

	"lockspy/graph"
	"lockspy/internal/list"
	"lockspy/model"
)

// mostSuspects bounds the suspects of each kind.
const mostSuspects = 3

// suspects returns what is most likely the hang if no finding is, the best first.
func (w *waitGraph) suspects(r *model.Report) []model.Suspect {
	suspects := w.unconfirmedCycles()
	if len(r.Findings) > 0 {
		// A cycle that has stalled is told once.
		return list.Filter(suspects, func(s model.Suspect) bool {
			return !slices.ContainsFunc(r.Findings, func(f model.Finding) bool { return slices.Contains(f.Actors, s.Actors[0]) })
		})
	}
	named := map[model.ID]bool{}
	for _, s := range suspects {
		for _, id := range s.Actors {
			named[id] = true
		}
	}
	_, cycles := w.bystanderCycles()
	cycles = list.Filter(cycles, func(h *hang) bool { return !named[w.actors[h.causes[0]].ID()] })
	for _, h := range cycles[:min(len(cycles), mostSuspects)] {
		suspects = append(suspects, model.Suspect{Kind: model.BystanderCycle, Actors: w.ids(h.causes)})
		for _, id := range w.ids(h.causes) {
			named[id] = true
		}
	}
	if r.Survey != nil {
		return suspects
	}
	add := func(kind model.Suspicion, is func(actor) bool, better func(a, b actor) int) {
		var found []actor
		for _, a := range w.actors {
			if !a.process.Followed && !a.Internal && is(a) && !named[a.ID()] {
				found = append(found, a)
			}
		}
		slices.SortStableFunc(found, better)
		// Actors with one stack are one suspect, but a task that has been woken keeps the stack of those that still wait.
		type likeness struct {
			stack int
			waits bool
		}
		alike := list.Partition(found, func(a actor) likeness { return likeness{a.Stack, a.Wait != nil} })
		for _, group := range alike[:min(len(alike), mostSuspects)] {
			suspects = append(suspects, model.Suspect{Kind: kind, Actors: list.Map(group, func(a actor) model.ID { named[a.ID()] = true; return a.ID() })})
		}
	}
	oldest := func(a, b actor) int { return cmp.Compare(b.Age(), a.Age()) }
	add(model.MainThread, actor.isMain, oldest)
	add(model.BusyLoop, func(a actor) bool { return len(a.Samples) > 0 }, oldest)
	sameStack := map[int]int{}
	for _, a := range w.actors {
		sameStack[a.Stack]++
	}
	add(model.OldWait, func(a actor) bool {
		return a.suspicion(sameStack[a.Stack]) > 0 && (a.Age() == 0 || a.Age().IsTelling())
	}, func(a, b actor) int {
		return cmp.Or(b.suspicion(sameStack[b.Stack])-a.suspicion(sameStack[a.Stack]), oldest(a, b))
	})
	return suspects
}

// suspicion scores from 0 to 3 how unusual an actor's wait is. alike counts the actors that have its stack.
// Idle waits score 0. So do waits for locks, which a report shows anyway.
func (a actor) suspicion(alike int) int {
	switch {
	case a.State == model.Uninterruptible:
		return 3
	case a.Wait == nil && (a.State != model.Sleeping || a.IsIdle()):
		return 0
	case a.Wait == nil:
		return 2
	case a.Wait.Idle || a.Wait.HasTimeout() || len(a.Wait.Or) > 0 && !a.Wait.Cancellable || a.waitsForLock():
		return 0
	case a.isBlockedWrite() || a.resource.Kind == model.Barrier:
		return 3
	case a.isBlockedSend() || a.resource.Kind.IsStream() || a.resource.Kind == model.Child || a.resource.Kind == model.Join || a.resource.Kind == model.Future:
		return 2
	case a.resource.Fault == model.BrokenPromise, a.resource.Kind == model.Semaphore && a.Task != "": // a std::future; and only threads idle on semaphores
		return 2
	case alike == 1: // a pool's workers wait alike
		return 1
	default:
		return 0
	}
}

// bystanderCycles returns the cycles through a lock or a blocked write that hold but for an idle
// bystander: a thread that only idles, an alarm or a cancellation that may never come, or a handler that a child has inherited.
func (w *waitGraph) bystanderCycles() (assumed *waitGraph, cycles []*hang) {
	// A full pipe is usual for a moment, while its reader is between two reads.
	const briefly = model.Age(200 * time.Millisecond)
	holdsUp := func(a actor) bool {
		return (a.waitsForLock() || a.isBlockedWrite() || a.isBlockedSend() || a.resource != nil && a.resource.isSemaphoreLock()) && (a.Wait.Age == 0 || a.Wait.Age >= briefly)
	}
	mayBeReleased := func(a actor) bool {
		return a.resource != nil && (a.resource.Kind.IsStream() || a.Wait.Alarm || a.Wait.Cancellable || a.resource.hasHolder(func(h model.Holder) bool { return h.IsProcess() }))
	}
	if !slices.ContainsFunc(w.actors, holdsUp) || !slices.ContainsFunc(w.actors, mayBeReleased) {
		return nil, nil
	}
	assumed = newWaitGraph(w.observation, assumptions{ignoreBystanders: true, ignoreSignals: true})
	for _, h := range assumed.knots() {
		isAsked := func(a actor) bool { return !a.process.Followed }
		// Hosts are read one after another, and a call over a bad link takes a while.
		const slowCall = model.Age(5 * time.Second)
		isFleeting := w.some(h.causes, func(a actor) bool { return a.Host != w.actors[h.causes[0]].Host && a.Wait.Age < slowCall })
		if h.kind == model.Deadlock && !isFleeting && !w.Blocked(h.causes[0]) && w.some(h.causes, holdsUp) && w.some(slices.Concat(h.causes, h.blocked), isAsked) {
			h.support = assumed.Support(h.causes)
			cycles = append(cycles, h)
		}
	}
	return assumed, cycles
}

// unconfirmedCycles returns the cycles that only something unreadable or unsteady, or a signal that may come, keeps from being findings.
func (w *waitGraph) unconfirmedCycles() (suspects []model.Suspect) {
	isDoubted := func(a actor) bool { return a.wayOut().IsSet() }
	if !slices.ContainsFunc(w.actors, isDoubted) {
		return nil
	}
	assumed := newWaitGraph(w.observation, assumptions{ignoreDoubts: true, ignoreSignals: true})
	hangs, _ := assumed.hangs()
	for _, h := range hangs {
		// An inferred holder that moves, or an actor that waits for itself and moves, has refuted it.
		refuted := w.some(h.causes, func(a actor) bool { return a.Unsettled }) && (len(h.causes) == 1 && w.actors[h.causes[0]].resource.Lax || w.some(h.causes, actor.hasInferredHolder))
		if h.kind != model.Deadlock || w.Blocked(h.causes[0]) || refuted {
			continue
		}
		doubts := list.Filter(list.Map(w.actorsAmong(h.support), func(n graph.Node) model.Note { return w.actors[n].wayOut() }), model.Note.IsSet)
		// That a thread was seen to move says the most, and that a signal may come the least.
		weight := map[model.NoteKind]int{model.KeepsWaking: 1, model.CatchesAlarm: -1, model.AwaitsCancellation: -1}
		why := slices.MaxFunc(doubts, func(a, b model.Note) int { return weight[a.Kind] - weight[b.Kind] })
		suspects = append(suspects, model.Suspect{Kind: model.UnconfirmedCycle, Actors: w.ids(h.causes), Why: why})
	}
	return suspects
}

// wayOut says what doubt alone lets an actor count as able to proceed. It is the zero Note if none does.
func (a actor) wayOut() model.Note {
	switch {
	case a.Unsettled:
		return model.Note{Kind: model.KeepsWaking, Number: a.TID}
	case a.isPerhapsHeldBack(), a.resource != nil && a.resource.Doubt.IsSet() && slices.ContainsFunc(a.resource.Needs, func(n model.Need) bool { return n.Open }):
		return a.resource.Doubt
	default:
		return a.signalDoubt()
	}
}
