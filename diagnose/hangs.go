package diagnose

import (
	"fmt"
	"slices"
	"time"

	"lockspy/graph"
	"lockspy/mutexstate"
	"lockspy/report"
)

// hang is a finding in the making.
type hang struct {
	kind            report.Verdict
	causes, blocked []member
	// support are the threads that must not move if the hang is to be real.
	support []member
	// A thread that was missed would undo it: in a whole process as one that
	// could end a wait, and in a bereft one as the holder that seems gone.
	whole, bereft []*subject
	// doubt says how it could end after all, and dwell how long it must then be seen to last.
	doubt string
	dwell time.Duration
}

// isInferred reports whether the hang rests on anything that was inferred.
func (h *hang) isInferred() bool { return slices.ContainsFunc(h.support, member.waitIsInferred) }

func (h *hang) isRestless() bool {
	return slices.ContainsFunc(h.support, func(m member) bool { return m.wait.Restless })
}

func (m member) waitIsInferred() bool {
	return m.wait.Guessed || slices.ContainsFunc(m.wait.Needs, func(n mutexstate.Need) bool {
		return slices.ContainsFunc(n.Holders, func(h mutexstate.Holder) bool { return h.Inferred && !h.Vague })
	})
}

// tangle is a knot of the graph in terms of threads.
type tangle struct {
	kind            report.Verdict
	causes, blocked []graph.Node
	// vague is set if its causes wait for a wake-up that any thread could give.
	vague bool
}

// hangs returns what is hung in the processes that were asked about, and notes on what is hung beside them.
func (w *waitGraph) hangs() (hangs []*hang, notes []string) {
	w.giveBenefitOfDoubt()
	solution := w.graph.Solve()
	if !w.anyBlocked(solution) {
		return nil, nil
	}
	for _, t := range w.mergeVague(w.tangles(solution)) {
		isAsked := func(n graph.Node) bool { return w.members[n].asked }
		roots := t.causes
		if !slices.ContainsFunc(t.causes, isAsked) {
			i := slices.IndexFunc(t.blocked, func(n graph.Node) bool { return isAsked(n) && w.suffers(solution, n) })
			if i < 0 {
				if slices.ContainsFunc(t.blocked, isAsked) {
					notes = append(notes, fmt.Sprintf("A thread idles on process %d, which seems hung; try: lockspy snapshot %[1]d", w.members[t.causes[0]].PID))
				}
				continue
			}
			roots = append(slices.Clone(roots), t.blocked[i])
		}
		h := w.hangOf(t, solution.Support(roots))
		h.doubt, h.dwell = w.wayOut(h, solution)
		hangs = append(hangs, h)
	}
	slices.SortStableFunc(hangs, func(a, b *hang) int { return a.kind.Compare(b.kind) })
	return hangs, notes
}

func (w *waitGraph) hangOf(t *tangle, support []graph.Node) *hang {
	h := &hang{kind: t.kind, causes: w.membersOf(t.causes), blocked: w.membersOf(t.blocked), support: w.membersOf(w.threadsAmong(support))}
	for _, node := range support {
		if n := w.needs[node]; n != nil && slices.ContainsFunc(n.Holders, isGone) {
			h.bereft = append(h.bereft, n.waiter)
		} else if s := w.wholeProcess[node]; s != nil {
			h.whole = append(h.whole, s)
		}
	}
	return h
}

func isGone(h mutexstate.Holder) bool { return h.Gone }

func (w *waitGraph) membersOf(threads []graph.Node) []member {
	members := make([]member, len(threads))
	for i, n := range threads {
		members[i] = w.members[n]
	}
	return members
}

func (w *waitGraph) tangles(solution *graph.Solution) (tangles []*tangle) {
	deadEnds := map[mutexstate.Key]*tangle{}
	for _, knot := range solution.Knots() {
		if knot.Cycle {
			tangles = append(tangles, &tangle{kind: report.Deadlock, causes: w.threadsAmong(knot.Nodes), blocked: w.threadsAmong(knot.Behind)})
			continue
		}
		// A need that nobody can meet. Its own waiters, in whatever process, are the cause.
		n := w.needs[knot.Nodes[0]]
		t := deadEnds[n.resource.Key]
		if t == nil {
			t = &tangle{kind: report.Stuck, vague: n.Anyone || slices.ContainsFunc(n.Holders, func(h mutexstate.Holder) bool { return h.Vague })}
			deadEnds[n.resource.Key], tangles = t, append(tangles, t)
		}
		for _, thread := range w.threadsAmong(knot.Behind) {
			if w.members[thread].wait.Resource == n.resource {
				t.causes = append(t.causes, thread)
			} else {
				t.blocked = append(t.blocked, thread)
			}
		}
	}
	return slices.DeleteFunc(tangles, func(t *tangle) bool { return len(t.causes) == 0 })
}

// mergeVague leaves at most one vague tangle for each process, and none where something more
// definite has stopped the threads that could have woken the rest: those are merely idle.
func (w *waitGraph) mergeVague(tangles []*tangle) (merged []*tangle) {
	definite := map[int]*tangle{}
	vague := map[int][]*tangle{}
	var order []int
	for _, t := range tangles {
		if pid := w.members[t.causes[0]].PID; t.vague {
			vague[pid], order = append(vague[pid], t), append(order, pid)
			continue
		}
		merged = append(merged, t)
		for _, n := range slices.Concat(t.causes, t.blocked) {
			if pid := w.members[n].PID; definite[pid] == nil {
				definite[pid] = t
			}
		}
	}
	for _, pid := range distinct(order) {
		if cause := definite[pid]; cause != nil {
			for _, t := range vague[pid] {
				cause.blocked = append(cause.blocked, slices.DeleteFunc(t.blocked, func(n graph.Node) bool { return w.members[n].PID == pid })...)
			}
			continue
		}
		merged = append(merged, w.mergeStuck(vague[pid]))
	}
	return merged
}

// mergeStuck joins the vague tangles of one process. The most telling of them are the cause.
func (w *waitGraph) mergeStuck(tangles []*tangle) *tangle {
	interest := make([]int, len(tangles))
	for i, t := range tangles {
		switch kind := w.members[t.causes[0]].wait.Kind; {
		case kind.IsLock():
			interest[i] = 3
		case slices.ContainsFunc(t.blocked, func(n graph.Node) bool { return w.members[n].wait.Kind.IsLock() }):
			interest[i] = 2
		case kind == report.Barrier:
			interest[i] = 1
		}
	}
	merged, highest := &tangle{kind: report.Stuck}, slices.Max(interest)
	for i, t := range tangles {
		if interest[i] == highest {
			merged.causes = append(merged.causes, t.causes...)
		} else {
			merged.blocked = append(merged.blocked, t.causes...)
		}
		merged.blocked = append(merged.blocked, t.blocked...)
	}
	return merged
}
