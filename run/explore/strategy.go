package explore

import (
	"cmp"
	"slices"

	"lockspy/model"
)

// Strategy makes the choices of one run.
type Strategy interface {
	// Choose returns the thread that takes the next step: one of enabled, or another that IsPossible or sleeps.
	// It may also return one that is Away, to have it waited for.
	Choose(m *Machine, enabled []*Thread) *Thread
}

// Natural is the schedule that one processor would give: a thread goes on until it waits, and timers end in order.
type Natural struct{}

// Choose implements Strategy.
func (Natural) Choose(m *Machine, enabled []*Thread) *Thread {
	if len(m.Steps) > 0 {
		if last := m.Steps[len(m.Steps)-1].Thread; slices.Contains(enabled, last) && last.IsReady() {
			return last
		}
	}
	if i := slices.IndexFunc(enabled, (*Thread).IsReady); i >= 0 {
		return enabled[i]
	}
	return slices.MinFunc(enabled, func(a, b *Thread) int { return cmp.Compare(a.deadline, b.deadline) })
}

// Replay follows some turns as far as the program lets it, and is Natural after them.
type Replay struct {
	Turns []model.Turn
	// Strayed is set if a turn had to be cut short.
	Strayed bool
	taken   int
}

// Choose implements Strategy.
func (r *Replay) Choose(m *Machine, enabled []*Thread) *Thread {
	for ; len(r.Turns) > 0; r.Turns, r.taken = r.Turns[1:], 0 {
		turn := r.Turns[0]
		if r.taken >= turn.Steps {
			continue
		}
		if turn.Thread >= 0 && turn.Thread < len(m.Threads) {
			switch t := m.Threads[turn.Thread]; {
			case t.State == Away && !t.Overdue:
				return t
			case m.IsPossible(t) || t.isAsleep():
				r.taken++
				return t
			}
		}
		r.Strayed = true
	}
	return Natural{}.Choose(m, enabled)
}

// IsAtEnd reports whether all the turns have been taken.
func (r *Replay) IsAtEnd() bool {
	return len(r.Turns) == 0 || len(r.Turns) == 1 && r.taken >= r.Turns[0].Steps
}

// TurnsOf returns the turns that repeat some steps.
func TurnsOf(steps []Step) (turns []model.Turn) {
	for i := range steps {
		if last := len(turns) - 1; last >= 0 && turns[last].Thread == steps[i].Thread.ID {
			turns[last].Steps++
		} else {
			turns = append(turns, model.Turn{Thread: steps[i].Thread.ID, Steps: 1})
		}
	}
	return turns
}
