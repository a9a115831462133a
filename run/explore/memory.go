package explore

// Threads switch only at the accesses to memory that were found to race. Each such instruction is a point.

// mostVisits is how often threads may stop at one point in a run. A hot loop then goes on at full speed.
const mostVisits = 256

// memory is what the machine knows of the racing accesses.
type memory struct {
	visits map[address]int // by the point's number
	owners map[address]*Object
	loads  map[load]observed
}

// load is one thread at one point.
type load struct {
	thread *Thread
	point  uint32
}

// observed is what a load has seen: an object after so many stores.
type observed struct {
	object *Object
	stores int
}

// access looks at a request to load or store, and returns its answer.
func (m *Machine) access(s *Step, r Request) Answer {
	if m.visits == nil {
		m.memory = memory{map[address]int{}, map[address]*Object{}, map[load]observed{}}
	}
	o, point, size := s.Object, r.Value>>8, uint64(r.Value&0xff)
	// Accesses are told apart by where they start, so the order of two that only overlap is not searched.
	m.Inexact = m.Inexact || size == 0
	for i := range size {
		at := address{o.Process, Memory, o.Address + i}
		m.Inexact = m.Inexact || m.owners[at] != nil && m.owners[at] != o
		m.owners[at] = o
	}
	if r.Op == Load {
		who, now := load{s.Thread, point}, observed{o, o.count}
		s.polls, m.loads[who] = m.loads[who] == now, now
	}
	at := address{o.Process, Memory, uint64(point)}
	if m.visits[at]++; m.visits[at] > mostVisits {
		m.Inexact = true
		return Refused
	}
	return Go
}
