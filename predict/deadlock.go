package predict

import (
	"slices"
)

// Deadlock is a cycle that some schedule reaches.
type Deadlock struct {
	Process *Process
	// Each party waits for the next, and the last for the first.
	Parties []*Party
	// Schedule is an order in which they can take the locks that they hold.
	Schedule []Taking
	// Steps are all that the process had done, or nil if that was too much to keep.
	Steps []Step
}

// Party is one thread of a Deadlock.
type Party struct {
	Request
	// Held is what the party before it wants. It is nil if that one waits for the thread
	// itself, or is a reader that this writer holds back.
	Held *Hold
}

// Taking is a party taking one of its locks.
type Taking struct {
	*Party
	Hold *Hold
}

// Behind reports whether the i-th party is a reader that waits only because the next one does.
func (d *Deadlock) Behind(i int) bool {
	return d.Parties[i].Lock != nil && d.Parties[(i+1)%len(d.Parties)].Held == nil
}

func (s *search) deadlock() *Deadlock {
	d := &Deadlock{Process: s.process, Steps: s.process.steps}
	for i, h := range s.path {
		before := s.path[(i+len(s.path)-1)%len(s.path)]
		d.Parties = append(d.Parties, &Party{*h.time(), h.time().Holds.Of(before.Lock)})
	}
	return d
}

// schedule orders the takings, and reports whether there is an order. A party that used a lock
// on the way to its request must have done so before another party took that lock for good.
func (s *search) schedule(d *Deadlock) bool {
	var takings []Taking
	byLock := map[*Lock][]int{}
	for _, party := range d.Parties {
		for _, hold := range party.Holds.All() {
			byLock[hold.Lock] = append(byLock[hold.Lock], len(takings))
			takings = append(takings, Taking{party, hold})
		}
	}
	before := make([][]int, len(takings))
	for i, taking := range takings {
		for _, passed := range s.passedUnder(taking) {
			for _, j := range byLock[passed.Lock] {
				if takings[j].Party != taking.Party && passed.Mode.Excludes(takings[j].Hold.Mode) {
					before[j] = append(before[j], i)
				}
			}
		}
		if taking.Hold.below != nil {
			before[i] = append(before[i], i-1)
		}
	}

	const visiting, placed = 1, 2
	state := make([]int, len(takings))
	var place func(i int) bool
	place = func(i int) bool {
		if state[i] == 0 {
			state[i] = visiting
			if slices.ContainsFunc(before[i], func(j int) bool { return !place(j) }) {
				return false
			}
			state[i], d.Schedule = placed, append(d.Schedule, takings[i])
		}
		return state[i] == placed
	}
	// What others have learnt of comes first.
	for _, all := range []bool{false, true} {
		for i, taking := range takings {
			if (all || d.IsKnown(taking)) && !place(i) {
				return false
			}
		}
	}
	return true
}

// IsKnown reports whether another party can reach its request only after this taking.
func (d *Deadlock) IsKnown(t Taking) bool {
	return slices.ContainsFunc(d.Parties, func(other *Party) bool { return other != t.Party && other.Knows(t.Thread) >= t.Hold.Epoch })
}

// passedUnder returns the locks that a party used between a taking and its request.
func (s *search) passedUnder(t Taking) []Hold {
	if s.requestsOf == nil {
		s.requestsOf = map[*Thread][]*Request{}
		for i := range s.process.requests {
			r := &s.process.requests[i]
			s.requestsOf[r.Thread] = append(s.requestsOf[r.Thread], r)
		}
	}
	var passed []Hold
	for _, r := range s.requestsOf[t.Thread] {
		if s.budget--; *r == t.Request {
			break
		}
		if r.Lock == nil || r.Epoch < t.Hold.Epoch {
			continue
		}
		if hold := r.Holds.Of(t.Hold.Lock); hold != nil && hold.Stack == t.Hold.Stack && t.Holds.Of(r.Lock) == nil && (r.Lock != t.Lock || r.Stack != t.Stack) {
			passed = append(passed, Hold{Lock: r.Lock, Mode: r.Mode})
		}
		if r.Lock == t.Hold.Lock && r.Stack == t.Hold.Stack {
			// What it held then and has released since, hand over hand. Only the last time counts.
			passed = passed[:0]
			for hold := range r.Holds.down() {
				if t.Holds.Of(hold.Lock) == nil {
					passed = append(passed, *hold)
				}
			}
		}
	}
	return passed
}
