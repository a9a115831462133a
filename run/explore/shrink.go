package explore

import (
	"slices"

	"lockspy/model"
)

// Shrink looks for a schedule with fewer switches, and then fewer steps, that still goes wrong. Attempt
// replays some turns, and returns those that were really taken if it went wrong in the same way.
//
// It ends when no single change helps, or when more returns false.
func Shrink(turns []model.Turn, attempt func([]model.Turn) ([]model.Turn, bool), more func() bool) []model.Turn {
	improves := func(candidate []model.Turn) bool {
		if !more() {
			return false
		}
		taken, fails := attempt(candidate)
		if !fails || len(taken) > len(turns) || len(taken) == len(turns) && stepsOf(taken) >= stepsOf(turns) {
			return false
		}
		turns = taken
		return true
	}
	for improved := true; improved && more(); {
		improved = false
		for size := len(turns); size > 0; size /= 2 {
			for i := 0; i+size <= len(turns) && more(); i += size {
				for i+size <= len(turns) && (improves(gathered(turns, i, i+size)) || improves(slices.Concat(turns[:i], turns[i+size:]))) {
					improved = true
				}
			}
		}
		for i := 0; i < len(turns) && more(); i++ {
			for i < len(turns) && slices.ContainsFunc(joined(turns, i), improves) {
				improved = true
			}
		}
	}
	return turns
}

func stepsOf(turns []model.Turn) (steps int) {
	for _, turn := range turns {
		steps += turn.Steps
	}
	return steps
}

// gathered gives each thread one turn for all that it has in a stretch. If that is a single turn, it goes on until it must wait.
func gathered(turns []model.Turn, from, to int) []model.Turn {
	var stretch []model.Turn
	for _, turn := range turns[from:to] {
		if i := slices.IndexFunc(stretch, func(t model.Turn) bool { return t.Thread == turn.Thread }); i >= 0 {
			stretch[i].Steps += turn.Steps
		} else {
			stretch = append(stretch, turn)
		}
	}
	if to-from == 1 {
		stretch[0].Steps += stepsOf(turns[to:])
	}
	return slices.Concat(turns[:from], stretch, turns[to:])
}

// joined returns the two ways to join a turn with its thread's next: the later comes early, or the earlier late.
func joined(turns []model.Turn, i int) [][]model.Turn {
	gap := slices.IndexFunc(turns[i+1:], func(t model.Turn) bool { return t.Thread == turns[i].Thread })
	if gap < 0 {
		return nil
	}
	next := i + 1 + gap
	both := []model.Turn{{Thread: turns[i].Thread, Steps: turns[i].Steps + turns[next].Steps}}
	return [][]model.Turn{
		slices.Concat(turns[:i], both, turns[i+1:next], turns[next+1:]),
		slices.Concat(turns[:i], turns[i+1:next], both, turns[next+1:]),
	}
}
