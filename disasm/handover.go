package disasm

import (
	"slices"
	"strings"
)

// This file tells whether a lock that a function has taken may be released out of its sight.

// wakesOthers reports whether a function sets another thread to work, by its raw name.
func wakesOthers(name string) bool {
	switch strings.TrimLeft(name, "_") {
	case "write", "writev", "send", "sendto", "sendmsg", "eventfd_write", "mq_send", "thrd_create":
		return true
	default:
		operation := ActionOf(name).Operation
		return operation == Signals || operation == Starts
	}
}

// MayHaveHandedOver reports whether code that could release a lock unseen may have run since the function took it: a callback,
// or a thread that was woken. For a lock that it has not taken, such as the zero Value, that is since it was entered.
func (p *Point) MayHaveHandedOver(lock Value) (may bool) {
	f := p.function
	f.Walk(p.block.instructions[p.index].pc, true, func(pc uint64) bool {
		may = may || f.calls[pc] != nil && f.calls[pc].delegates
		return may || slices.ContainsFunc(f.events[pc], func(e event) bool { return e.takes && e.lock == lock })
	})
	return may
}

// Release is a release that lies ahead of a point.
type Release struct {
	// Lock is the zero Value for a callee that was too much work to read, which may release any.
	Lock Value
	// Unlocks says that it looks like an unlock, and neither like a counter's atomic instruction nor like the pending call's own business.
	Unlocks bool
}

// ReleasesAhead returns the locks that some way on from this point releases without taking them first.
// The call at the point counts, but not what it takes if hasTaken says that it has done so already.
func (p *Point) ReleasesAhead(hasTaken bool) (releases []Release) {
	f := p.function
	seen := map[*block]bool{}
	var walk func(b *block, from int, taken []Value)
	walk = func(b *block, from int, taken []Value) {
		for i, in := range b.instructions[from:] {
			isPending := b == p.block && from+i == p.index // its insides are in the next frame
			if c := f.calls[in.pc]; c != nil && c.cutAt > 0 && !isPending {
				releases = append(releases, Release{Unlocks: true})
			}
			for _, e := range f.events[in.pc] {
				switch j := slices.Index(taken, e.lock); {
				case e.takes && isPending && hasTaken:
				case e.takes:
					taken = append(slices.Clip(taken), e.lock)
				case j >= 0:
					taken = slices.Delete(slices.Clone(taken), j, j+1)
				default:
					releases = append(releases, Release{e.lock, e.unlocks && !isPending})
				}
			}
		}
		for n, next := range b.next {
			if next != nil && b.out[n] != nil && !seen[next] {
				seen[next] = true
				walk(next, 0, taken)
			}
		}
	}
	walk(p.block, p.index, nil)
	return releases
}

// InLibc reports whether the function at this point is one of a shared C library.
func (p *Point) InLibc() bool { return p.function.inLibc }
