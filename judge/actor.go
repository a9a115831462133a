package judge

import (
	"slices"

	"lockspy/graph"
	"lockspy/internal/list"
	"lockspy/model"
)

// actor is a model.Actor with its process and its resource at hand.
type actor struct {
	*model.Actor
	process  *process
	resource *resource // the first that it waits for, or nil
}

func (a actor) waitsForLock() bool { return a.resource != nil && a.resource.Kind.IsLock() }

func (a actor) isStopped() bool { return a.State == model.Stopped || a.process.Frozen }

func (a actor) awaitsAnyone() bool {
	return slices.ContainsFunc(a.resource.Needs, func(n model.Need) bool { return n.Anyone })
}

func (a actor) hasInferredHolder() bool {
	return a.resource.hasHolder(func(h model.Holder) bool { return h.Evidence == model.Inferred && !h.Vague })
}

func (a actor) isHeldBack() bool { return a.Wait.HeldBack }

// isPerhapsHeldBack reports whether a reader may as well wait for its lock's holder as for a writer that will give up.
func (a actor) isPerhapsHeldBack() bool {
	return a.resource != nil && a.Wait.HeldBack && a.resource.Doubt.Kind == model.BehindTimedWriter
}

func (a actor) isBlockedWrite() bool {
	return a.resource != nil && a.resource.Kind.IsStream() && a.Wait.Mode == model.Writing
}

func (a actor) isBlockedSend() bool {
	return a.resource != nil && a.resource.Kind == model.Channel && a.Wait.Mode == model.Writing
}

func (a actor) isCaller() bool { return a.resource != nil && a.resource.Kind.IsStream() }

func waitsFor(kinds ...model.Kind) func(actor) bool {
	return func(a actor) bool { return slices.Contains(kinds, a.resource.Kind) }
}

// some reports whether any actor among the nodes passes a test.
func (w *waitGraph) some(nodes []graph.Node, is func(actor) bool) bool {
	return slices.ContainsFunc(nodes, func(n graph.Node) bool { return int(n) < len(w.actors) && is(w.actors[n]) })
}

// count counts the actors that pass a test.
func (w *waitGraph) count(actors []graph.Node, is func(actor) bool) int {
	return len(list.Filter(actors, func(n graph.Node) bool { return is(w.actors[n]) }))
}

func (a actor) isMain() bool { return a.TID == a.PID || a.Label == "main" }
