package judge

import (
	"slices"
	"sync"

	"lockspy/graph"
	"lockspy/internal/list"
	"lockspy/model"
)

// hang is a knot of the graph in terms of actors.
type hang struct {
	kind            model.Verdict
	causes, blocked []graph.Node
	// vague is set if its causes wait for a wake-up that any actor could give.
	vague bool
	// support is every node that must stay blocked if the hang is to be real.
	support []graph.Node
	// parent is set if the hang is reported only because this actor waits for the child that it is in.
	parent *model.Actor
}

// hangs returns what is hung in the processes that were asked about, and notes on what is hung beside them.
func (w *waitGraph) hangs() (hangs []*hang, notes []model.Note) {
	if !w.anyBlocked() {
		return nil, nil
	}
	isAsked := func(n graph.Node) bool { return !w.actors[n].process.Followed }
	children := sync.OnceValue(w.awaitedChildren)
	for _, h := range w.mergeVague(w.knots()) {
		// victims link a hang in a followed process to one that was asked about.
		var victims []graph.Node
		if !slices.ContainsFunc(h.causes, isAsked) {
			if i := slices.IndexFunc(h.blocked, func(n graph.Node) bool { return isAsked(n) && w.meansProcessIsHung(n) }); i >= 0 {
				victims = h.blocked[i : i+1]
			} else if victims = w.addParents(h, children()); victims == nil {
				if note, ok := w.noteOnVictim(h); ok {
					notes = append(notes, note)
				}
				continue
			}
		}
		h.support = w.Support(slices.Concat(h.causes, victims))
		hangs = append(hangs, h)
	}
	slices.SortStableFunc(hangs, func(a, b *hang) int { return a.kind.Compare(b.kind) })
	return hangs, notes
}

// noteOnVictim says that a process which was asked about waits behind a hang, if one does.
func (w *waitGraph) noteOnVictim(h *hang) (note model.Note, ok bool) {
	for _, n := range h.blocked {
		if a := w.actors[n]; !a.process.Followed {
			return model.Note{Kind: model.IdlesOnHung, Host: a.Host, PID: a.PID, Number: w.actors[h.causes[0]].PID}, true
		}
	}
	return note, false
}

func (w *waitGraph) knots() (hangs []*hang) {
	deadEnds := map[model.Key]*hang{}
	for _, knot := range w.Knots() {
		if knot.Cycle {
			hangs = append(hangs, &hang{kind: model.Deadlock, causes: w.actorsAmong(knot.Nodes), blocked: w.actorsAmong(knot.Behind)})
			continue
		}
		// A need that nobody can meet. Its own waiters, in whatever process, are the cause.
		n := w.needs[knot.Nodes[0]]
		if n == nil { // under some assumptions a stopped actor is a dead end too, and a process of bystanders
			continue
		}
		h := deadEnds[n.resource.Key]
		if h == nil {
			h = &hang{kind: model.Stuck, vague: n.Anyone || slices.ContainsFunc(n.Holders, func(h model.Holder) bool { return h.Vague })}
			deadEnds[n.resource.Key], hangs = h, append(hangs, h)
		}
		for _, behind := range w.actorsAmong(knot.Behind) {
			if a := w.actors[behind]; a.resource.Key == n.resource.Key || slices.Contains(a.Wait.Or, n.resource.ID) {
				h.causes = append(h.causes, behind)
			} else {
				h.blocked = append(h.blocked, behind)
			}
		}
	}
	return slices.DeleteFunc(hangs, func(h *hang) bool { return len(h.causes) == 0 })
}

// mergeVague leaves at most one vague hang for each process, and none where something more
// definite has stopped the actors that could have woken the rest: those are merely idle.
func (w *waitGraph) mergeVague(hangs []*hang) (merged []*hang) {
	definite := map[*process]*hang{}
	vague := map[*process][]*hang{}
	var order []*process
	for _, h := range hangs {
		if p := w.actors[h.causes[0]].process; h.vague {
			vague[p], order = append(vague[p], h), append(order, p)
			continue
		}
		merged = append(merged, h)
		for _, n := range slices.Concat(h.causes, h.blocked) {
			if p := w.actors[n].process; definite[p] == nil {
				definite[p] = h
			}
		}
	}
	for _, p := range list.Distinct(order) {
		if cause := definite[p]; cause != nil {
			for _, h := range vague[p] {
				cause.blocked = append(cause.blocked, slices.DeleteFunc(h.blocked, func(n graph.Node) bool { return w.actors[n].process == p })...)
			}
			continue
		}
		merged = append(merged, w.mergeStuck(vague[p]))
	}
	return merged
}

// mergeStuck joins the vague hangs of one process. The most telling of them are the cause.
func (w *waitGraph) mergeStuck(hangs []*hang) *hang {
	interest := make([]int, len(hangs))
	for i, h := range hangs {
		switch first := w.actors[h.causes[0]]; {
		case first.waitsForLock():
			interest[i] = 3
		case w.some(h.blocked, actor.waitsForLock):
			interest[i] = 2
		case first.resource.Kind == model.Barrier || first.resource.Kind == model.WaitGroup:
			interest[i] = 1
		case first.Task != "" && first.Wait.Idle:
			interest[i] = -1
		}
	}
	merged, highest := &hang{kind: model.Stuck}, slices.Max(interest)
	for i, h := range hangs {
		if interest[i] == highest {
			merged.causes = append(merged.causes, h.causes...)
		} else {
			merged.blocked = append(merged.blocked, h.causes...)
		}
		merged.blocked = append(merged.blocked, h.blocked...)
	}
	return merged
}

func (w *waitGraph) finding(h *hang) model.Finding {
	f := model.Finding{Kind: h.kind, Certainty: model.Proven, Actors: w.ids(h.causes), Blocked: w.ids(h.blocked)}
	if doubts := w.doubts(h); len(doubts) > 0 {
		f.Certainty, f.Doubt = model.Likely, doubts[0]
	}
	f.Cause, f.Cure = w.explain(h)
	return f
}
