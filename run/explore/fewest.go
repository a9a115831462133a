package explore

import (
	"slices"

	"lockspy/model"
)

// branch is the schedules that follow another for some steps, and then let a different thread go on.
type branch struct {
	turns         []model.Turn
	steps, thread int
}

// Fewest runs every schedule that has fewer turns than the best so far, by a rising number of preemptions. Attempt makes
// a run, and reports whether it went wrong in the same way. The result is proven if there was time for them all.
func Fewest(best []model.Turn, attempt func(Strategy) (m *Machine, fails bool), more func() bool) (turns []model.Turn, proven bool) {
	proven = true
	byPreemptions := [][]branch{{{thread: -1}}}
	for bound := 0; bound < len(byPreemptions); bound++ {
		for len(byPreemptions[bound]) > 0 {
			start := byPreemptions[bound][0].start()
			if byPreemptions[bound] = byPreemptions[bound][1:]; len(start) >= len(best) {
				continue
			}
			if !more() {
				return best, false
			}
			s := &survey{Replay: Replay{Turns: start}, from: stepsOf(start)}
			m, fails := attempt(s)
			if m == nil {
				return best, false
			}
			taken := TurnsOf(m.Steps)
			if proven = proven && !s.Strayed && !m.Cut && len(m.Steps) <= mostSteps; fails && len(taken) < len(best) {
				best = taken
			}
			for _, other := range s.others {
				at := bound
				if other.preempts {
					at++
				}
				if at == len(byPreemptions) {
					byPreemptions = append(byPreemptions, nil)
				}
				if other.turns < len(best) {
					byPreemptions[at] = append(byPreemptions[at], branch{taken, other.step, other.thread})
				}
			}
		}
	}
	return best, proven
}

// start returns the turns that all its schedules begin with.
func (b branch) start() (turns []model.Turn) {
	for i, left := 0, b.steps; left > 0 && i < len(b.turns); i++ {
		turns = append(turns, model.Turn{Thread: b.turns[i].Thread, Steps: min(b.turns[i].Steps, left)})
		left -= b.turns[i].Steps
	}
	if last := len(turns) - 1; last >= 0 && turns[last].Thread == b.thread {
		turns[last].Steps++
	} else if b.thread >= 0 {
		turns = append(turns, model.Turn{Thread: b.thread, Steps: 1})
	}
	return turns
}

// survey is a Replay that notes the other choices that there were after its turns.
type survey struct {
	Replay
	from   int
	turns  int // so far
	last   *Thread
	others []alternative
}

type alternative struct {
	step, thread int
	turns        int // up to and with that step
	preempts     bool
}

func (s *survey) Choose(m *Machine, enabled []*Thread) *Thread {
	t := s.Replay.Choose(m, enabled)
	if t.State == Away {
		return t
	}
	turnsWith := func(next *Thread) int {
		if next == s.last {
			return s.turns
		}
		return s.turns + 1
	}
	if step := len(m.Steps); step >= s.from && step <= mostSteps {
		couldGoOn := slices.Contains(enabled, s.last) && s.last.IsReady()
		for _, other := range enabled {
			if other != t {
				s.others = append(s.others, alternative{step, other.ID, turnsWith(other), couldGoOn})
			}
		}
	}
	s.turns, s.last = turnsWith(t), t
	return t
}
