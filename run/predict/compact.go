package predict

import (
	"maps"
	"slices"
)

// minAllowance is the work that a process may do before its first compaction, and at least between two.
const minAllowance = 1 << 17

// entriesPerWork is how many entries of the requestLog take the memory of one unit of work.
const entriesPerWork = 5

func (p *Process) unsearched() int { return int(p.requests.entries.len) - p.searched }

// isCrowded reports whether a compaction is due. Each live lock is expected to have a few requests that none would drop.
func (p *Process) isCrowded() bool {
	return p.work+p.unsearched()/entriesPerWork > p.allowance+p.locks.alive
}

// compact drops the requests that have been searched and that a later one stands for: if a
// request to come can overlap an earlier one of a thread, it can overlap that thread's last.
func (p *Predictor) compact(process *Process) {
	process.keepRequests(process.latestRequests())
	process.forgetThreads()
	process.forgetLocks()
	maps.DeleteFunc(p.threads, func(_ uint32, t *Thread) bool { return t.forgotten })
	p.recent = nil
	process.forgetChannels()
	process.steps = nil
	process.work, process.searched = 0, int(process.requests.entries.len)
	process.allowance = minAllowance + 3*(process.searched/entriesPerWork+int(process.requests.forms.len)+len(process.threads)+len(process.channels))
}

// latestRequests tells for each request whether to keep it.
func (p *Process) latestRequests() []bool {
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
	seen, keep := make(map[uint64]kept, p.searched), make([]bool, p.requests.entries.len)
	var room unpacked
	for i := range slices.Backward(keep) {
		r := p.unpack(uint32(i), &room)
		if r.Lock != nil && identity(r.Lock) == 0 {
			continue
		}
		key := r.keyWithThreads(p.round, identity, who)
		if k := seen[key]; k.last != r.Thread.Number && k.count < keptOfExited {
			seen[key], keep[i] = kept{k.count + 1, r.Thread.Number}, true
		}
	}
	return keep
}

func (p *Process) keepRequests(keep []bool) {
	var kept requestLog
	moved := make([]uint32, p.requests.forms.len) // each form's new index, plus 1
	for i := range p.requests.entries.len {
		if e := *p.requests.entries.at(i); keep[i] {
			if moved[e.form] == 0 {
				moved[e.form] = 1 + kept.forms.add(*p.requests.forms.at(e.form))
			}
			kept.entries.add(entry{moved[e.form] - 1, e.held, e.wanted})
		}
	}
	p.requests = kept
}

// forgetLocks drops the dead locks that no request or thread refers to, and numbers the rest afresh.
func (p *Process) forgetLocks() {
	old, entries := p.locks, &p.requests.entries
	used := make([]bool, old.byNumber.len)
	p.round++
	use := func(h *Hold) {
		for ; h != nil && h.round != p.round; h = h.below {
			used[h.Lock.number], h.round = true, p.round
		}
	}
	for i := range entries.len {
		e := entries.at(i)
		used[e.held], used[e.wanted] = true, true
		use(p.requests.forms.at(e.form).below)
	}
	for _, t := range p.threads {
		use(t.Holds())
	}

	p.locks = newLockTable(len(old.buckets))
	moved := make([]uint32, len(used))
	for number := uint32(1); number < old.byNumber.len; number++ {
		if lock := old.at(number); !lock.Dead || used[number] {
			p.locks.add(lock)
			moved[number] = lock.number
		}
	}
	for i := range entries.len {
		e := entries.at(i)
		e.held, e.wanted = moved[e.held], moved[e.wanted]
	}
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
	var room unpacked
	for i := range p.requests.entries.len {
		r := p.unpack(i, &room)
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
	for i := range p.requests.forms.len {
		p.requests.forms.at(i).Thread.round = p.round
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
