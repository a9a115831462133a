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
	thread       *Thread
	gate         *interest // or nil
	dependencies []*dependency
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
		key := r.keyWithThreads(p.round, lockNumber, threadNumber)
		if dependencies[key] == nil {
			dependencies[key] = s.add(r, writes, awaited)
		}
		dependencies[key].times = append(dependencies[key].times, r)
	}
	s.findHolders()
	return s
}

func (s *suspects) add(r *Request, writes, awaited bool) *dependency {
	dep := &dependency{Request: r}
	s.all = append(s.all, dep)
	if writes {
		s.writers[dep.Lock] = append(s.writers[dep.Lock], dep)
	}
	if awaited {
		s.threads[dep.Thread] = append(s.threads[dep.Thread], dep)
	}
	return dep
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
	for _, dep := range s.all {
		for hold := range dep.Holds.down() {
			if interests[hold.Lock] == nil {
				interests[hold.Lock] = new(interest)
			}
			hold.interest = interests[hold.Lock]
			hold.dependencies++
		}
	}
	for _, dep := range s.all {
		if in := interests[dep.Lock]; in != nil {
			in.several = in.several || in.wantedBy != nil && in.wantedBy != dep.Thread
			in.wantedBy = dep.Thread
		}
	}
}

// findHolders notes the holds that another thread's dependency wants.
func (s *suspects) findHolders() {
	s.measureInterest()
	type group struct {
		held   *Lock
		thread *Thread
		gate   *interest
	}
	groups := map[group]*gated{}
	for _, dep := range s.all {
		gate := likelyGate(dep)
		for hold := range dep.Holds.down() {
			if by := hold.wantedBy; by == nil || by == dep.Thread && !hold.several {
				continue
			}
			key := group{hold.Lock, dep.Thread, gate}
			if groups[key] == nil {
				groups[key] = &gated{thread: dep.Thread, gate: gate}
				s.holders[hold.Lock] = append(s.holders[hold.Lock], groups[key])
			}
			dep.holds, groups[key].dependencies = append(dep.holds, hold), append(groups[key].dependencies, dep)
		}
	}
}

// likelyGate returns the lock that most dependencies hold, of those that this one has to itself.
func likelyGate(dep *dependency) (gate *interest) {
	for hold := range dep.Holds.down() {
		if !hold.Mode.Has(trace.Read) && (gate == nil || hold.dependencies >= gate.dependencies) {
			gate = hold.interest
		}
	}
	return gate
}
