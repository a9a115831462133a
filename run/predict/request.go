package predict

import (
	"iter"
	"math/bits"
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

// Request is a thread at a point where it may have to wait.
type Request struct {
	*Moment
	Holds *Hold
	Stack uint64
	// It wants either Lock in Mode, or else what Wait says.
	Lock *Lock
	Wait *Wait
	Mode trace.Mode

	index uint32 // in the requestLog
}

// Wait is a wait for another thread to get somewhere: to its exit, a post or a barrier.
type Wait struct {
	Kind    trace.Kind // Joined, Consumed or Passed
	Channel *Channel   // nil for a join
	// By is the epoch whose end ended the wait. For is that one, or one that ends in the start of its thread.
	By, For *Moment
	// others are posts of other threads, which would have done as well.
	others *[]*Moment
}

// end returns a moment after which the request is sure to be granted.
func (r *Request) end() *Moment {
	if r.Wait != nil {
		return r.Wait.For
	}
	return r.Moment
}

func (w *Wait) alternatives() []*Moment {
	if w == nil || w.others == nil {
		return nil
	}
	return *w.others
}

// chainKey hashes a chain of holds. A lock's identity must not change within a round.
func (h *Hold) chainKey(round uint32, identity func(*Lock) uint32) uint64 {
	if h == nil {
		return 0
	}
	if h.round != round {
		h.round, h.key = round, mix(h.below.chainKey(round, identity)+h.Stack, uint64(identity(h.Lock))<<8|uint64(h.Mode))
	}
	return h.key
}

// key hashes what a request holds and wants, and where, but not who makes it or when.
func (r *Request) key(round uint32, identity func(*Lock) uint32) uint64 {
	wants := uint64(r.Mode)
	if r.Lock != nil {
		wants |= uint64(identity(r.Lock)) << 8
	}
	return mix(r.Holds.chainKey(round, identity)+r.Stack, wants)
}

func byNumber(lock *Lock) uint32 { return lock.number }

func mix(hash, value uint64) uint64 {
	high, low := bits.Mul64(hash^value^0x2545f4914f6cdd1d, 0x9e3779b97f4a7c15)
	return high ^ low + hash
}
