package predict

import "slices"

// span is a wait under locks. They were held all through whatever another thread did that
// came after their taking and before the wait's end, and so are that thread's gate too.
type span struct {
	holds *Hold
	end   *Moment
}

func (p *Process) addSpan(holds *Hold, end *Moment) {
	const remembered = 256
	if holds == nil {
		return
	}
	if last := len(p.spans) - 1; last >= 0 && p.spans[last].holds.Same(holds) && p.spans[last].end.Thread == end.Thread {
		p.spans = p.spans[:last]
	}
	p.spans = append(p.spans[max(len(p.spans)+1-remembered, 0):], span{holds, end})
}

// sharesGate reports whether a lock that is held on behalf of one dependency of the path keeps another out.
func (s *search) sharesGate() bool {
	type gate struct {
		*Hold
		holder *Thread
	}
	gates := map[*Lock][]gate{}
	for _, dep := range s.path {
		for hold := range dep.time().Holds.down() {
			gates[hold.Lock] = append(gates[hold.Lock], gate{hold, dep.Thread})
		}
	}
	for _, dep := range s.path {
		s.budget -= len(s.process.spans)
		for _, span := range s.process.spans {
			holder := span.end.Thread
			for hold := range span.holds.down() {
				if holder == dep.Thread || hold.Lock.Disowned || !span.end.after(dep.time().Moment) || dep.time().Knows(holder) < hold.Epoch {
					continue
				}
				if slices.ContainsFunc(gates[hold.Lock], func(other gate) bool { return other.holder != holder && other.Mode.Excludes(hold.Mode) }) {
					return true
				}
				gates[hold.Lock] = append(gates[hold.Lock], gate{hold, holder})
			}
		}
	}
	return false
}
