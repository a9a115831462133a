package diagnose

import (
	"context"
	"time"

	"lockspy/judge"
	"lockspy/model"
)

// youngestWatched is the age from which a survey keeps a lock's waiter for the history.
const youngestWatched = time.Second

// judged judges an observation, with the ages that earlier looks add to it.
func (l *look) judged(o *model.Observation) *model.Report {
	r := judge.Judge(o)
	if history := l.options.History; history != nil && l.host != nil && !o.TimedOut {
		x := model.NewIndex(r)
		if *history = history.After(x); history.Looks > 1 {
			r = judge.Judge(history.Lengthened(x))
		}
	}
	return r
}

// Patiently takes a look, and more for as long as only they can tell whether a lock has stalled:
// one look cannot see for how long a holder that runs has had it. That takes at most
// StalledAfter. The looks must share a History. One may return a report along with an error.
func Patiently(ctx context.Context, options Options, look func() (*model.Report, error)) (*model.Report, error) {
	const looks, soonest, latest = 20, 25 * time.Millisecond, time.Second
	r, err := look()
	if err != nil || options.StalledAfter == 0 {
		return r, err
	}
	for began := r.Taken; !r.IsHung() && judge.MayYetStall(r, model.AgeOf(r.Taken.Sub(began))); {
		select {
		case <-time.After(min(max(options.StalledAfter/looks, soonest), latest)):
		case <-ctx.Done():
			return r, nil
		}
		again, err := look()
		if err != nil { // it has exited meanwhile
			break
		}
		r = again
	}
	return r, nil
}
