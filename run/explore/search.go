package explore

import "math/rand/v2"

// Search hands out the strategy of each run: the natural one, then those that are aimed at predicted deadlocks, and then the
// exhaustive search and random ones by turns. Several runs may be under way, but calls must not overlap.
type Search struct {
	Exhaustive Exhaustive
	// Suspects are the predicted deadlocks. They may be added at any time.
	Suspects [][]Role

	seed                    uint64
	started, aimed, sampled int
	longest                 int // the steps of the longest run
	kinds                   []kind
	exhausting              bool // such a run is under way
	hasChoices              bool
}

// NewSearch returns a search whose random choices follow from a seed.
func NewSearch(seed uint64) *Search { return &Search{seed: seed} }

const (
	aimsEach = 8
	// Random runs also switch between steps that commute, which can show a race on memory. So they get their turn in any case.
	fewestSamples = 300
)

// Next returns the strategy of the next run, or nil if the search is complete.
func (s *Search) Next() Strategy {
	const mostExhausting = 20_000 // the exhaustive search has every other run up to here, and then one in eight
	x := &s.Exhaustive
	every := 2
	if s.started++; x.Distinct > mostExhausting {
		every = 8
	}
	switch {
	case s.aimed < aimsEach*len(s.Suspects):
		s.aimed++
		return &Aim{Roles: s.Suspects[(s.aimed-1)%len(s.Suspects)], Attempt: (s.aimed - 1) / len(s.Suspects)}
	case !x.IsOver() && !s.exhausting && (s.started%every == 1 || s.sampled >= fewestSamples && x.Distinct < mostExhausting/4):
		s.exhausting = true
		return x
	case !s.exhausting && x.Done && (!s.hasChoices || !x.Inexact && s.sampled >= fewestSamples):
		return nil
	default:
		return s.Sample(s.longest)
	}
}

// Sample returns the next random strategy, for a run of about so many steps.
func (s *Search) Sample(steps int) Strategy {
	s.sampled++
	return randomStrategy(rand.New(rand.NewPCG(s.seed, uint64(s.sampled))), s.sampled, steps, s.kinds)
}

// Learn takes in a run that has ended.
func (s *Search) Learn(strategy Strategy, m *Machine) {
	s.longest, s.hasChoices = max(s.longest, len(m.Steps)), s.hasChoices || len(m.Threads) > 1
	seen := 0 // kinds
	for _, t := range m.Threads {
		if t.Kind == len(s.kinds) {
			s.kinds = append(s.kinds, kind{})
		}
		k := &s.kinds[t.Kind]
		k.steps, k.isPool, seen = max(k.steps, t.taken), k.isPool || t.Kind < seen, max(seen, t.Kind+1)
	}
	if strategy == Strategy(&s.Exhaustive) {
		s.Exhaustive.Learn(m)
		s.exhausting = false
	}
}
