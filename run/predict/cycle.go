package predict

import "slices"

func edgeKey(dep *dependency, held *Hold) uint64 {
	if held == nil {
		return dep.Stack
	}
	return mix(dep.Stack, held.Stack)
}

func (s *search) isBlamed(dep *dependency) bool {
	return !slices.ContainsFunc(dep.holds, func(held *Hold) bool { return !s.predictor.blamed[mix(s.salt, edgeKey(dep, held))] })
}

// wantedOf returns the lock that the dependency before the i-th of a cycle wants, or nil.
func (s *search) wantedOf(i int) *Lock { return s.path[(i+len(s.path)-1)%len(s.path)].Lock }

// close judges a path whose last dependency waits for its first.
func (s *search) close() {
	p := s.predictor
	edges := make([]uint64, len(s.path))
	for i, dep := range s.path {
		edges[i] = edgeKey(dep, dep.Holds.Of(s.wantedOf(i)))
	}
	s.budget -= len(edges)
	slices.Sort(edges)
	stacks := s.salt
	for _, edge := range slices.Compact(slices.Clone(edges)) {
		stacks = mix(stacks, edge)
	}
	if p.judged[stacks] || !s.overlap(s.path, true) || s.sharesGate() {
		return
	}
	deadlock := s.deadlock()
	lines := p.Lines(deadlock)
	if first := p.found[lines]; first == nil || !slices.Contains(first.Binaries, s.binary) {
		if !s.schedule(deadlock) {
			return
		}
		p.keep(deadlock, lines, s.binary)
	}
	p.judged[stacks] = true
	for _, edge := range edges {
		p.blamed[mix(s.salt, edge)] = true
	}
}

// keep adds a deadlock, or else its binary to the one that has the same lines.
func (p *Predictor) keep(d *Deadlock, lines, binary string) {
	switch {
	case p.found[lines] != nil:
	case len(p.deadlocks) < maxDeadlocks:
		p.found[lines], p.deadlocks = d, append(p.deadlocks, d)
	default:
		p.found[lines], p.cutShort = new(Deadlock), true
	}
	p.found[lines].Binaries = append(p.found[lines].Binaries, binary)
}
