package predict

import (
	"hash/crc32"
	"iter"
	"math"
	"sort"

	"lockspy/run/trace"
)

// The search is exponential at worst, so it has a budget of steps: some for each unit of
// work since the last search, more for the last search of a process, and a few for each dependency
// in any case, so that one intricate part of a program does not hide a plain bug in another.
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
		for _, dep := range s.all {
			dep.done = false
		}
		for _, dep := range s.all {
			if len(dep.holds) == 0 || s.isDeadEnd(dep) || limit > exhaustive && s.isBlamed(dep) {
				continue
			}
			s.budget = max(s.budget, stepsPerStart)
			s.extend(dep, limit)
			dep.done = true
			p.cutShort = p.cutShort || s.budget <= 0 && !s.isBlamed(dep)
		}
	}
}

// extend tries every cycle that goes on from the path through dep, which must be able to join it.
func (s *search) extend(dep *dependency, limit int) {
	s.push(dep)
	defer s.pop()
	// Most paths fail on their last few dependencies, so a long one is checked whole only when it closes.
	const window = 6
	if !s.overlap(s.path[max(len(s.path)-window, 0):], false) {
		return
	}
	first := s.path[0]
	if len(s.path) > 1 && waitsFor(dep.Request, first.Request) {
		s.close()
	}
	if len(s.path) == limit {
		return
	}
	lastChance := len(s.path) == limit-1
	for candidates := range s.blockers(dep) {
		for _, next := range candidates {
			if s.budget--; s.budget <= 0 || limit > exhaustive && s.isBlamed(first) {
				return
			}
			if !next.done && !next.Thread.onPath && (!lastChance || waitsFor(next.Request, first.Request)) &&
				waitsFor(dep.Request, next.Request) && !sharesLock(next) && !s.isDeadEnd(next) && !dep.after(next.last().end()) {
				s.extend(next, limit)
			}
		}
	}
}

// blockers yields the dependencies that dep may be waiting for, but for some that the path rules out.
func (s *search) blockers(dep *dependency) iter.Seq[[]*dependency] {
	return func(yield func([]*dependency) bool) {
		if dep.Wait != nil {
			// They are in the order of their first times, and what comes after the post cannot delay it.
			dependencies, last := s.threads[dep.Wait.For.Thread], dep.last().Wait.For.Epoch
			yield(dependencies[:sort.Search(len(dependencies), func(i int) bool { return dependencies[i].Epoch > last })])
			return
		}
		for _, group := range s.holders[dep.Lock] {
			if s.budget--; !group.thread.onPath && (group.gate == nil || group.gate.onPath == 0) && !yield(group.dependencies) {
				return
			}
		}
		if dep.Mode.Has(trace.WritersFirst) {
			yield(s.writers[dep.Lock])
		}
	}
}

func (s *search) isDeadEnd(dep *dependency) bool {
	return dep.Lock != nil && len(s.holders[dep.Lock]) == 0 && !dep.Mode.Has(trace.WritersFirst)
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

func sharesLock(dep *dependency) bool {
	for hold := range dep.Holds.down() {
		if held := hold.onPath; held < 0 || held > 0 && !hold.Mode.Has(trace.Read) {
			return true
		}
	}
	return false
}

func (s *search) push(dep *dependency) {
	s.path = append(s.path, dep)
	dep.Thread.onPath = true
	s.countHolds(dep, 1)
}

func (s *search) pop() {
	dep := s.path[len(s.path)-1]
	s.path = s.path[:len(s.path)-1]
	dep.Thread.onPath = false
	s.countHolds(dep, -1)
}

func (s *search) countHolds(dep *dependency, change int32) {
	for hold := range dep.Holds.down() {
		if s.budget--; hold.Mode.Has(trace.Read) {
			hold.onPath += change
		} else {
			hold.onPath -= change
		}
	}
}
