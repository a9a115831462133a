package static

import (
	"slices"

	"lockspy/disasm"
)

// mostGuards bounds the conditions that a use remembers.
const mostGuards = 6

// use is a call of the thread library, with the calls that lead to it from one function, and in that function's terms.
type use struct {
	// site is the function's own call, inner is the same use in its callee, and call is the last of the chain.
	site, call *disasm.Site
	inner      *use
	subject    // the call's Object
	// optionalCalls counts the callees that might have returned without making their call.
	// stateDependent counts those of them in which that may depend on the program's state, and not on arguments and results alone.
	optionalCalls, stateDependent int

	other  disasm.Value // the call's Other
	object *object
	// held are the locks that are held at the call, and passed those that were taken and released on the way.
	held    []held
	passed  []*object
	dropped []held         // the locks that were released for a caller
	lent    []disasm.Value // and those that a callee releases on any way

	// guards are the conditions that lead to the call, as far as a caller could decide them. Of those
	// in the callees, doubts are the ones that may ask whether the lock is held already.
	guards, doubts []disasm.Value
	// isOptional is set if a doubt was never settled, and compares if two unknown values were put in order on the way.
	isOptional, compares bool
	// mayHoldOwn is set if another way to one of its calls holds the lock that it asks for.
	mayHoldOwn bool
	contexts   []*use // found when they are first needed
	// isPassedIn is set if the object was an argument's at some depth.
	isPassedIn bool
}

// held is a lock that is held at a use.
type held struct {
	*disasm.Hold
	value  disasm.Value
	object *object
	// by is the use in the function that took it.
	by *use
	// isRecorded is set once its relation to the use has been recorded.
	isDoubtful, isPassedIn, isRecorded bool
}

func (u *use) trace() *disasm.Trace { return u.site.Trace }

func (u *use) blocks() bool {
	return u.call.Operation == disasm.Acquires || u.call.Operation == disasm.Waits || u.call.Operation == disasm.Joins
}

// taker returns the use in the function that takes the lock for itself, and not as a wrapper.
func (u *use) taker() *use {
	for !u.inTaker {
		u = u.inner
	}
	return u
}

// newUse starts a use at a call of the thread library.
func (c *checker) newUse(site *disasm.Site) *use {
	u := &use{site: site, call: site, subject: subject{value: site.Object, inTaker: true}, other: site.Other}
	c.name(u)
	c.complete(u)
	return u
}

// lift returns a use as a caller sees it, or nil if that call cannot lead to it, or if nothing would come of it.
func (c *checker) lift(inner *use, site *disasm.Site) *use {
	named := use{site: site, call: inner.call, inner: inner, object: inner.object, subject: c.outward(inner.subject, inner.trace(), site), other: site.LiftThread(inner.other, c.image)}
	if c.name(&named); named.blocks() && !named.isKnown() && !c.isNamedAbove(site.Trace, named.subject, named.call.Sort) {
		return nil
	}
	u := new(named)
	u.mayHoldOwn = inner.mayHoldOwn
	u.optionalCalls, u.stateDependent, u.passed, u.isOptional, u.compares, u.isPassedIn = inner.optionalCalls, inner.stateDependent, slices.Clip(inner.passed), inner.isOptional, inner.compares, inner.isPassedIn
	if !u.inTaker && !inner.site.IsCertain {
		u.optionalCalls++
		if facts := inner.site.Facts(); len(facts) == 0 || slices.ContainsFunc(facts, disasm.Value.ReadsMemory) {
			u.stateDependent++
		}
	}
	if !u.isKnown() && u.call.Operation != disasm.Starts && !c.isGiven(site.Trace, u.value, u.subject) {
		return u // nothing more will ever be known of it
	}
	undecided := func(conditions []disasm.Value) (left []disasm.Value, possible bool) {
		for _, condition := range conditions {
			condition = site.Lift(condition)
			if holds, known := site.Decide(condition); !known {
				left = append(left, condition)
			} else if !holds {
				return nil, false
			}
		}
		return left, true
	}
	var possible bool
	if u.guards, possible = undecided(inner.guards); !possible {
		return nil
	}
	u.doubts, _ = undecided(inner.doubts)
	lifted := func(holds []held) []held {
		holds = slices.Clone(holds)
		for i := range holds {
			h := &holds[i]
			wasPassedIn := inner.trace().IsPassedIn(h.value)
			if h.value = site.Lift(h.value); wasPassedIn {
				h.object = moreSpecific(c.names.at(site, h.value, h.Sort), h.object)
			}
		}
		return holds
	}
	u.held, u.dropped = lifted(inner.held), lifted(inner.dropped)
	// One function may take a lock through its argument, and release it by its name.
	for i, h := range u.held {
		for j, d := range u.dropped {
			if h.value == d.value && inner.held[i].value != inner.dropped[j].value {
				u.held[i].isDoubtful = true
			}
		}
	}
	c.complete(u)
	// A callee that releases a caller's lock on some condition may have done so here, so that hold is doubtful.
	for _, lock := range slices.Concat(inner.lent, inner.trace().Lent) {
		if lock = site.Lift(lock); !slices.Contains(u.lent, lock) {
			u.lent = append(u.lent, lock)
		}
	}
	for i := range u.held {
		h := &u.held[i]
		h.isDoubtful = h.isDoubtful || h.by == u && slices.Contains(u.lent, h.value)
	}
	return u
}

