package predict

import (
	"iter"
	"slices"

	"lockspy/run/trace"
)

// Hold is a lock that a thread holds, above those that it took before. It does not change.
type Hold struct {
	Lock  *Lock
	Stack uint64
	Epoch uint64
	Mode  trace.Mode

	round uint32
	key   uint64 // of the chain, in that round
	below *Hold
	// interest is that of its lock, while it is a suspect's.
	*interest
}

// down yields a hold and those below it.
func (h *Hold) down() iter.Seq[*Hold] {
	return func(yield func(*Hold) bool) {
		for ; h != nil && yield(h); h = h.below {
			continue
		}
	}
}

// All returns a hold and those below it, in the order in which they were taken.
func (h *Hold) All() []*Hold {
	holds := slices.Collect(h.down())
	slices.Reverse(holds)
	return holds
}

// Of returns the hold of a lock among these, or nil.
func (h *Hold) Of(lock *Lock) *Hold {
	for h != nil && h.Lock != lock {
		h = h.below
	}
	return h
}

// Same reports whether two chains have the same holds.
func (h *Hold) Same(other *Hold) bool {
	for h != other && h != nil && other != nil && h.is(other) {
		h, other = h.below, other.below
	}
	return h == other
}

func (h *Hold) is(other *Hold) bool {
	return h.Lock == other.Lock && h.Stack == other.Stack && h.Epoch == other.Epoch && h.Mode == other.Mode
}
