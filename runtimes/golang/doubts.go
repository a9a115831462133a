package golang

import (
	"slices"

	"lockspy/disasm"
	"lockspy/internal/list"
	"lockspy/model"
	"lockspy/mutexstate"
	"lockspy/runtimes"
	"lockspy/runtimes/golang/code"
	"lockspy/runtimes/golang/image"
)

// When all the partners of a wait are held up, the rest of the program may still have code for the other
// side, without a goroutine that is seen to be on its way there. Such a cycle is told of, but is no finding.

// doubtHangs looks for such code. That takes much reading, so it is only for what would else be a hang, and only once in a look.
func (r *reading) doubtHangs(partners map[*object][]claim) {
	const mostObjects = 64
	held := r.heldUp()
	if !r.hasFreeAgent() {
		return
	}
	objects := list.Filter(r.ordered, func(o *object) bool {
		needsEach := o.kind == model.WaitGroup && slices.ContainsFunc(partners[o], func(c claim) bool { return c.sign == deferred })
		return len(partners[o]) > 0 && !needsEach && isUnmet(&o.Resource, held)
	})
	objects = objects[:min(len(objects), mostObjects)]
	others := list.Filter(r.goroutines, func(g *goroutine) bool { return !held[g.ID] })
	var unknown []*object
	var actions code.Action
	for _, o := range objects {
		if _, known := r.hiddenWakers[o.objectKey]; !known {
			unknown, actions = append(unknown, o), actions|o.ending()
		}
	}
	if len(unknown) > 0 {
		stored := r.storedCalls(others, actions, unknown[0].waiter.at)
		for _, o := range unknown {
			r.hiddenWakers[o.objectKey] = r.hiddenWaker(o, partners[o], others, stored)
		}
	}
	for _, o := range objects {
		if waker := r.hiddenWakers[o.objectKey]; waker != "" {
			runtimes.LeaveOpen(&o.Resource.Resource, "A call of "+withoutShapes(waker))
		}
	}
}

// hasFreeAgent reports whether anything in the process will run again by itself.
func (r *reading) hasFreeAgent() bool {
	return r.anyone[0].Open || slices.ContainsFunc(r.goroutines, func(g *goroutine) bool { return !g.Wait.IsEndless() || g.Wait.Kind.IsStream() })
}

// heldUp returns, by their IDs, the goroutines that depend only on each other. It strikes out the rest, for some rounds.
func (r *reading) heldUp() (held map[string]bool) {
	const rounds = 16
	waiters := list.Filter(r.goroutines, func(g *goroutine) bool { return g.Wait.IsEndless() && (g.Wait.HeldBack || isDefinite(g.Wait.Resource)) })
	for range rounds {
		held = make(map[string]bool, len(waiters))
		for _, g := range waiters {
			held[g.ID] = true
		}
		waiters = list.Filter(waiters, func(g *goroutine) bool {
			if g.Wait.HeldBack {
				return held[g.Wait.BehindTask]
			}
			return !slices.ContainsFunc(g.Wait.Resources(), func(resource *mutexstate.Resource) bool { return !isUnmet(resource, held) })
		})
		if len(waiters) == len(held) {
			break
		}
	}
	return held
}

func isDefinite(r *mutexstate.Resource) bool { return len(r.Needs) > 0 && !r.Needs[0].Anyone }

func isUnmet(r *mutexstate.Resource, held map[string]bool) bool {
	return slices.ContainsFunc(r.Needs, func(n model.Need) bool {
		return !n.Anyone && !n.Open && !slices.ContainsFunc(n.Holders, func(h model.Holder) bool { return !held[h.Task] })
	})
}

// hiddenWaker returns the name of a function that could end the waits for an object, or "".
func (r *reading) hiddenWaker(o *object, partners []claim, others []*goroutine, stored []storedCall) string {
	// A new call of a function that a partner is held up in would get no further, and nor would it get to what that has deferred.
	isHeldUp := map[*image.Func]bool{}
	for _, c := range partners {
		for i, f := range c.frames {
			isHeldUp[f.Func] = true
			for closure := range r.activation(r.heap, c.goroutine, i).pendingDefers() {
				isHeldUp[r.image.FuncAt(r.heap.U64(closure))] = true
			}
		}
	}
	owner, field := r.fieldOf(o)
	endsWait := func(e code.Effect) bool { return e.Object == o.at && !isHeldUp[e.In] }
	for _, c := range stored {
		if !isHeldUp[c.Func] && slices.ContainsFunc(r.code.Wakings(r.pending(c, owner), o.ending()), endsWait) {
			return c.Name
		}
	}
	for _, g := range others {
		if name := r.fetchesLike(g, o, field); name != "" {
			return name
		}
	}
	return ""
}

// pending returns a stored call whose arguments are all one pointer.
func (r *reading) pending(c storedCall, argument uint64) code.Call {
	return code.Call{Memory: r.heap, Entry: c.Entry, Passed: func(register int) (uint64, bool) {
		switch {
		case register == disasm.ClosureRegister(r.Arch):
			return c.closure, c.closure != 0
		case register == code.Receiver && c.receiver != 0:
			return c.receiver, true
		default:
			return argument, argument != 0 && register != r.Arch.SP
		}
	}}
}

// fieldOf returns the struct from which the waiter's code took an object, or 0, and the object's offset in that.
func (r *reading) fieldOf(o *object) (owner uint64, offset int64) {
	a, v, found := r.expressionOf(r.heap, o)
	base, offset := placeOf(v)
	if _, isGlobal := base.Constant(); !found || isGlobal || base.IsClosure(r.Arch) {
		return 0, 0
	}
	if owner, _ = a.evaluate(base); owner == o.at { // it may be in no struct at all
		return 0, 0
	}
	return owner, offset
}

// fetchesLike returns the function in which a goroutine has yet to fetch an object that could be this one, and to end a wait for it:
// the same field of some struct, or an element of some collection.
func (r *reading) fetchesLike(g *goroutine, o *object, field int64) string {
	const innermost = 16
	for i, f := range g.frames[:min(len(g.frames), innermost)] {
		if !g.isWhole || !r.code.MayDo(f.Func, o.ending()) {
			continue
		}
		if file, _ := f.Line(f.pc); r.image.IsStandard(file) {
			continue
		}
		for _, v := range r.code.Prospects(f.Func, f.pc, o.ending()).Ahead {
			if _, known := r.activation(r.heap, g, i).evaluate(v); !known && isFieldOrElement(v, field) {
				return writtenAs(f)
			}
		}
	}
	return ""
}

// placeOf returns the pointer and the offset at which code finds an object, or a pointer to it.
func placeOf(object disasm.Value) (base disasm.Value, offset int64) {
	if slot, isLoaded := object.LoadedFrom(); isLoaded {
		return slot.Split()
	}
	return object.Split()
}

func isFieldOrElement(object disasm.Value, field int64) bool {
	base, offset := placeOf(object)
	if offset != 0 {
		return offset == field
	}
	// At the start of what a call returns is mostly a timer's channel.
	_, _, isElement := base.Array()
	return isElement || base.ReadsMemory()
}

// writtenAs returns the name of a frame's function, or of the one that it has inlined if it is a wrapper.
func writtenAs(f frame) string {
	for _, call := range slices.Backward(f.Calls(f.pc)) {
		if !call.Wrapper {
			return call.Name
		}
	}
	return f.Name
}
