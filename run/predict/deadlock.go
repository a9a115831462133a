package predict

import "slices"

// Deadlock is a cycle that some schedule reaches.
type Deadlock struct {
	Process *Process
	// Binaries are all the programs in which it was found.
	Binaries []string
	// Each party waits for the next, and the last for the first.
	Parties []*Party
	// Schedule is an order in which they can take the locks that they hold.
	Schedule []Taking
	// Steps are all that the process had done, or nil if that was too much to keep.
	Steps []Step
}

// Party is one thread of a Deadlock.
type Party struct {
	Request
	// Held is what the party before it wants. It is nil if that one waits for the thread
	// itself, or is a reader that this writer holds back.
	Held *Hold
}

// Taking is a party taking one of its locks.
type Taking struct {
	*Party
	Hold *Hold
}

// Behind reports whether the i-th party is a reader that waits only because the next one does.
func (d *Deadlock) Behind(i int) bool {
	return d.Parties[i].Lock != nil && d.Parties[(i+1)%len(d.Parties)].Held == nil
}

func (s *search) deadlock() *Deadlock {
	d := &Deadlock{Process: s.process, Steps: s.process.steps}
	for i, dep := range s.path {
		d.Parties = append(d.Parties, &Party{*dep.time(), dep.time().Holds.Of(s.wantedOf(i))})
	}
	return d
}

// IsKnown reports whether another party can reach its request only after this taking.
func (d *Deadlock) IsKnown(t Taking) bool {
	return slices.ContainsFunc(d.Parties, func(other *Party) bool { return other != t.Party && other.Knows(t.Thread) >= t.Hold.Epoch })
}
