package predict

import (
	"maps"
	"slices"
)

// minAllowance is the work that a process may do before its first compaction, and at least between two.
const minAllowance = 1 << 16

// compact drops the requests that have been searched and that a later one stands for: if a
// request to come can overlap an earlier one of a thread, it can overlap that thread's last.
func (p *Predictor) compact(process *Process) {
	process.requests = process.latestRequests()
	process.forgetThreads()
	maps.DeleteFunc(p.threads, func(_ uint32, t *Thread) bool { return t.forgotten })
	process.forgetChannels()
	process.steps = nil
	process.work, process.allowance = 0, minAllowance+4*(len(process.requests)+len(process.threads)+len(process.channels))
	// Room that is not used costs no memory, and append would copy them five times over.
	process.requests = append(make([]Request, 0, len(process.requests)+process.allowance), process.requests...)
}

func (p *Process) latestRequests() []Request {
	// Threads that have exited count as one, of which two are kept because they may be needed at once.
	const keptOfExited = 2
	who := func(t *Thread) uint64 {
		if t.Exited {
			return 0
		}
		return uint64(t.Number)
	}
	samples := p.sampleDeadLocks()
	identity := func(lock *Lock) uint32 {
		if lock.Dead && !samples[lock] {
			return 0
		}
		return lock.number
	}

	p.round++
	type kept struct {
		count int32
		last  uint32 // the thread
	}
	seen := make(map[uint64]kept, len(p.requests)/2)
	first := len(p.requests)
	for _, r := range slices.Backward(p.requests) {
		if r.Lock != nil && identity(r.Lock) == 0 {
			continue
		}
		key := mix(r.key(p.round, identity), who(r.Thread))
		if r.Wait != nil {
			key = mix(key, who(r.Wait.For.Thread))
		}
		if k := seen[key]; k.last != r.Thread.Number && k.count < keptOfExited {
			seen[key] = kept{k.count + 1, r.Thread.Number}
			first--
			p.requests[first] = r
		}
	}
	return p.requests[first:]
}

// sampleDeadLocks picks the dead locks to keep. One that was taken under a lock, and had another
// taken under it, can still link a cycle that is yet to close. One of each such use is enough.
func (p *Process) sampleDeadLocks() map[*Lock]bool {
	type use struct{ under, over uint64 }
	uses := map[*Lock]use{}
	identity := func(lock *Lock) uint32 {
		if lock.Dead {
			return 0
		}
		return lock.number
	}
	p.round++
	for i := range p.requests {
		r := &p.requests[i]
		if r.Holds == nil {
			continue
		}
		if r.Lock != nil && r.Lock.Dead {
			u := uses[r.Lock]
			uses[r.Lock] = use{max(u.under, r.key(p.round, identity)), u.over}
		}
		if held := r.Holds.Lock; held.Dead {
			u := uses[held]
			uses[held] = use{u.under, max(u.over, r.key(p.round, identity))}
		}
	}
	newest := map[use]*Lock{}
	for lock, u := range uses {
		if u.under != 0 && u.over != 0 && (newest[u] == nil || newest[u].number < lock.number) {
			newest[u] = lock
		}
	}
	samples := map[*Lock]bool{}
	for _, lock := range newest {
		samples[lock] = true
	}
	return samples
}

func (p *Process) forgetThreads() {
	p.round++
	for i := range p.requests {
		p.requests[i].Thread.round = p.round
	}
	// The newest stays, for a join must know which that is.
	newest := p.threads[len(p.threads)-1]
	p.threads = slices.DeleteFunc(p.threads, func(t *Thread) bool {
		t.forgotten = t.Exited && t.round != p.round && t != newest && (t.Holds() == nil || t.Holds().Lock.Dead)
		if t.forgotten {
			t.origin = nil
		}
		return t.forgotten
	})
	maps.DeleteFunc(p.handles, func(_ uint64, t *Thread) bool { return t.joined })
}

// forgetChannels drops futexes and onces, which nothing destroys, when they have become too many.
func (p *Process) forgetChannels() {
	const maxKept = 1 << 16
	crowded := len(p.channels) > maxKept
	maps.DeleteFunc(p.channels, func(_ uint64, c *Channel) bool {
		maps.DeleteFunc(c.waiters, func(t *Thread, _ int) bool { return t.Exited })
		maps.DeleteFunc(c.signallers, func(t *threadID, _ int) bool { return t.forgotten })
		return crowded && !c.opened && c.signallers == nil && c.tokens == nil && c.generation == nil
	})
}
