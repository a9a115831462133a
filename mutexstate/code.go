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

// BoundsAround returns the bounds of the function at pc, by its unwind table, which stripping leaves.
func (t *Target) BoundsAround(pc uint64) (start, end uint64, ok bool) {
	if m := t.Space.Module(pc); m != nil {
		if row := m.Row(pc); row != nil {
			return row.Start + m.Bias, row.End + m.Bias, true
		}
	}
	return 0, 0, false
}

// IsPart reports whether the code at start is a split-off part of a function, such as a .cold part. It then starts with a frame.
func (t *Target) IsPart(start uint64) bool {
	return disasm.HasFrame(t.Arch, t.Space.Module(start).Row(start))
}

// NamedBetween returns the addresses that the instructions from start to end refer to, in order.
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
