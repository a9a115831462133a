package predict

import "slices"

// takingOrder orders the takings of a deadlock. A party that used a lock on the way to its request
// must have done so before another party took that lock for good.
type takingOrder struct {
	takings []Taking
	byLock  map[*Lock][]int
	before  [][]int // the takings that each must follow
}

// schedule gives a deadlock its Schedule, and reports whether there is one.
func (s *search) schedule(d *Deadlock) bool {
	o := &takingOrder{byLock: map[*Lock][]int{}}
	for _, party := range d.Parties {
		for _, hold := range party.Holds.All() {
			var own []int
			if hold.below != nil {
				own = []int{len(o.takings) - 1}
			}
			o.byLock[hold.Lock] = append(o.byLock[hold.Lock], len(o.takings))
			o.takings, o.before = append(o.takings, Taking{party, hold}), append(o.before, own)
		}
	}
	for _, party := range d.Parties {
		requests := s.requestsOf(party.Thread)
		s.budget -= len(requests)
		o.addWay(party, requests)
	}

	const visiting, placed = 1, 2
	state := make([]int, len(o.takings))
	var place func(i int) bool
	place = func(i int) bool {
		if state[i] == 0 {
			state[i] = visiting
			if slices.ContainsFunc(o.before[i], func(j int) bool { return !place(j) }) {
				return false
			}
			state[i], d.Schedule = placed, append(d.Schedule, o.takings[i])
		}
		return state[i] == placed
	}
	// What others have learnt of comes first.
	for _, all := range []bool{false, true} {
		for i, taking := range o.takings {
			if (all || d.IsKnown(taking)) && !place(i) {
				return false
			}
		}
	}
	return true
}

func (s *search) requestsOf(t *Thread) []uint32 {
	if log := &s.process.requests; s.byThread == nil {
		s.byThread = map[*Thread][]uint32{}
		for i := range log.entries.len {
			thread := log.forms.at(log.entries.at(i).form).Thread
			s.byThread[thread] = append(s.byThread[thread], i)
		}
	}
	return s.byThread[t]
}

// addWay reads a party's requests backwards from the one in the deadlock, until each of its locks is taken.
func (o *takingOrder) addWay(party *Party, requests []uint32) {
	open := map[*Lock]int{}
	for hold := range party.Holds.down() {
		open[hold.Lock] = o.byLock[hold.Lock][slices.IndexFunc(o.byLock[hold.Lock], func(i int) bool { return o.takings[i].Party == party })]
	}
	var room unpacked
	for end, _ := slices.BinarySearch(requests, party.index); end > 0 && len(open) > 0; end-- {
		r := party.Thread.Process.unpack(requests[end-1], &room)
		if i, ok := open[r.Lock]; ok && r.Stack == o.takings[i].Hold.Stack {
			delete(open, r.Lock)
			if r.Holds.Same(o.takings[i].Hold.below) {
				continue
			}
			for hold := range r.Holds.down() { // some were released since, hand over hand
				o.addPass(i, hold)
			}
		} else if len(o.byLock[r.Lock]) > 0 && (r.Lock != party.Lock || r.Stack != party.Stack) {
			for hold := range r.Holds.down() {
				if i, ok := open[hold.Lock]; ok && hold.Stack == o.takings[i].Hold.Stack && r.Epoch >= o.takings[i].Hold.Epoch {
					o.addPass(i, &Hold{Lock: r.Lock, Mode: r.Mode})
				}
			}
		}
	}
}

// addPass notes that the party of a taking needed another lock for a while, at that taking or after it.
func (o *takingOrder) addPass(i int, passed *Hold) {
	for _, j := range o.byLock[passed.Lock] {
		if o.takings[j].Party != o.takings[i].Party && passed.Mode.Excludes(o.takings[j].Hold.Mode) {
			o.before[j] = append(o.before[j], i)
		}
	}
}
