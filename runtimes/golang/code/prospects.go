package code

import (
	"maps"
	"slices"

	"lockspy/disasm"
	"lockspy/runtimes/golang/image"
)

// Prospects are the objects on which a frame may yet do some action that ends a wait.
type Prospects struct {
	Ahead []disasm.Value
	// Barred are the objects on which it must itself wait first, in the way that the action ends.
	Barred []disasm.Value
	// Behind are those on which it has done the action on every way here.
	Behind []disasm.Value
}

type question struct {
	pc      uint64
	actions Action
}

// Prospects returns those of a frame at pc.
func (r *Reader) Prospects(f *image.Func, here uint64, actions Action) *Prospects {
	p := r.prospects[question{here, actions}]
	if p != nil {
		return p
	}
	p = new(Prospects)
	r.prospects[question{here, actions}] = p
	all, seen := r.operationsOf(f, actions|actions.opposite(), WakeDepth), map[disasm.Value]bool{}
	waits := slices.DeleteFunc(slices.Clone(all), func(o operation) bool { return o.polls || o.Action != actions.opposite() })
	for _, o := range all {
		if seen[o.object] || o.Action&(actions|actions.opposite()) == 0 {
			continue
		}
		seen[o.object] = true
		body, does, barred := r.analyzer.Function(f.Entry), false, false
		escapes := body.Walk(here, false, func(pc uint64) bool {
			waitsFirst := actionsAt(waits, pc, o.object) != 0
			does, barred = does || !waitsFirst && actionsAt(all, pc, o.object)&actions != 0, barred || waitsFirst
			return waitsFirst
		})
		if does {
			p.Ahead = append(p.Ahead, o.object)
		} else if barred && !escapes {
			p.Barred = append(p.Barred, o.object)
		}
		if !body.Walk(here, true, func(pc uint64) bool { return actionsAt(all, pc, o.object)&actions != 0 }) {
			p.Behind = append(p.Behind, o.object)
		}
	}
	return p
}

// Commitments are what a frame is sure to do once its present call has returned.
type Commitments struct {
	// All has the sends and closes that its own code does on every way on. A case of a select does not count.
	All []Commitment
	// Loops is set if some way leads back to the present call.
	Loops bool
}

// Commitment is a Send or a Close.
type Commitment struct {
	Action
	Channel disasm.Value
}

// Commitments returns those of a frame at pc.
func (r *Reader) Commitments(f *image.Func, here uint64) *Commitments {
	c := r.commitments[here]
	if c != nil {
		return c
	}
	c = &Commitments{Loops: true}
	r.commitments[here] = c
	body := r.analyzer.Function(f.Entry)
	if body == nil {
		return c
	}
	// follow reports whether a way on leads back here, or out of the function, before stop ends it.
	follow := func(stop func(pc uint64) bool) (loops, escapes bool) {
		escapes = body.Walk(here, false, func(pc uint64) bool {
			loops = loops || r.isCallAt(pc, here)
			return stop(pc)
		})
		return loops, escapes
	}
	c.Loops, _ = follow(func(uint64) bool { return false })
	all := slices.DeleteFunc(slices.Clone(r.operationsOf(f, Send|Close, 0)), func(o operation) bool { return o.polls })
	for _, o := range all {
		var met Action
		loops, escapes := follow(func(pc uint64) bool {
			actions := actionsAt(all, pc, o.object) & o.Action
			met |= actions
			return actions != 0
		})
		if !loops && !escapes && met != 0 {
			c.All = append(c.All, Commitment{met, o.object})
		}
	}
	return c
}

// MayCommit reports cheaply whether a function's own code may send or close.
func (r *Reader) MayCommit(f *image.Func) bool { return r.reach(f, Send|Close, 0) != 0 }

// IndirectCalls returns the calls through an interface or a func value that a frame at pc may yet make.
func (r *Reader) IndirectCalls(f *image.Func, here uint64) []*disasm.Point {
	calls, known := r.indirectCalls[here]
	if known {
		return calls
	}
	if file, _ := f.Line(here); !r.image.IsStandard(file) && r.analyzer.CallsIndirectly(f.Entry, f.End) {
		if body := r.analyzer.Function(f.Entry); body != nil {
			targets := maps.Collect(body.Sites())
			body.Walk(here, false, func(pc uint64) bool {
				if target, isSite := targets[pc]; isSite && target == 0 && body.At(pc) != nil && body.At(pc).Call != nil {
					calls = append(calls, body.At(pc))
				}
				return false
			})
		}
	}
	r.indirectCalls[here] = calls
	return calls
}
