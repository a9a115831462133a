package golang

import (
	"slices"

	"lockspy/disasm"
	"lockspy/internal/list"
	"lockspy/model"
	"lockspy/runtimes/golang/code"
)

// A channel, a WaitGroup or a Cond has no holder, but it has partners: the goroutines whose code is on its way to
// end the wait. They are looked for only where a wait is no way of idling, for idle workers are
// mostly fed by goroutines that do not exist yet. All other waits are up to anyone.

// isSuspect reports whether a goroutine's wait is unlike idling, and so could be part of a cycle.
func isSuspect(g *goroutine) bool {
	if !g.Wait.IsEndless() {
		return false
	}
	return g.holds || g.Wait.Kind.IsLock() || g.Wait.Kind == model.WaitGroup ||
		g.Wait.Mode == model.Writing && isForOne(g.Wait) && g.Wait.At() != 0
}

// isWorthReading reports whether a suspect's wait is worth reading code for. Most
// programs wait for a WaitGroup all their lives, so that takes some further sign.
func (r *reading) isWorthReading(g *goroutine) bool {
	if g.Wait.Kind != model.WaitGroup || g.holds {
		return !g.Wait.Kind.IsLock()
	}
	return r.defersDone(g, g.Wait.At())
}

func (r *reading) defersDone(g *goroutine, waitGroup uint64) bool {
	return slices.ContainsFunc(r.deferredWakes(g), func(w deferredWake) bool { return w.Action == code.Done && w.Object == waitGroup })
}

func (r *reading) findPartners() {
	receivers := r.receiversThatSend()
	if partners := r.partnersOfSuspects(append(waitingForEachOther(receivers, r.surelyServedBy), r.awaitingTheirJoiner()...)); len(partners) > 0 {
		r.findCancellations()
		r.doubtHangs(partners)
	}
	r.doubtReceivers(waitingForEachOther(receivers, r.maybeServedBy))
}

// partnersOfSuspects sets the needs of the suspects' waits, and of those of some receivers.
func (r *reading) partnersOfSuspects(receivers []*goroutine) map[*object][]claim {
	suspects := list.Filter(receivers, func(g *goroutine) bool { return !isSuspect(g) })
	isWorthIt := len(suspects) > 0
	for _, g := range r.goroutines {
		if isSuspect(g) {
			suspects, isWorthIt = append(suspects, g), isWorthIt || r.isWorthReading(g)
		}
	}
	if !isWorthIt {
		return nil
	}
	// Partners are looked for among the few suspects first: without one there, there is no cycle.
	wanted := map[objectKey]*object{}
	for _, g := range suspects {
		for _, resource := range g.Wait.Resources() {
			key := keyOf(resource)
			if !key.kind.IsLock() && key.at != 0 {
				wanted[key] = r.objects[key]
			}
		}
	}
	suspected := map[objectKey]*object{}
	for o := range r.partnersAmong(suspects, wanted) {
		suspected[o.objectKey] = o
	}
	return r.setAllPartners(suspected)
}

// setAllPartners sets the needs of those among some objects that have partners, and returns these.
func (r *reading) setAllPartners(objects map[objectKey]*object) map[*object][]claim {
	partners := r.partnersAmong(r.goroutines, objects)
	for _, o := range r.ordered {
		if len(partners[o]) > 0 {
			r.setPartners(o, append(partners[o], r.possiblePartners(o, partners[o])...))
		}
	}
	return partners
}

// ending returns the actions that end a wait for the object.
func (k objectKey) ending() code.Action {
	switch {
	case k.kind == model.WaitGroup:
		return code.Done
	case k.kind == model.Condvar:
		return code.Signal
	case k.mode == model.Writing:
		return code.Receive
	default:
		return code.Send | code.Close
	}
}

// partnersAmong returns those of some goroutines whose code names one of the objects, and may yet end a wait for it.
func (r *reading) partnersAmong(goroutines []*goroutine, objects map[objectKey]*object) map[*object][]claim {
	var kinds []objectKey
	for key := range objects {
		if key.at = 0; !slices.Contains(kinds, key) {
			kinds = append(kinds, key)
		}
	}
	partners := map[*object][]claim{}
	for _, g := range goroutines {
		for _, key := range kinds {
			r.prospects(g, key.ending(), func(at uint64, known bool, c claim) {
				key.at = at
				if o := objects[key]; known && o != nil && (len(partners[o]) == 0 || partners[o][len(partners[o])-1].goroutine != g) {
					partners[o] = append(partners[o], c)
				}
			})
		}
	}
	return partners
}

// prospects tells on what objects a goroutine may do one of some actions, once its present wait has ended.
func (r *reading) prospects(g *goroutine, actions code.Action, found func(at uint64, known bool, c claim)) {
	if !g.isWhole {
		return
	}
	// Goroutines that wait on the same side of a channel are not each other's partners, or every semaphore would be a cycle.
	// The exceptions are a consumer that is blocked adding to its own queue, and one that has deferred giving back a slot.
	var barred []uint64
	if w := g.Wait; w != nil && isForOne(w) && w.Kind != model.WaitGroup && (objectKey{kind: w.Kind, mode: w.Mode}).ending() == actions && !w.Kind.IsLock() {
		barred = append(barred, w.At())
	}
	defers := r.deferredWakes(g)
	for i, p := range r.prospectsIn(g.trace, actions) {
		f := g.frames[i]
		for ; len(defers) > 0 && defers[0].frame == i; defers = defers[1:] {
			if at := defers[0].Object; defers[0].Action&actions != 0 && (!slices.Contains(barred, at) || r.isSlot(defers[0].Effect)) {
				found(at, true, claim{g, deferred, f.Name})
			}
		}
		if p == nil {
			continue
		}
		a := r.activation(r.heap, g, i)
		for _, v := range p.Ahead {
			at, known := a.evaluate(v)
			if consumes := actions == code.Receive && slices.Contains(p.Behind, v); !slices.Contains(barred, at) || consumes {
				found(at, known, claim{g, willRelease, f.Name})
			}
		}
		for _, v := range p.Barred {
			if at, known := a.evaluate(v); known {
				barred = append(barred, at)
			}
		}
	}
}

