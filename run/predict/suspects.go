package predict

import "lockspy/run/trace"

// dependency is the requests of one thread that differ only in when they were made, oldest first.
type dependency struct {
	*Request // the first
	times    []*Request
	// holds are those that another thread wants.
	holds []*Hold

	next int  // the time that is being tried
	done bool // every cycle through it has been tried
}

// suspects are the dependencies that lie on a cycle of the lock order. Most programs have none.
type suspects struct {
	all     []*dependency
	holders map[*Lock][]*gated
	writers map[*Lock][]*dependency
	threads map[*Thread][]*dependency
}

// gated are dependencies of one thread that all hold one lock. A path with either can pass them over at once.
type gated struct {
	barred
	dependencies []*dependency
}

type barred struct {
	thread *Thread
	gate   *interest // or nil
}

func (p *Process) suspects() *suspects {
	o := p.lockOrder()
	if o == nil {
		return nil
	}

	p.round++
	s := &suspects{holders: map[*Lock][]*gated{}, writers: map[*Lock][]*dependency{}, threads: map[*Thread][]*dependency{}}
	dependencies := map[uint64]*dependency{}
	for i := range p.requests.entries.len {
		e := p.requests.entries.at(i)
		cycle := o.cycles[o.target(e)]
		if cycle == 0 {
			continue
		}
		f, lock := p.requests.forms.at(e.form), p.locks.at(e.wanted)
		writes := lock != nil && lock.Sort() == trace.RWLock && !f.mode.Has(trace.Read)
		awaited := o.cycles[o.threads[f.Thread]] == cycle
		if lock != nil && lock.Disowned || !writes && !awaited && o.cycles[e.held] != cycle {
			continue
		}
		r := p.unpack(i, new(unpacked))
		key := mix(r.key(p.round, byNumber), uint64(r.Thread.Number))
		if r.Wait != nil {
			key = mix(key, uint64(r.Wait.For.Thread.Number))
		}
		if dependencies[key] == nil {
			dependencies[key] = s.add(r, writes, awaited)
		}
		dependencies[key].times = append(dependencies[key].times, r)
	}
	s.findHolders()
	return s
}

func (s *suspects) add(r *Request, writes, awaited bool) *dependency {
	h := &dependency{Request: r}
	s.all = append(s.all, h)
	if writes {
		s.writers[h.Lock] = append(s.writers[h.Lock], h)
	}
	if awaited {
		s.threads[h.Thread] = append(s.threads[h.Thread], h)
	}
	return h
}

// interest is how the suspects use a lock.
type interest struct {
	dependencies int     // that hold it
	wantedBy     *Thread // one that wants it
	several      bool    // others do too
	// onPath counts the readers on the path of the search, and is -1 for any other hold.
	onPath int32
}

func (s *suspects) measureInterest() {
	interests := map[*Lock]*interest{}
	for _, h := range s.all {
		for hold := range h.Holds.down() {
			if interests[hold.Lock] == nil {
				interests[hold.Lock] = new(interest)
			}
			hold.interest = interests[hold.Lock]
			hold.dependencies++
		}
	}
	for _, h := range s.all {
		if in := interests[h.Lock]; in != nil {
			in.several = in.several || in.wantedBy != nil && in.wantedBy != h.Thread
			in.wantedBy = h.Thread
		}
	}
}

// findHolders notes the holds that another thread's dependency wants.
func (s *suspects) findHolders() {
	s.measureInterest()
	type group struct {
		held *Lock
		barred
	}
	groups := map[group]*gated{}
	for _, h := range s.all {
		gate := likelyGate(h)
		for hold := range h.Holds.down() {
			if by := hold.wantedBy; by == nil || by == h.Thread && !hold.several {
				continue
			}
			key := group{hold.Lock, barred{h.Thread, gate}}
			if groups[key] == nil {
				groups[key] = &gated{barred: key.barred}
				s.holders[hold.Lock] = append(s.holders[hold.Lock], groups[key])
			}
			h.holds, groups[key].dependencies = append(h.holds, hold), append(groups[key].dependencies, h)
		}
	}
}

// likelyGate returns the lock that most dependencies hold, of those that this one has to itself.
func likelyGate(h *dependency) (gate *interest) {
	for hold := range h.Holds.down() {
		if !hold.Mode.Has(trace.Read) && (gate == nil || hold.dependencies >= gate.dependencies) {
			gate = hold.interest
		}
	}
	return gate
}
