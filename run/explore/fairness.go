package explore

import (
	"slices"
	"time"
)

// fairness is what a fair schedule needs to know of a thread. Times count the machine's steps.
type fairness struct {
	ranAt  int
	naps   [3]int // when it last slept, yielded, gave up or polled, newest first
	early  int    // how many of its sleeps and timeouts in a row have ended while another thread was held back
	passed int    // how often it could have gone on since it last did
}

// tick is the virtual time that a step takes, so that timers run out while threads are busy.
const tick = 5 * time.Microsecond

// Enabled returns the threads that may take the next step. It is valid until the next call.
//
// A brief sleep or timeout may end at any step. A long one ends when its time has come.
func (m *Machine) Enabled() []*Thread {
	enabled, exiting := m.enabled[:0], (*Thread)(nil)
	for _, t := range m.live {
		switch {
		case !m.IsPossible(t):
		case t.Next().Op == Exit:
			exiting = t
		default:
			enabled = append(enabled, t)
		}
	}
	m.enabled = enabled
	if exiting != nil && m.mayExit(exiting) {
		m.enabled = append(enabled[:0], exiting)
		return m.enabled
	}
	if len(enabled) < 2 {
		return enabled
	}
	if starved := slices.MaxFunc(enabled, func(a, b *Thread) int { return a.passed - b.passed }); starved.passed > m.Patience {
		m.Cut, m.enabled = true, append(enabled[:0], starved)
		return m.enabled
	}
	for i := 0; i < len(enabled); i++ {
		if enabled[i].mustYield(enabled) || m.mustSleepOn(enabled[i], enabled) {
			enabled, m.Cut = slices.Delete(enabled, i, i+1), true
			i--
		}
	}
	m.enabled = enabled
	return enabled
}

// IsPossible reports whether a thread could take a step, were it not for fairness.
func (m *Machine) IsPossible(t *Thread) bool {
	return t.State == Parked && (t.IsReady() || t.Next().brief || t.Next().Flags.Has(Timed) && t.deadline <= m.Now)
}

// mayExit keeps a process alive while its other threads have something to do, since ending them early could only hide a bug.
func (m *Machine) mayExit(t *Thread) bool {
	const longest = 200 // steps
	if len(m.Steps)-t.ranAt > longest {
		// What the others were still to do is unknown, and so is all that it conflicts with.
		m.Cut, m.Inexact = true, m.Inexact || slices.ContainsFunc(m.enabled, (*Thread).IsReady)
		return true
	}
	return !slices.ContainsFunc(m.enabled, func(other *Thread) bool {
		return other.Process == t.Process && (other.IsReady() || other.naps[0] <= t.ranAt)
	})
}

// mustYield reports whether the thread polls, and another has stood by for its last three rounds.
func (t *Thread) mustYield(enabled []*Thread) bool {
	s, since := t.Next(), t.naps[len(t.naps)-1]
	if since == 0 || s.Op != Nap && !s.polls && (s.Object == nil || s.fits(s.Object.level())) {
		return false
	}
	return slices.ContainsFunc(enabled, func(other *Thread) bool {
		return other != t && other.ranAt < since && (other.IsReady() || other.deadline <= t.deadline)
	})
}

// mustSleepOn limits how many of a thread's sleeps in a row end early. A test that retries with sleeps counts on one of them lasting.
func (m *Machine) mustSleepOn(t *Thread, enabled []*Thread) bool {
	const mostEarly = 2
	return t.early >= mostEarly && len(m.Steps)-t.ranAt < m.Patience && t.wouldOvertake(enabled)
}

// wouldOvertake reports whether the thread's next step ends a sleep or timeout before another thread that should come first.
func (t *Thread) wouldOvertake(enabled []*Thread) bool {
	return !t.IsReady() && t.Next().Timeout > 0 && slices.ContainsFunc(enabled, func(other *Thread) bool {
		return other.State == Parked && (other.IsReady() || other.deadline < t.deadline)
	})
}

func (m *Machine) passTime(t *Thread) {
	if m.Now += tick; t.IsReady() {
		return
	}
	if t.wouldOvertake(m.enabled) {
		t.early, m.Delayed = t.early+1, true
	} else {
		t.early = 0
	}
	m.Hastened = m.Hastened || t.deadline > m.Now && !t.Next().brief
	m.Now = max(m.Now, t.deadline)
}

func (m *Machine) countTurn(t *Thread, s *Step) {
	for _, other := range m.enabled {
		other.passed++
	}
	if t.passed, t.ranAt = 0, len(m.Steps)+1; s.Op == Nap || s.GaveUp || s.polls {
		t.naps = [...]int{t.ranAt, t.naps[0], t.naps[1]}
	}
}

// Remaining is the virtual time until a parked thread's sleep or timeout ends.
func (m *Machine) Remaining(t *Thread) time.Duration { return max(t.deadline-m.Now, 0) }

// NextTimer returns the parked thread whose sleep or timeout ends first, or nil.
func (m *Machine) NextTimer() (first *Thread) {
	for _, t := range m.live {
		if t.State == Parked && t.Next().Flags.Has(Timed) && (first == nil || t.deadline < first.deadline) {
			first = t
		}
	}
	return first
}
