package disasm

import "slices"

// NearTestAndSet reports whether an atomic swap lies a few instructions on from pc, with no call between. It is
// cheap, for it follows no values, and tells whether Point.Retries is worth asking.
func (c *Code) NearTestAndSet(pc uint64) bool {
	const farthest = 48
	for queue, i := []uint64{pc}, 0; i < min(len(queue), farthest); i++ {
		in := c.decode(queue[i])
		if slices.ContainsFunc(in.effects, func(e effect) bool { return e.isAtomic() && e.action != fetchAdd }) {
			return true
		}
		var next []uint64
		if in.flow == flowNext || in.flow == flowBranch {
			next = append(next, queue[i]+in.size)
		}
		if in.flow == flowJump || in.flow == flowBranch {
			next = append(next, in.target)
		}
		queue = append(queue, slices.DeleteFunc(next, func(pc uint64) bool { return slices.Contains(queue, pc) })...)
	}
	return false
}

// Retries returns the lock that the code tries again and again, if this point is in a loop that does nothing
// else but pause, and that only success can leave. That is a spinlock, even if it is wholly inlined.
func (p *Point) Retries() (lock Value, ok bool) {
	f, seen := p.function, map[*block]bool{p.block: true}
	for queue := []*block{p.block}; len(queue) > 0; queue = queue[1:] {
		b := queue[0]
		for _, in := range b.instructions {
			if c := f.calls[in.pc]; in.syscall || c != nil && c.Role != Pauses && c.atomic == nil {
				return lock, false
			}
			for _, e := range f.events[in.pc] {
				if !e.sets || ok && e.lock != lock {
					return lock, false
				}
				lock, ok = e.lock, true
			}
		}
		if b.exit != nil {
			return lock, false
		}
		for n, next := range b.next {
			if next != nil && b.out[n] != nil && !seen[next] && (!ok || !b.out[n].holdsMore(b.in, lock)) {
				seen[next], queue = true, append(queue, next)
			}
		}
	}
	return lock, ok && p.InLoop()
}

// holdsMore reports whether a lock has surely been taken since an earlier state.
func (s *state) holdsMore(earlier *state, lock Value) bool {
	now, before := s.find(lock), earlier.find(lock)
	return now != nil && now.least > 0 && (before == nil || now.least > before.least)
}
