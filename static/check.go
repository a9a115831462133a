package static

import (
	"slices"

	"lockspy/disasm"
	"lockspy/model"
	"lockspy/static/image"
)

// checker finds the faults of one binary.
type checker struct {
	image    *image.Image
	tracer   *disasm.Tracer
	names    *namer
	search   nameSearch
	progress func(percent int)

	// lockers tells of each function that uses threads whether it takes or releases locks itself, or through wrappers.
	lockers map[uint64]func() bool
	// traces are those of the functions that do.
	traces        []*disasm.Trace
	threadEntries map[uint64]bool
	// These are the settled uses, by their operation.
	starts, initialisations, signals, waits, joins []*use
	// acquisitions has the locks that each thread's function asks for.
	acquisitions map[uint64][]*use
	orders       []*order
	relocks      []*order
	// nested has the orders that some path makes while it holds another object of the later lock's type. Such objects have roles.
	nested map[[2]*object]bool
	// named has the calls that ask for a lock of which it is known, for some caller, which it is.
	named map[uint64]bool
}

// order is a use that blocks while a lock is held.
type order struct {
	*use
	holds    held
	contexts []*use // found when they are first needed
}

// fault is a finding, before it is worded.
type fault struct {
	kind    model.Flaw
	parties []party
}

// party is one thread's part in a fault.
type party struct {
	// holds was taken at heldAt, and wants is asked for at wantsAt. These are calls, the innermost first.
	holds, wants    *object
	heldAt, wantsAt []uint64
	// decidedAt is in the function that is to blame.
	decidedAt uint64
}

func newChecker(m *image.Image, progress func(percent int)) *checker {
	c := &checker{
		image: m, names: newNamer(m), progress: progress, search: nameSearch{answers: map[nameQuestion]bool{}},
		threadEntries: map[uint64]bool{}, acquisitions: map[uint64][]*use{}, nested: map[[2]*object]bool{}, named: map[uint64]bool{},
	}
	c.tracer = disasm.NewTracer(m.Arch, m, c.takesLocks)
	return c
}

func (c *checker) check() []fault {
	c.traces = c.traceLockers()
	c.addResolvedCalls()
	s := c.newSpreader()
	into := func(uses *[]*use) func(*use) { return func(u *use) { *uses = append(*uses, u) } }
	s.spread(into(&c.starts), disasm.Starts)
	for _, u := range c.starts {
		c.threadEntries[c.entryOf(u.other)] = true
	}
	s.spread(into(&c.joins), disasm.Joins)
	for _, join := range c.joins {
		if len(join.held) > 0 {
			for _, entry := range c.joined(join) {
				c.threadEntries[entry] = true
				s.markBelow([]*image.Function{c.image.FunctionAt(entry)})
			}
		}
	}
	s.spread(c.acquired, disasm.Acquires)
	s.spread(into(&c.waits), disasm.Waits)
	if c.waits = slices.DeleteFunc(c.waits, func(u *use) bool { return u.object == nil }); len(c.waits) > 0 {
		s.spread(into(&c.signals), disasm.Signals)
	}
	if len(c.waits) > 0 || len(c.relocks) > 0 {
		s.spread(into(&c.initialisations), disasm.Initialises)
	}
	c.names.unify()
	leaks := c.leaks()
	faults := slices.Concat(c.cycles(), c.doubleLocks(leaks), leaks, c.joinsUnderLocks(), c.endlessWaits())
	// What lies wholly in a library is told when that is checked.
	return slices.DeleteFunc(faults, func(f fault) bool {
		return !slices.ContainsFunc(f.parties, func(p party) bool { return c.isOwn(p.decidedAt) })
	})
}

// isOwn reports whether an address is the binary's own, and not a library's.
func (c *checker) isOwn(addr uint64) bool { return c.image.ModuleAt(addr) == c.image.Main() }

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
		case h.isTold || h.isDoubtful || h.object == nil || u.chances > mostChances:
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

// party tells an order, as it is reached in a context.
func (o *order) party(context *use) party {
	wantsAt := context.path()
	return party{decidedAt: o.site.PC, holds: o.holds.object, wants: o.object, wantsAt: wantsAt, heldAt: append(pathOf(o.holds.Hold), wantsAt[len(o.holds.by.path()):]...)}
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
