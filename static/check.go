package static

import (
	"slices"
	"sync"

	"lockspy/disasm"
	"lockspy/model"
	"lockspy/static/image"
)

// checker finds the faults of one binary.
type checker struct {
	image    *image.Image
	tracer   *disasm.Tracer
	analyzer *disasm.Analyzer
	names    *namer
	search   nameSearch
	progress func(percent int)

	// lockers tells of each function that uses threads whether it takes or releases locks itself, or through wrappers.
	lockers map[uint64]func() bool
	// traces are those of the functions that do.
	traces        []*disasm.Trace
	threadEntries map[uint64]bool
	// main is the address of that function, or 0.
	main uint64
	// These are by a thread's function.
	startsOf  func() map[uint64][]*use
	lifetimes map[uint64][]*lifetime
	// These are the settled uses, by their operation.
	starts, initialisations, signals, waits, joins []*use
	// acquisitions has the locks that each thread's function asks for.
	acquisitions map[uint64][]*use
	orders       []*order
	relocks      []*order
	// nested has the orders that some path makes while it holds another object of the later lock's type.
	// Objects of that type then have different roles, such as parent and child, so those orders are left out.
	nested   map[[2]*object]bool
	retraced map[call]*disasm.Trace
	// named has the calls whose lock some caller identifies.
	named map[uint64]bool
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
		analyzer: disasm.NewAnalyzer(m.Arch, m), lifetimes: map[uint64][]*lifetime{}, retraced: map[call]*disasm.Trace{},
	}
	c.tracer = disasm.NewTracer(m.Arch, m, c.takesLocks)
	c.startsOf = sync.OnceValue(c.startsByFunction)
	return c
}

func (c *checker) check() []fault {
	c.traces = c.traceLockers()
	c.main = c.image.MainFunction()
	c.addResolvedCalls()
	p := c.newPropagator()
	into := func(uses *[]*use) func(*use) { return func(u *use) { *uses = append(*uses, u) } }
	p.propagate(into(&c.starts), disasm.Starts)
	for _, u := range c.starts {
		c.threadEntries[c.entryOf(u.other)] = true
	}
	p.propagate(into(&c.joins), disasm.Joins)
	for _, join := range c.joins {
		if len(join.held) > 0 {
			for _, entry := range c.joined(join) {
				c.threadEntries[entry] = true
				p.markBelow([]*image.Function{c.image.FunctionAt(entry)})
			}
		}
	}
	p.propagate(c.acquired, disasm.Acquires)
	p.propagate(into(&c.waits), disasm.Waits)
	if c.waits = slices.DeleteFunc(c.waits, func(u *use) bool { return u.object == nil }); len(c.waits) > 0 {
		p.propagate(into(&c.signals), disasm.Signals)
	}
	if len(c.waits) > 0 || len(c.relocks) > 0 {
		p.propagate(into(&c.initialisations), disasm.Initialises)
	}
	c.names.unify()
	leaks := c.leaks()
	faults := slices.Concat(c.cycles(), c.doubleLocks(leaks), leaks, c.joinsUnderLocks(), c.endlessWaits())
	// What lies wholly in a library is told when that is checked.
	return slices.DeleteFunc(faults, func(f fault) bool {
		return !slices.ContainsFunc(f.parties, func(part party) bool { return c.isOwn(part.decidedAt) })
	})
}

// isOwn reports whether an address is the binary's own, and not a library's.
func (c *checker) isOwn(addr uint64) bool { return c.image.ModuleAt(addr) == c.image.Main() }
