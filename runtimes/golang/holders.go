package golang

import (
	"slices"

	"lockspy/model"
	"lockspy/runtimes/golang/code"
)

// hold is a lock in one of its modes.
type hold struct {
	at     uint64
	shared bool
}

// claim is a goroutine's sign of holding a lock, or of being able to end some other wait.
type claim struct {
	*goroutine
	sign sign
	// in is the function that shows it.
	in string
}

// sign is a kind of evidence, the weakest first.
type sign uint8

const (
	noSign sign = iota
	// mayRelease is no reason to blame a goroutine, but is a way out: a lock can be handed on.
	mayRelease
	// locksAgain is a function that takes one lock twice in a row, which is also a way to wait for a signal.
	locksAgain
	willRelease
	betweenLockAndUnlock
	deferred
)

// holder returns a claim as the model has it.
func (r *reading) holder(c claim, source string) model.Holder {
	return model.Holder{PID: r.PID, Task: c.ID, Evidence: model.Inferred, Vague: c.sign == mayRelease, Source: source + withoutShapes(c.in)}
}

// findHolders infers who holds the locks that have waiters.
func (r *reading) findHolders() {
	awaited := map[hold]*object{}
	for _, o := range r.ordered {
		if o.kind == model.Once {
			awaited[hold{at: o.at + code.OnceMutex}] = o
		} else if o.kind.IsLock() {
			awaited[hold{o.at, o.writer != nil}] = o
		}
	}
	if len(awaited) == 0 {
		return
	}
	claims := map[*object][]claim{}
	for _, g := range r.goroutines {
		for h, c := range r.holdings(g) {
			if o := awaited[h]; o != nil && c.sign != noSign {
				claims[o] = append(claims[o], c)
			}
		}
	}
	for o, claims := range claims {
		r.setHolders(o, claims)
	}
}

func (r *reading) setHolders(o *object, claims []claim) {
	sources := [...]string{
		mayRelease: "an unlock may lie ahead in ", locksAgain: "it was locked before in ", willRelease: "an unlock lies ahead in ",
		betweenLockAndUnlock: "between lock and unlock in ", deferred: "a deferred unlock is pending in ",
	}
	var all model.Need
	var each []model.Need
	for _, c := range claims {
		holder := r.holder(c, sources[c.sign])
		all.Holders, all.Open = append(all.Holders, holder), all.Open || c.sign == locksAgain && len(r.callbacks) > 0
		if !holder.Vague {
			c.holds, each = true, append(each, model.Need{Holders: []model.Holder{holder}})
		}
	}
	switch {
	case len(each) == 0:
	case o.writer != nil && len(each) <= r.readersOf(o) && len(each) == len(claims):
		o.Needs = each
	default: // only one of them holds it, or one is to release what another took, so any that moves will do
		o.Needs = []model.Need{all}
	}
}

// holdings returns the locks that a goroutine shows a sign of holding. It goes from the outermost frame inwards, as the program did.
func (r *reading) holdings(g *goroutine) map[hold]claim {
	if !g.isWhole {
		return nil
	}
	var held map[hold]claim
	note := func(h hold, s sign, f frame) {
		if held == nil {
			held = map[hold]claim{}
		}
		if s > held[h].sign {
			held[h] = claim{g, s, f.Name}
		}
	}
	for i, f := range slices.Backward(g.frames) {
		a := r.activation(r.heap, g, i)
		for closure := range a.pendingDefers() {
			for _, e := range r.code.Releases(r.code.ClosureCall(r.heap, closure)) {
				note(hold{e.Object, e.Action == code.RUnlock}, deferred, f)
			}
		}
		if i == g.inCond { // which has released its lock, through an interface
			const unlock = 1
			for _, e := range r.code.Releases(code.MethodCall(r.heap, a.firstArgument(), unlock)) {
				delete(held, hold{e.Object, e.Action == code.RUnlock})
			}
			continue
		}
		for _, s := range r.code.LockStates(f.Func, f.pc) {
			at, known := a.evaluate(s.Lock)
			h := hold{at, s.Shared}
			isAwaited := g.Wait != nil && g.Wait.Kind.IsLock() && g.Wait.At() == at
			switch {
			case !known && s.Dropped: // it may be any of its callers' locks
				clear(held)
			case !known:
			case s.Dropped, s.Released && held[h].in == f.Name:
				delete(held, h)
			case s.Taken && s.MayRelease && s.Taking:
				note(h, locksAgain, f)
			case s.Taken && s.MayRelease:
				note(h, betweenLockAndUnlock, f)
			case isAwaited || s.Taking:
			case s.WillRelease:
				note(h, willRelease, f)
			case s.MayRelease:
				note(h, mayRelease, f)
			}
		}
	}
	return held
}
