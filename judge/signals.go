package judge

import (
	"slices"

	"lockspy/model"
)

// A process that catches SIGALRM may have limited its call with an alarm, as flock -w does. But most
// such processes have set none. So a hang that only a signal could end is followed and confirmed like
// any other, and is then a suspect in place of a finding. The same goes for a select that a context could cancel.

// signalDoubt says why a signal may end an actor's wait. It is the zero Note if that is not what keeps the wait from being endless.
func (a actor) signalDoubt() model.Note {
	switch {
	case a.Wait == nil:
	case a.Wait.Alarm:
		return model.Note{Kind: model.CatchesAlarm, Number: a.PID}
	case a.Wait.Cancellable:
		return model.Note{Kind: model.AwaitsCancellation}
	case a.resource.isSemaphoreLock() && a.resource.Needs[0].Signal: // the kernel never restarts semop, but a program that wants the lock does
		return model.Note{Kind: model.MayBeSignalled, Number: a.PID}
	}
	return model.Note{}
}

func (a actor) mayBeSignalled() bool { return a.signalDoubt().IsSet() }

// hangsButForSignals returns the hangs that need some wait to be taken as endless although a signal may end it.
func (w *waitGraph) hangsButForSignals() (assumed *waitGraph, hangs []*hang) {
	if !slices.ContainsFunc(w.actors, actor.mayBeSignalled) {
		return nil, nil
	}
	assumed = newWaitGraph(w.observation, assumptions{ignoreSignals: true})
	hangs, _ = assumed.hangs()
	return assumed, slices.DeleteFunc(hangs, func(h *hang) bool {
		return !w.some(h.support, actor.mayBeSignalled) || h.kind != model.Deadlock && !w.Blocked(h.causes[0])
	})
}

// hungBeyondSignals returns notes on the hangs of followed processes that would be findings, if no signal could end the waits that lead there.
func (w *waitGraph) hungBeyondSignals(findings []*hang) (notes []model.Note) {
	_, hangs := w.hangsButForSignals()
	for _, h := range hangs {
		isFinding := slices.ContainsFunc(findings, func(f *hang) bool { return slices.Contains(f.causes, h.causes[0]) })
		if note, ok := w.noteOnVictim(h); ok && w.Blocked(h.causes[0]) && !isFinding {
			notes = append(notes, note)
		}
	}
	return notes
}