// prospectsIn returns those of each frame of a trace, or nil where they cannot matter.
func (r *runtime) prospectsIn(t *trace, actions code.Action) []*code.Prospects {
	const lookOut = 16 // a frame's own waits can bar what its callers would do, so it is read if one of so many may act
	if t.prospects[actions] == nil {
		t.prospects[actions] = make([]*code.Prospects, len(t.frames))
		for i, f := range t.frames {
			if slices.ContainsFunc(t.frames[i:min(i+lookOut, len(t.frames))], func(f frame) bool { return r.code.MayDo(f.Func, actions) }) {
				t.prospects[actions][i] = r.code.Prospects(f.Func, f.pc, actions)
			}
		}
	}
	return t.prospects[actions]
}

// deferredWake is an action that ends a wait, in a pending defer of some frame.
type deferredWake struct {
	code.Effect
	frame int
}

// deferredWakes returns those of a goroutine, the innermost first.
func (r *reading) deferredWakes(g *goroutine) []deferredWake {
	wakes, known := r.wakes[g]
	if known || !slices.ContainsFunc(g.frames, func(f frame) bool { return f.Defers }) {
		return wakes
	}
	for i := range g.frames {
		for closure := range r.activation(r.heap, g, i).pendingDefers() {
			for _, e := range r.code.Wakings(r.code.ClosureCall(r.heap, closure), code.Send|code.Receive|code.Close|code.Done|code.Signal) {
				wakes = append(wakes, deferredWake{e, i})
			}
		}
	}
	r.wakes[g] = wakes
	return wakes
}

// isSlot reports whether a deferred action gives back a place in a buffered channel.
func (r *reading) isSlot(e code.Effect) bool {
	return e.Action == code.Receive && r.heap.U64(e.Object+r.image.Chan.Capacity) > 0
}

// possiblePartners returns the goroutines of which it cannot be told whether they are partners: those that run, those
// that may end the wait through an indirect call, and those that will act on some object that their frames do not give away,
// and have a pointer to this one or to its owner.
func (r *reading) possiblePartners(o *object, known []claim) (possible []claim) {
	isKnown := make(map[*goroutine]bool, len(known))
	for _, c := range known {
		isKnown[c.goroutine] = true
	}
	pointers := append(r.ownersOf(o), o.at)
	// One that runs may hold a slot too: its defers cannot be read, or are yet to come.
	hasSlots := o.ending() == code.Receive && slices.ContainsFunc(known, func(c claim) bool { return c.sign == deferred })
	for _, g := range r.goroutines {
		if isKnown[g] || len(g.frames) == 0 {
			continue
		}
		may := !g.isWhole && r.code.MayDo(g.frames[0].Func, o.ending())
		r.prospects(g, o.ending(), func(_ uint64, known bool, _ claim) { may = may || !known })
		if may && (!g.isWhole || r.pointsTo(g, pointers)) || hasSlots && g.State == model.Running || r.wakesIndirectly(g, o) {
			possible = append(possible, claim{g, mayRelease, g.frames[0].Name})
		}
	}
	return possible
}

// wakesIndirectly reports whether a call through an interface or a func value lies ahead of a goroutine, and would end a wait for an object.
func (r *reading) wakesIndirectly(g *goroutine, o *object) bool {
	const innermost = 16
	if !g.isWhole || g.Wait != nil && g.Wait.Resource == &o.Resource {
		return false
	}
	for i, f := range g.frames[:min(len(g.frames), innermost)] {
		for _, point := range r.code.IndirectCalls(f.Func, f.pc) {
			if slices.Contains(r.code.Wakes(code.CallAt(r.heap, point, r.activation(r.heap, g, i)), o.ending()), o.at) {
				return true
			}
		}
	}
	return false
}

// ownersOf returns the structs through which the waiter's code came by an object.
func (r *reading) ownersOf(o *object) (owners []uint64) {
	a, v, found := r.expressionOf(r.heap, o)
	for found {
		var base disasm.Value
		base, _ = v.Split()
		if at, ok := a.evaluate(base); ok && at != 0 {
			owners = append(owners, at)
		}
		v, found = base.LoadedFrom()
	}
	return owners
}

func (r *reading) pointsTo(g *goroutine, pointers []uint64) bool {
	const largest = 64 << 10
	for offset := range min(g.frames[len(g.frames)-1].offset, largest) / 8 {
		if slices.Contains(pointers, r.heap.U64(g.sp+8*offset)) {
			return true
		}
	}
	return false
}

func (r *reading) setPartners(o *object, claims []claim) {
	source := map[code.Action]string{code.Done: "calls Done in ", code.Signal: "signals in ", code.Receive: "receives in ", code.Send | code.Close: "sends or closes in "}[o.ending()]
	all := model.Need{Open: r.timerWakes(o)}
	var each []model.Need
	for _, c := range claims {
		if all.Holders = append(all.Holders, r.holder(c, source)); c.sign == deferred {
			each = append(each, model.Need{Holders: all.Holders[len(all.Holders)-1:]})
		}
	}
	// A WaitGroup needs every Done, and one that is deferred has surely been counted.
	if o.Needs = []model.Need{all}; o.kind == model.WaitGroup && len(each) > 0 && len(each) <= r.pendingIn(o) {
		o.Needs = each
	}
}
