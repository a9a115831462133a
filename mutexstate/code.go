package mutexstate

import (
	"sync"

	"lockspy/disasm"
)

// Analysis is what has been learned from a process's code.
type Analysis struct {
	sync.Mutex
	*disasm.Analyzer
}

// Analyse gives sole use of the process's analysis until it is unlocked.
func (t *Target) Analyse() *Analysis {
	a := &t.learned
	if a.Lock(); a.Analyzer == nil {
		a.Analyzer = disasm.NewAnalyzer(t.Arch, &loadedCode{t, map[uint64]link{}})
	}
	return a
}

// loadedCode is a process as a disasm.Program.
type loadedCode struct {
	*Target
	links map[uint64]link
}

type link struct {
	pointer uint64
	name    string
	ok      bool
}

func (c *loadedCode) Read(p []byte, addr uint64) int {
	if m := c.Space.Module(addr); m != nil {
		return m.Read(p, addr)
	}
	return 0
}

func (c *loadedCode) Name(pc uint64) string { return c.Space.Function(pc) }

func (c *loadedCode) IsLibc(pc uint64) bool { return c.InLibc(pc) }

func (c *loadedCode) Bounds(pc uint64) (start, end uint64, ok bool) { return c.BoundsAround(pc) }

func (c *loadedCode) Link(addr uint64) (pointer uint64, name string, ok bool) {
	l, known := c.links[addr]
	if m := c.Space.Module(addr); !known && m != nil {
		if l.name, l.ok = m.GOTEntry(addr); l.ok {
			l.pointer = c.Pointer(addr)
		} else if !m.HasSections() { // then a pointer to another object's code is all that tells an entry
			l.pointer = c.Pointer(addr)
			other := c.Space.Module(l.pointer)
			l.ok = other != nil && other != m && other.IsCode(l.pointer)
		}
		if l.ok && m.InPLT(l.pointer) {
			l.pointer = 0
		}
		c.links[addr] = l
	}
	return l.pointer, l.name, l.ok
}

// BoundsAround returns the bounds of the function at pc, by its unwind table, which stripping leaves.
func (t *Target) BoundsAround(pc uint64) (start, end uint64, ok bool) {
	if m := t.Space.Module(pc); m != nil {
		if row := m.Row(pc); row != nil {
			return row.Start + m.Bias, row.End + m.Bias, true
		}
	}
	return 0, 0, false
}

// IsPart reports whether the function that starts at an address has a frame already, as a .cold part has.
func (t *Target) IsPart(start uint64) bool {
	return disasm.HasFrame(t.Arch, t.Space.Module(start).Row(start))
}

// NamedBetween returns the addresses that some code names, in its order.
func (t *Target) NamedBetween(start, end uint64) []uint64 {
	a := t.Analyse()
	defer a.Unlock()
	return a.References(start, end)
}

// ConstantArgument returns the nth argument of the call at pc, if the code fixes it.
func (t *Target) ConstantArgument(pc uint64, n int) (uint64, bool) {
	a := t.Analyse()
	defer a.Unlock()
	if start, _, ok := t.BoundsAround(pc); ok {
		if point := a.PointIn(start, pc); point != nil {
			return point.Argument(n).Constant()
		}
	}
	return 0, false
}

// PointIn returns what is known at pc in the function that starts at entry, or nil.
func (a *Analysis) PointIn(entry, pc uint64) *disasm.Point {
	if f := a.Function(entry); f != nil {
		return f.At(pc)
	}
	return nil
}

// ReleasesAtOnceInLoop reports whether the call that returns to pc takes a lock that the
// code releases before it does anything else, and whether it does so again and again.
func (t *Target) ReleasesAtOnceInLoop(pc uint64) bool {
	a := t.Analyse()
	defer a.Unlock()
	next, ok := a.ReleaseAfter(pc)
	if !ok {
		return false
	}
	start, _, _ := t.BoundsAround(pc - 1)
	take, release := a.PointIn(start, pc-1), a.PointIn(start, next)
	return take != nil && release != nil && take.Call != nil && release.Call != nil &&
		take.Call.Role == disasm.Takes && take.Call.Lock == release.Call.Lock && take.InLoop()
}
