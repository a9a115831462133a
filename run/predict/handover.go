package predict

import (
	"slices"

	"lockspy/run/trace"
)

// handOvers are the releases of a lock that can order threads.
//
// That one thread took a lock after another is chance. It is not if the second knew that the
// first had it, as a thread does that was started under the lock: then it had to wait.
type handOvers struct {
	releases []release
	// condition is what was last signalled under the lock.
	condition *Channel
	// earlier knows the signals of the conditions before that one.
	earlier clock
}

func (h *handOvers) setCondition(c *Channel) {
	if h.condition != nil && h.condition != c {
		h.earlier = h.earlier.merge(h.condition.sent)
	}
	h.condition = c
}

// signalsUnderHolds returns the clock that knows every signal under the locks that the thread holds.
func (t *Thread) signalsUnderHolds() (signals clock) {
	for i := range t.holds {
		if offers := t.Process.offers[t.holds[i].Lock]; offers != nil && offers.condition != nil {
			signals = signals.merge(offers.earlier).merge(offers.condition.sent)
		}
	}
	return signals
}

type release struct {
	taken uint64 // the epoch, or 0 if any taker must wait for the release
	at    *Moment
	mode  trace.Mode
}

// promise is what a thread may have learnt under a lock without waiting on its condition
// variable, because what it would have waited for was already so. It holds once the lock is released.
type promise struct {
	lock  *Lock
	clock clock
}

func (p *Process) offersOf(lock *Lock) *handOvers {
	if p.offers[lock] == nil {
		p.offers[lock] = new(handOvers)
	}
	return p.offers[lock]
}

func (t *Thread) handOver(e *trace.Event) {
	const remembered = 8
	if e.Claims() == 0 {
		return
	}
	claim := e.Claim(0)
	lock := t.Process.locks.of(claim)
	t.step(e, Step{Lock: lock})
	if e.Kind == trace.Disown {
		lock.Disowned, t.Process.disowned[lock.Address] = true, lock
	}
	offers := t.Process.offersOf(lock)
	offers.releases = slices.DeleteFunc(offers.releases, func(r release) bool { return r.at.Thread == t })
	if len(offers.releases) == remembered {
		offers.releases = slices.Delete(offers.releases, 1, 2) // the first may be the start of them all
	}
	offers.releases = append(offers.releases, release{claim.Epoch, t.now, claim.Mode})
}

func (t *Thread) takeOver(e *trace.Event) clock {
	knows := t.now.clock
	lock := t.Process.locks.find(e.Object, uint32(e.Value))
	offers := t.Process.offers[lock]
	if offers == nil {
		return knows
	}
	for _, r := range offers.releases {
		if r.at.Thread != t && r.mode.Excludes(trace.Mode(e.Kept)) && t.now.Knows(r.at.Thread) >= r.taken && !t.now.after(r.at) {
			knows = knows.with(r.at)
		}
	}
	if condition := offers.condition; condition != nil {
		if news := condition.newsFor(t); news != nil {
			t.promise = &promise{lock, news}
		}
	}
	return knows
}

func (t *Thread) keepPromise(holds []held) {
	if t.promise != nil && !slices.ContainsFunc(holds, func(h held) bool { return h.Lock == t.promise.lock }) {
		t.now = &Moment{Thread: t, Epoch: t.now.Epoch, clock: t.now.clock.merge(t.promise.clock)}
		t.promise = nil
	}
}
