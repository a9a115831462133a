package static

import (
	"slices"

	"lockspy/disasm"
)

// order is a use that blocks while a lock is held.
type order struct {
	*use
	holds    held
	contexts []*use // found when they are first needed
}

// acquired records the orders that a request for a lock makes with the locks that are held.
func (c *checker) acquired(u *use) {
	if u.object == nil {
		return
	}
	c.named[u.taker().site.PC] = true
	if c.threadEntries[u.trace().Entry] {
		c.acquisitions[u.trace().Entry] = append(c.acquisitions[u.trace().Entry], u)
	}
	for _, h := range u.held {
		switch {
		case h.object != nil && h.value != u.value && slices.ContainsFunc(u.held, u.isOfTypeOf):
			c.nested[[2]*object{h.object, u.object}] = true
		case h.isRecorded || h.isDoubtful || h.object == nil || u.optionalCalls > mostOptionalCalls:
		case h.value == u.value:
			c.relocks = append(c.relocks, &order{use: u, holds: h})
		case !u.holdsOwn() && !u.mayHoldOwn && !h.object.mayBe(u.object) && !h.object.mayPointTo(u.object) && !u.object.mayPointTo(h.object) && !isSorted(h, u):
			c.orders = append(c.orders, &order{use: u, holds: h})
		}
	}
}

// isOfTypeOf reports whether a hold is on another object of the type that a use asks for.
func (u *use) isOfTypeOf(h held) bool {
	return h.object == u.object && h.value != u.value && u.object.address == 0 && u.object.pointer == 0 && h.Operation == disasm.Acquires
}

// isSorted reports whether two locks of one sort are taken in an order that a comparison has chosen.
func isSorted(h held, u *use) bool {
	areBare := len(h.object.parts) == 1 && len(u.object.parts) == 1 && h.object.address != 0 && u.object.address != 0
	return u.compares && (h.object.field() == u.object.field() || areBare && h.isPassedIn && u.isPassedIn)
}

// contextsOf returns the contexts in which an order's lock is really waited for: one that is held already is recursive.
func (c *checker) contextsOf(o *order) []*use {
	if o.contexts == nil {
		o.contexts = slices.DeleteFunc(append([]*use{}, c.contexts(o.use)...), func(u *use) bool {
			return u.mayHoldOwn || slices.ContainsFunc(u.held, func(h held) bool { return h.value == u.value || h.object != nil && h.object.mayBe(o.object) })
		})
	}
	return o.contexts
}

// party returns the part of a thread that makes an order in a context.
func (o *order) party(context *use) party {
	wantsAt := context.path()
	return party{decidedAt: o.site.PC, holds: o.holds.object, wants: o.object, wantsAt: wantsAt, heldAt: append(pathOf(o.holds.Hold), wantsAt[len(o.holds.by.path()):]...)}
}