// name tells which object a use is of, if its own site knows more of that than the callee did.
func (c *checker) name(u *use) {
	if u.inner == nil || u.inner.trace().IsPassedIn(u.inner.identity()) {
		address, ok := u.value, true
		if u.call.Operation == disasm.Joins {
			address, ok = u.other.Source()
		}
		if ok {
			u.object = moreSpecific(c.names.at(u.site, address, u.call.Sort), u.object)
		}
	}
}

// complete adds to a use what its own site holds and has tested.
func (c *checker) complete(u *use) {
	site, trace := u.site, u.trace()
	u.guards = slices.DeleteFunc(u.guards, trace.IsPrivate)
	u.isPassedIn = u.isPassedIn || trace.IsPassedIn(u.value)
	var own []held
	for i := range site.Holds {
		h := held{Hold: &site.Holds[i], value: site.Holds[i].Lock, by: u, isDoubtful: site.Holds[i].Doubtful}
		h.object, h.isPassedIn = c.names.ofHold(trace, h.Hold), trace.IsPassedIn(h.value)
		if j := slices.IndexFunc(u.dropped, func(d held) bool { return d.value == h.value }); j >= 0 && !h.IsDropped() {
			u.dropped = slices.Delete(u.dropped, j, j+1)
			continue
		}
		h.isDoubtful = h.isDoubtful || slices.ContainsFunc(u.dropped, h.mayBe)
		own = append(own, h)
	}
	for _, h := range slices.Backward(own) {
		if h.IsDropped() {
			u.dropped = append(u.dropped, h)
		} else {
			u.held = slices.Insert(u.held, 0, h)
		}
	}
	if u.call.Operation == disasm.Signals {
		for _, lock := range site.Passed {
			u.passed = append(u.passed, c.names.at(site, lock, disasm.Mutex))
		}
	}
	u.mayHoldOwn = u.mayHoldOwn || slices.ContainsFunc(trace.CallsOf(site.Callee), func(other *disasm.Site) bool {
		return other.PC == site.PC && slices.ContainsFunc(other.Holds, func(h disasm.Hold) bool { return h.Lock == u.value && !h.IsDropped() })
	})
	if u.blocks() { // no other use needs its conditions
		u.addConditions()
	}
}

// addConditions adds what the use's own site has tested to its guards and doubts.
func (u *use) addConditions() {
	site, trace := u.site, u.trace()
	mayAsk := !u.isOptional && !site.IsCertain && !u.holdsOwn()
	for _, fact := range site.Facts() {
		if u.compares = u.compares || fact.IsOrdering(); len(u.guards) < mostGuards && !trace.IsPrivate(fact) && !slices.Contains(u.guards, fact) {
			u.guards = append(u.guards, fact)
		}
		if mayAsk && fact.IsAboutOwnership() {
			u.doubts = append(u.doubts, fact)
		}
	}
	u.isOptional = u.isOptional || slices.ContainsFunc(u.doubts, trace.IsPrivate) || len(u.doubts) > mostGuards/2
	if u.isOptional {
		u.doubts = nil
	}
}

// mayBe reports whether two holds that have different addresses in the code could be of one lock.
func (h held) mayBe(other held) bool {
	_, isGlobal := h.value.Constant()
	_, otherIsGlobal := other.value.Constant()
	return (!isGlobal || !otherIsGlobal) && (h.object == nil || other.object == nil || h.object.mayBe(other.object))
}

// identity is what tells which object or thread a use is of.
func (u *use) identity() disasm.Value {
	if u.call.Operation == disasm.Joins {
		return u.other
	}
	return u.value
}

// isOpen reports whether a caller could tell more of which objects a use is about.
func (c *checker) isOpen(u *use) bool {
	t := u.trace()
	return c.isGiven(t, u.identity(), u.subject) || u.call.Operation == disasm.Starts && c.entryOf(u.other) == 0 ||
		u.isKnown() && slices.ContainsFunc(u.held, func(h held) bool { return !h.isRecorded && t.IsPassedIn(h.value) })
}

// isKnown reports whether it is known which object or thread a use is of.
func (u *use) isKnown() bool { return u.object != nil || u.call.Operation == disasm.Joins }

// holdsOwn reports whether the lock that is asked for is held already, whichever name it has.
func (u *use) holdsOwn() bool {
	return slices.ContainsFunc(u.held, func(h held) bool { return h.value == u.value })
}

// path returns the calls of a use, the innermost first.
func (u *use) path() []uint64 {
	if u.inner == nil {
		return []uint64{u.site.PC}
	}
	return append(u.inner.path(), u.site.PC)
}

func pathOf(h *disasm.Hold) []uint64 {
	if h.Inner == nil {
		return []uint64{h.PC}
	}
	return append(pathOf(h.Inner), h.PC)
}

// excludes reports whether a hold keeps a request for a lock waiting.
func (h held) excludes(lock *object, reads bool) bool {
	return !h.isDoubtful && h.object != nil && lock != nil && h.object.same == lock.same && (!h.Reads || !reads)
}
