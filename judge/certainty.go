package judge

import (
	"lockspy/graph"
	"lockspy/internal/list"
	"lockspy/model"
)

// doubts returns the reasons why a hang is only likely, the weightiest first. It is proven if
// it rests on no inference, and no actor, handler, timer or process in sight could end it.
func (w *waitGraph) doubts(h *hang) (doubts []model.Note) {
	support := w.actorsAmong(h.support)
	first := w.actors[h.causes[0]]
	isLockCycle := w.isLockCycle(h)
	spansProcesses := w.some(h.causes, func(a actor) bool { return a.process != first.process })
	isConfirmed := w.isConfirmed(support)
	hasBystander := func(a actor) bool { return !w.Blocked(a.process.anyActor) }

	for _, rule := range []struct {
		kind    model.NoteKind // or else the resource's own doubt
		applies func(actor) bool
	}{
		{model.SeparateLooks, func(a actor) bool { return a.isSeenApartFrom(first) && !isConfirmed }},
		{model.InferredLock, func(a actor) bool { return a.Wait.Inferred }},
		{"", func(a actor) bool { return a.resource.Doubt.IsSet() }},
		{model.InferredHolder, actor.hasInferredHolder},
		{model.MayBeSupervising, func(a actor) bool { return a.Actor == h.parent }},
		{model.LocksMigrate, func(a actor) bool { return a.resource.Lax && a.Migrates }},
		{model.AnyoneMayUnlock, func(a actor) bool {
			isShared := a.resource.Key.PID == 0
			return a.resource.Lax && !isLockCycle && !a.awaitsAnyone() && (hasBystander(a) || isShared || a.process.Handlers || a.process.Core)
		}},
		{model.MayBeIdle, actor.awaitsAnyone},
		{model.MayBeCancelled, func(a actor) bool { return a.resource.Kind == model.Join && hasBystander(a) }},
		{model.MayBeSignalled, func(a actor) bool {
			return a.process.Handlers && (a.resource.Kind.IsStream() || a.resource.Kind == model.Child || a.resource.Kind == model.FileLock)
		}},
		{model.MayHaveAlarm, func(a actor) bool {
			return h.kind == model.Deadlock && spansProcesses && a.resource.Kind != model.Mutex
		}},
	} {
		for _, n := range support {
			if a := w.actors[n]; rule.applies(a) {
				doubt := model.Note{Kind: rule.kind, Number: a.PID}
				if rule.kind == "" {
					doubt = a.resource.Doubt
				}
				doubts = append(doubts, doubt)
				break
			}
		}
	}
	return doubts
}

// isLockCycle reports whether a hang is a cycle through two or more locks. That counts as proven
// beside live threads, because programs hardly ever break one by releasing another thread's lock.
func (w *waitGraph) isLockCycle(h *hang) bool {
	return h.kind == model.Deadlock && w.count(h.causes, actor.waitsForLock) > 1
}

// blockedProcesses returns the nodes of the processes that a proof needs to be wholly blocked, because any of their actors could end the hang.
func (w *waitGraph) blockedProcesses(h *hang) (processes []graph.Node) {
	isLockCycle := w.isLockCycle(h)
	for _, n := range w.actorsAmong(h.support) {
		if a := w.actors[n]; (a.resource.Lax && !isLockCycle || a.resource.Kind == model.Join) && w.Blocked(a.process.anyActor) {
			processes = append(processes, a.process.anyActor)
		}
	}
	return list.Distinct(processes)
}
