package predict

import "math/bits"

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

// keyWithThreads also hashes who makes the request, and whom it waits for.
func (r *Request) keyWithThreads(round uint32, identity func(*Lock) uint32, who func(*Thread) uint64) uint64 {
	key := mix(r.key(round, identity), who(r.Thread))
	if r.Wait != nil {
		key = mix(key, who(r.Wait.For.Thread))
	}
	return key
}

func lockNumber(lock *Lock) uint32 { return lock.number }

func threadNumber(t *Thread) uint64 { return uint64(t.Number) }

func mix(hash, value uint64) uint64 {
	high, low := bits.Mul64(hash^value^0x2545f4914f6cdd1d, 0x9e3779b97f4a7c15)
	return high ^ low + hash
}
