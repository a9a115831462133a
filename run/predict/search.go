package predict

import (
	"hash/crc32"
	"iter"
	"math"
	"slices"
	"sort"

	"lockspy/run/trace"
)

// The search is exponential at worst, so it has a budget of steps: some for each unit of
// work since the last search, more for the last search of a process, and a few for each dependency
// in any case, so that one tangled part of a program does not hide a plain bug in another.
const (
	stepsPerWork  = 40
	finalSteps    = 5_000_000
	stepsPerStart = 100
	maxDeadlocks  = 200
	// exhaustive is the length beyond which a cycle is looked for only if it has an edge that no deadlock has
	// yet. One bug between many locks makes countless longer cycles, with nothing new in them.
	exhaustive = 3
)

// search tries paths of dependencies, in which each waits for the next.
type search struct {
	*suspects
	predictor *Predictor
	process   *Process
	binary    string
	salt      uint64 // of the binary, since stacks in a library are the same in all
	budget    int

	byThread map[*Thread][]uint32 // the indices of requests, once a cycle has needed it

	path []*dependency
}

func (p *Predictor) search(process *Process, final bool) {
	s := &search{suspects: process.suspects(), predictor: p, process: process}
	if s.suspects == nil {
		return
	}
	s.binary = p.Binary(process)
	s.salt = uint64(crc32.ChecksumIEEE([]byte(s.binary)))
	// Short cycles first: they are the likeliest, and the cheapest to find.
	for _, limit := range []int{2, exhaustive, 5, math.MaxInt} {
		if s.budget = stepsPerWork * (process.work + process.unsearched()); final {
			s.budget += finalSteps
		}
		for _, h := range s.all {
			h.done = false
		}
		for _, h := range s.all {
			if len(h.holds) == 0 || s.isDeadEnd(h) || limit > exhaustive && s.isBlamed(h) {
				continue
			}
			s.budget = max(s.budget, stepsPerStart)
			s.extend(h, limit)
			h.done = true
			p.cutShort = p.cutShort || s.budget <= 0 && !s.isBlamed(h)
		}
	}
}

// extend tries every cycle that goes on from the path through h, which must be able to join it.
func (s *search) extend(h *dependency, limit int) {
	s.push(h)
	defer s.pop()
	// Most paths fail on their last few dependencies, so a long one is checked whole only when it closes.
	const window = 6
	if !s.overlap(s.path[max(len(s.path)-window, 0):], false) {
		return
	}
	first := s.path[0]
	if len(s.path) > 1 && waitsFor(h.Request, first.Request) {
		s.close()
	}
	if len(s.path) == limit {
		return
	}
	lastChance := len(s.path) == limit-1
	for candidates := range s.blockers(h) {
		for _, next := range candidates {
			if s.budget--; s.budget <= 0 || limit > exhaustive && s.isBlamed(first) {
				return
			}
			if !next.done && !next.Thread.onPath && (!lastChance || waitsFor(next.Request, first.Request)) &&
				waitsFor(h.Request, next.Request) && !sharesLock(next) && !s.isDeadEnd(next) && !h.after(next.last().end()) {
				s.extend(next, limit)
			}
		}
	}
}

// blockers yields the dependencies that h may be waiting for, but for some that the path rules out.
func (s *search) blockers(h *dependency) iter.Seq[[]*dependency] {
	return func(yield func([]*dependency) bool) {
		if h.Wait != nil {
			// They are in the order of their first times, and what comes after the post cannot delay it.
			dependencies, last := s.threads[h.Wait.For.Thread], h.last().Wait.For.Epoch
			yield(dependencies[:sort.Search(len(dependencies), func(i int) bool { return dependencies[i].Epoch > last })])
			return
		}
		for _, group := range s.holders[h.Lock] {
			if s.budget--; !group.thread.onPath && (group.gate == nil || group.gate.onPath == 0) && !yield(group.dependencies) {
				return
			}
		}
		if h.Mode.Has(trace.WritersFirst) {
			yield(s.writers[h.Lock])
		}
	}
}

func (s *search) isDeadEnd(h *dependency) bool {
	return h.Lock != nil && len(s.holders[h.Lock]) == 0 && !h.Mode.Has(trace.WritersFirst)
}

// waitsFor reports whether one request cannot be granted while another is not.
func waitsFor(r, other *Request) bool {
	if r.Wait != nil {
		return r.Wait.For.Thread == other.Thread
	}
	if hold := other.Holds.Of(r.Lock); hold != nil {
		return r.Mode.Excludes(hold.Mode)
	}
	return r.Mode.Has(trace.WritersFirst) && other.Lock == r.Lock && !other.Mode.Has(trace.Read)
}

func sharesLock(h *dependency) bool {
	for hold := range h.Holds.down() {
		if held := hold.onPath; held < 0 || held > 0 && !hold.Mode.Has(trace.Read) {
			return true
		}
	}
	return false
}

func (s *search) push(h *dependency) {
	s.path = append(s.path, h)
	h.Thread.onPath = true
	s.countHolds(h, 1)
}

func (s *search) pop() {
	h := s.path[len(s.path)-1]
	s.path = s.path[:len(s.path)-1]
	h.Thread.onPath = false
	s.countHolds(h, -1)
}

func (s *search) countHolds(h *dependency, change int32) {
	for hold := range h.Holds.down() {
		if s.budget--; hold.Mode.Has(trace.Read) {
			hold.onPath += change
		} else {
			hold.onPath -= change
		}
	}
}

func (h *dependency) last() *Request { return h.times[len(h.times)-1] }

func (h *dependency) time() *Request { return h.times[h.next] }

// overlap looks for a time of each dependency such that all can be at once, and leaves them in next.
// A time that must end before one of another dependency is of no use with any later one either.
func (s *search) overlap(path []*dependency, closed bool) bool {
	for _, h := range path {
		h.next = 0
	}
	for settled := false; !settled; {
		settled = true
		for i, h := range path {
			var awaited *dependency
			if closed || i+1 < len(path) {
				awaited = path[(i+1)%len(path)]
			}
			for s.isTooEarly(h.time(), path, awaited) {
				settled = false
				if h.next++; h.next == len(h.times) {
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
		return !slices.ContainsFunc(dependencies, func(h *dependency) bool {
			return h.Lock != nil && waitsFor(h.Request, r) &&
				slices.ContainsFunc(h.times, func(t *Request) bool { return t.Epoch <= post.Epoch && !r.after(t.Moment) })
		})
	})
}

func edgeKey(h *dependency, held *Hold) uint64 {
	if held == nil {
		return h.Stack
	}
	return mix(h.Stack, held.Stack)
}

func (s *search) isBlamed(h *dependency) bool {
	return !slices.ContainsFunc(h.holds, func(held *Hold) bool { return !s.predictor.blamed[mix(s.salt, edgeKey(h, held))] })
}

// close judges a path whose last dependency waits for its first.
func (s *search) close() {
	p := s.predictor
	edges := make([]uint64, len(s.path))
	for i, h := range s.path {
		edges[i] = edgeKey(h, h.Holds.Of(s.path[(i+len(s.path)-1)%len(s.path)].Lock))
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
