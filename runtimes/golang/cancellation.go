package golang

import (
	"slices"

	"lockspy/internal/list"
	"lockspy/model"
	"lockspy/mutexstate"
)

// Most sends stand in a select beside a context's Done. Such a wait is followed as if it had one case, and is marked as cancellable.

// onlySignals reports whether it is a receive that gives no value.
func (c choice) onlySignals() bool { return c.mode == model.Reading && c.element == "struct {}" }

// isForOne reports whether a wait is for one object, unless it is cancelled.
func isForOne(w *mutexstate.Wait) bool { return len(w.Or) == 0 || w.Cancellable }

// isCancellable reports whether the cases of a select without a timer are one wait and its cancellations.
// An idle worker selects between its work and its context too, so a receive counts only under a lock.
func isCancellable(g *goroutine, choices []choice) bool {
	hasValues := func(c choice) bool { return !c.onlySignals() }
	return (g.holds || choices[0].mode == model.Writing) && hasValues(choices[0]) && !slices.ContainsFunc(choices[1:], hasValues)
}

func (r *reading) allSignal(channels []*mutexstate.Resource) bool {
	return !slices.ContainsFunc(channels, func(channel *mutexstate.Resource) bool { return !r.objects[keyOf(channel)].onlySignals })
}

// findCancellations looks at the holders that select among signals alone. If just one of those has partners, the rest are taken to cancel the wait.
func (r *reading) findCancellations() {
	for _, g := range r.goroutines {
		if w := g.Wait; g.holds && w.IsEndless() && len(w.Or) > 0 && r.allSignal(w.Resources()) {
			if awaited := list.Filter(w.Resources(), isDefinite); len(awaited) == 1 {
				w.Or = list.Filter(w.Resources(), func(channel *mutexstate.Resource) bool { return channel != awaited[0] })
				w.Resource, w.Cancellable = awaited[0], true
			}
		}
	}
}
