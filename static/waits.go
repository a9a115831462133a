package static

import (
	"slices"

	"lockspy/disasm"
	"lockspy/internal/list"
	"lockspy/model"
	"lockspy/objfile"
	"lockspy/static/image"
)

// endlessWaits returns the untimed waits that nothing signals, or only a thread that needs a lock that the waiter keeps.
func (c *checker) endlessWaits() (faults []fault) {
	isUnsignalled := map[*object]bool{}
	signalsOf := map[*object][]*use{}
	for _, wait := range c.waits {
		signals, isKnown := signalsOf[wait.object]
		if !isKnown {
			signals = list.Filter(c.signals, func(u *use) bool { return u.object != nil && u.object.mayBe(wait.object) })
			signalsOf[wait.object] = signals
		}
		if len(signals) > 0 && len(wait.held) == 0 || !c.startsUnsignalled(wait.object) {
			continue
		}
		if len(signals) > 0 {
			faults = append(faults, c.waitsUnderLocks(wait, signals)...)
		} else if !isUnsignalled[wait.object.same] && c.isPrivate(wait.object) {
			if contexts := c.contexts(wait); len(contexts) > 0 {
				isUnsignalled[wait.object.same] = true
				faults = append(faults, fault{model.NeverSignalled, []party{{holds: wait.object, wants: wait.object, wantsAt: contexts[0].path(), decidedAt: wait.site.PC}}})
			}
		}
	}
	return faults
}

// startsUnsignalled reports whether the first wait on an object must block until this process signals it.
func (c *checker) startsUnsignalled(o *object) bool {
	initialisations := list.Filter(c.initialisations, func(u *use) bool { return u.object != nil && u.object.mayBe(o) })
	if o.sort == disasm.Condvar {
		return !slices.ContainsFunc(c.image.Modules, func(m *image.Module) bool { return m.Imports("pthread_condattr_setpshared") }) ||
			!slices.ContainsFunc(initialisations, func(u *use) bool { return u.other != disasm.Value{} }) && (o.address != 0 || len(initialisations) > 0)
	}
	return len(initialisations) > 0 && !slices.ContainsFunc(initialisations, func(u *use) bool { return u.other != disasm.Value{} })
}

// isPrivate reports whether every call that could signal an object has been seen, and is known to be of another.
func (c *checker) isPrivate(o *object) bool {
	main := c.image.Main()
	switch {
	case o.behindPointer || objfile.IsLibc(main.Path) || main.Imports("pthread_cancel"):
		return false
	case o.address == 0 && (main.IsShared() || slices.ContainsFunc(c.waits, func(u *use) bool { return u.object == o && !c.isOwn(u.site.PC) })):
		return false
	case o.address != 0 && (c.image.ModuleAt(o.address) != main || main.Export(main.Bias+main.SymbolAt(o.address-main.Bias).Address) != "" || main.Export(o.address) != ""):
		return false
	}
	return !c.mayMissSignals(o)
}

// mayMissSignals reports whether a call that could not be understood may signal an object.
func (c *checker) mayMissSignals(o *object) bool {
	if slices.ContainsFunc(c.signals, func(u *use) bool {
		return u.call.Sort == o.sort && (u.object == nil || u.object.behindPointer || len(o.parts) == 1 && o.kind == "" && u.object.address == 0) && c.isOwn(u.site.PC)
	}) {
		return true
	}
	return slices.ContainsFunc(c.traces, func(t *disasm.Trace) bool {
		f := c.image.FunctionAt(t.Entry)
		return f.Module == c.image.Main() && slices.ContainsFunc(f.Callees, func(callee *image.Function) bool {
			action := disasm.ActionOf(c.image.Name(callee.Entry))
			return action.Operation == disasm.Signals && action.Sort == o.sort &&
				(t.Failed || t.Partial || !slices.ContainsFunc(t.Sites, func(s *disasm.Site) bool { return s.Action == action }))
		})
	})
}

// waitsUnderLocks returns a fault if a wait keeps a lock that every way to a signal needs.
func (c *checker) waitsUnderLocks(wait *use, signals []*use) (faults []fault) {
	for _, h := range wait.held {
		isLent := wait.call.Sort == disasm.Condvar && (h.value == wait.other || !slices.ContainsFunc(wait.held, func(own held) bool { return own.value == wait.other }))
		if isLent || h.isDoubtful || h.object == nil || wait.object.address == 0 && c.mayMissSignals(wait.object) {
			continue
		}
		var signaller []uint64
		needsIt := func(u *use) bool {
			if i := slices.IndexFunc(u.held, func(theirs held) bool { return h.excludes(theirs.object, theirs.Reads) }); i >= 0 {
				signaller = (&order{use: u, holds: u.held[i]}).party(u).heldAt
				return true
			}
			return slices.ContainsFunc(u.passed, func(lock *object) bool { return lock != nil && lock == h.object && !h.Reads })
		}
		// One that signals what it has waited for uses the semaphore as a lock.
		isFree := func(signal *use) bool {
			return signal.trace() == wait.trace() || len(c.contexts(signal)) == 0 || slices.ContainsFunc(c.contexts(signal), func(u *use) bool { return !needsIt(u) })
		}
		if !slices.ContainsFunc(signals, isFree) && len(c.contexts(wait)) > 0 {
			if signaller == nil {
				signaller = signals[0].path()
			}
			waiter := (&order{use: wait, holds: h}).party(c.contexts(wait)[0])
			return []fault{{model.WaitUnderLock, []party{waiter, {holds: wait.object, wants: h.object, wantsAt: signaller}}}}
		}
	}
	return nil
}
