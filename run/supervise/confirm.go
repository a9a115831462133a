package supervise

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"
	"time"

	"lockspy/model"
	"lockspy/run/predict"
	"lockspy/run/recorder"
	"lockspy/run/trace"
)

// Confirm runs the command again, up to three times, and steers it into a predicted deadlock.
// It reports whether a look found the steered threads hung.
func (r *Run) Confirm(ctx context.Context, d *predict.Deadlock, announce func(attempt int)) (proven bool, err error) {
	// The predicted hang needs no grace: it is what was asked for. Nor does one that the first run did not get over.
	grace := r.options.Grace
	if r.Ended {
		grace = 0
	}
	for i, plan := range plans(d, r.took) {
		announce(i + 1)
		r.command.rewindInput()
		again, err := r.command.Run(ctx, Options{
			Files: r.options.Files, Root: r.options.Root, NoStop: r.options.NoStop, Grace: grace, plan: plan,
			Timeout: min(2*r.took+plan.Patience+5*time.Second, cmp.Or(r.options.Timeout, math.MaxInt64)),
			OnHang: func(hang *model.Report, lasting []model.Finding, again *Run) bool {
				proven = again.areSteeredHung(hang)
				return proven || IsProven(lasting)
			},
		})
		if err != nil || proven {
			return proven, err
		}
		if again.interrupted {
			return false, errors.New("interrupted")
		}
	}
	return false, nil
}

// IsProven reports whether one of some findings is proven.
func IsProven(findings []model.Finding) bool {
	return slices.ContainsFunc(findings, func(f model.Finding) bool { return f.IsCertain() })
}

func (r *Run) areSteeredHung(hang *model.Report) bool {
	var steered []int
	r.recording.current(func() {
		for _, thread := range r.recording.steered {
			steered = append(steered, r.recording.tids[thread])
		}
	})
	return len(steered) == len(r.options.plan.Roles) && slices.ContainsFunc(hang.Findings, func(f model.Finding) bool {
		return !slices.ContainsFunc(steered, func(tid int) bool { return !slices.Contains(slices.Concat(f.Actors, f.Blocked), model.ID{TID: tid}) })
	})
}

// plans returns the ways to try. The first follows the schedule with the very same locks. The
// others are for programs that do not repeat themselves: any locks will do that close the cycle,
// and a thread pauses either for long, or briefly and often.
func plans(d *predict.Deadlock, took time.Duration) []*recorder.Plan {
	const withinPage, brief = 0xfff, 3 * time.Millisecond
	long := 2*took + 2*time.Second
	return []*recorder.Plan{
		{Roles: roles(d, withinPage), Pause: long, Patience: long},
		{Roles: roles(d, 0), Pause: long, Patience: long},
		{Roles: roles(d, 0), Pause: brief, Patience: long},
	}
}

func roles(d *predict.Deadlock, mask uint32) []recorder.Role {
	const writerHeadStart = 100
	// A party has its turn when the schedule has it take its last lock.
	turn := map[*predict.Party]int{}
	for i, taking := range d.Schedule {
		turn[taking.Party] = i + 1
	}
	cast := slices.SortedStableFunc(slices.Values(d.Parties), func(a, b *predict.Party) int { return turn[a] - turn[b] })
	place := func(lock *predict.Lock, stack uint64) recorder.Place {
		if lock == nil {
			return recorder.Place{Stack: stack}
		}
		return recorder.Place{Stack: stack, Address: uint32(lock.Address), Mask: mask}
	}

	roles := make([]recorder.Role, len(cast))
	for i, party := range d.Parties {
		role := &roles[slices.Index(cast, party)]
		role.Wants, role.Waits = place(party.Lock, party.Stack), party.Wait != nil
		role.Next = uint32(slices.Index(cast, d.Parties[(i+1)%len(cast)]))
		if party.Held != nil {
			role.Held = place(party.Held.Lock, party.Held.Stack)
		}
		if holds := party.Holds.All(); mask != 0 && len(holds) > 0 && !holds[0].Mode.Has(trace.Tried) && !d.IsKnown(predict.Taking{Party: party, Hold: holds[0]}) {
			role.Gate = place(holds[0].Lock, holds[0].Stack)
		}
		if d.Behind(i) {
			role.DelayMillis = writerHeadStart
		}
	}
	return roles
}
