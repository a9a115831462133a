package disasm

import "slices"

// shape tells a lock's own function by what it does to the first words of its first argument, which serves where
// there are no names. Only such functions work atomically on those words, if the argument is a lock at all.
func (f *Function) shape() Role {
	const guardPending = 0x100 // libstdc++'s mark on a static variable that is being initialised
	const busy = 16            // EBUSY
	var touches, swaps, takes, releases, isGuard bool
	for _, e := range f.ownAtomics() {
		touches, takes = true, takes || e.takes && e.atomic != swap // that may as well set a flag
		swaps = swaps || e.atomic != fetchAdd
		releases = releases || e.lock.offset == 0 && (e.atomic == swap && e.written == Value{} || e.atomic == fetchAdd && e.written.term == nil && e.written.offset < 0)
		isGuard = isGuard || e.takes && e.written == constant(guardPending)
	}
	if !touches || takes && releases || f.size() > largestPrimitive {
		return NoRole
	}
	var sleeps, entersKernel, saysBusy bool
	for _, b := range f.blocks {
		saysBusy = saysBusy || slices.ContainsFunc(append(slices.Clip(b.out), b.exit), func(s *state) bool { return s != nil && s.registers[0] == constant(busy) })
		for _, in := range b.instructions {
			c := f.calls[in.pc]
			if b.in == nil || !in.syscall && (c == nil || c.atomic != nil || c.Role == Exchanges) {
				continue
			}
			if c != nil && c.Role == Takes && in.flow == flowCall {
				return NoRole // it uses a lock, with the quick way inlined
			}
			entersKernel = entersKernel || in.syscall
			sleeps = sleeps || c != nil && c.Role == Takes || (c == nil || c.Role != Ends) && b.loopsThrough()
		}
	}
	switch {
	case isGuard:
		return TriesForTrue
	case sleeps && swaps:
		return Takes
	case takes || swaps && saysBusy:
		return Tries
	case swaps && entersKernel:
		return Releases
	default:
		return NoRole
	}
}

// ownAtomics returns the atomic actions on the first two words of the first argument.
func (f *Function) ownAtomics() (own []event) {
	object := entryValue(f.arguments[0])
	for _, events := range f.events {
		own = append(own, events...)
	}
	return slices.DeleteFunc(own, func(e event) bool { return !e.atomic.isAtomic() || e.lock != object && e.lock != object.Plus(4) })
}
