package explore

import (
	"math/rand/v2"
	"slices"
)

// Role is one thread's part in a predicted deadlock, by the stacks of a recording. Any thread may take it.
type Role struct {
	// Gate is where it takes the first of the locks that it will hold, Held where it takes the one that is wanted of it,
	// and Wants where it will block. The first two are 0 if there is no such lock.
	Gate, Held, Wants uint64
}

// Aim steers a run into a deadlock. Threads are held back at their gates while any other can go on. Then each in the
// order of the roles goes on to where it will block, and is held back there. The run must be a detailed one.
//
// The first attempt does just that. Later ones vary the order, and pass the gates half of the time.
type Aim struct {
	Roles   []Role
	Attempt int

	priorities
	order []int
}

// Choose implements Strategy.
func (a *Aim) Choose(m *Machine, enabled []*Thread) *Thread {
	if a.random == nil {
		a.random = rand.New(rand.NewPCG(uint64(a.Attempt), 0))
		if a.order = a.random.Perm(len(a.Roles)); a.Attempt < 2 {
			slices.Sort(a.order)
		}
	}
	least, first := 0, []*Thread(nil)
	for _, t := range enabled {
		switch rank := a.rank(t); {
		case first == nil || rank < least:
			least, first = rank, append(first[:0], t)
		case rank == least:
			first = append(first, t)
		}
	}
	if late := slices.IndexFunc(m.live, mayYetTakeRole); least > 0 && late >= 0 {
		return m.live[late]
	}
	if a.Attempt == 0 {
		return Natural{}.Choose(m, first)
	}
	t := a.highest(m, first)
	if least > 0 {
		a.of[t.ID] = a.random.Float64()
	}
	return t
}

// mayYetTakeRole reports whether a thread might yet take a role. One that sleeps again and again is taken not to.
func mayYetTakeRole(t *Thread) bool {
	return t.State == Away && !t.Overdue || t.isAsleep() && t.naps[len(t.naps)-1] == 0
}

// rank says how long a thread is to be held back.
func (a *Aim) rank(t *Thread) int {
	s, last := t.Next(), len(a.Roles)+1
	if s.Op != Lock && s.Op != ReadLock && s.Op != Take && s.Op != Queue || s.Stack == 0 {
		return 0
	}
	for _, role := range a.Roles {
		if role.Wants == s.Stack && t.hasTakenAt(role.Held) {
			if s.Op == Queue { // a writer must be waiting before the reader that it is to hold back
				return last
			}
			return last + 1
		}
	}
	for turn, i := range a.order {
		if a.Roles[i].Gate == s.Stack && a.Attempt%2 == 0 {
			return 1 + turn
		}
	}
	return 0
}

// hasTakenAt also counts a semaphore, of which nobody is the holder.
func (t *Thread) hasTakenAt(stack uint64) bool {
	return stack == 0 || t.tookAt == stack || slices.ContainsFunc(t.Held, func(o *Object) bool {
		return slices.ContainsFunc(o.Holds, func(h Hold) bool { return h.Thread == t && h.Stack == stack })
	})
}
