package predict

import "slices"

func (dep *dependency) last() *Request { return dep.times[len(dep.times)-1] }

func (dep *dependency) time() *Request { return dep.times[dep.next] }

// overlap looks for a time of each dependency such that all can be at once, and leaves them in next.
// A time that must end before one of another dependency is of no use with any later one either.
func (s *search) overlap(path []*dependency, closed bool) bool {
	for _, dep := range path {
		dep.next = 0
	}
	for settled := false; !settled; {
		settled = true
		for i, dep := range path {
			var awaited *dependency
			if closed || i+1 < len(path) {
				awaited = path[(i+1)%len(path)]
			}
			for s.isTooEarly(dep.time(), path, awaited) {
				settled = false
				if dep.next++; dep.next == len(dep.times) {
					return false
				}
			}
		}
	}
	return true
}

func (s *search) isTooEarly(r *Request, path []*dependency, awaited *dependency) bool {
	s.budget -= len(path)
	if r.Wait != nil && (awaited != nil && awaited.time().Epoch > r.Wait.For.Epoch || s.hasOtherWayOut(r)) {
		return true
	}
	return slices.ContainsFunc(path, func(other *dependency) bool { return other.time().after(r.Moment) })
}

// hasOtherWayOut reports whether a third thread would end a wait, and needs no lock of the waiter's to do so.
func (s *search) hasOtherWayOut(r *Request) bool {
	return slices.ContainsFunc(r.Wait.alternatives(), func(post *Moment) bool {
		dependencies := s.threads[post.Thread]
		s.budget -= len(dependencies)
		return !slices.ContainsFunc(dependencies, func(dep *dependency) bool {
			return dep.Lock != nil && waitsFor(dep.Request, r) &&
				slices.ContainsFunc(dep.times, func(t *Request) bool { return t.Epoch <= post.Epoch && !r.after(t.Moment) })
		})
	})
}
