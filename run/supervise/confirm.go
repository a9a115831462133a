package supervise

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"
	"time"

	"lockspy/model"
	"lockspy/run/explore"
	"lockspy/run/explore/steer"
	"lockspy/run/predict"
)

// Confirm runs the command again, a few times at most, and aims the scheduler at a predicted deadlock.
// It reports whether a look found threads hung at that deadlock's places.
func (r *Run) Confirm(ctx context.Context, d *predict.Deadlock, announce func(attempt int)) (proven bool, err error) {
	const attempts = 6
	// The predicted hang needs no grace: it is what was asked for.
	theatre, err := r.command.newTheatre(ctx, Options{Files: r.options.Files, NoStop: r.options.NoStop}, 1)
	if err != nil {
		return false, err
	}
	defer theatre.close()
	roles := rolesOf(d)
	for attempt := 0; attempt < attempts && !proven; attempt++ {
		announce(attempt + 1)
		ctx, cancel := context.WithTimeout(theatre.ctx, min(4*r.took+7*time.Second, cmp.Or(r.options.Timeout, math.MaxInt64)))
		again, err := theatre.run(ctx, 0, steer.Options{Strategy: &explore.Aim{Roles: roles, Attempt: attempt}, Usual: steer.Length{Real: r.took}, Detailed: true})
		cancel()
		switch {
		case err != nil:
			return false, err
		case theatre.ctx.Err() != nil:
			return false, errors.New("interrupted")
		}
		proven = isHungAt(again, roles)
	}
	return proven, nil
}

// isHungAt reports whether one finding has a thread for each role, blocked where the role says.
func isHungAt(run *steer.Run, roles []explore.Role) bool {
	return run.Hang != nil && slices.ContainsFunc(run.Hang.Findings, func(f model.Finding) bool {
		hung, steps := slices.Concat(f.Actors, f.Blocked), run.Pending()
		for _, role := range roles {
			i := slices.IndexFunc(steps, func(s explore.Step) bool {
				task := run.Tasks[s.Thread.ID]
				return s.Stack == role.Wants && task.Blocked && slices.Contains(hung, model.ID{TID: task.TID})
			})
			if i < 0 {
				return false
			}
			steps = slices.Delete(steps, i, i+1)
		}
		return true
	})
}

// rolesOf returns a deadlock's parties in the order in which its schedule has them take their last locks.
func rolesOf(d *predict.Deadlock) (roles []explore.Role) {
	turn := map[*predict.Party]int{}
	for i, taking := range d.Schedule {
		turn[taking.Party] = i + 1
	}
	for _, party := range slices.SortedStableFunc(slices.Values(d.Parties), func(a, b *predict.Party) int { return turn[a] - turn[b] }) {
		role := explore.Role{Wants: party.Stack}
		if party.Held != nil {
			role.Held = party.Held.Stack
		}
		if holds := party.Holds.All(); len(holds) > 0 && !d.IsKnown(predict.Taking{Party: party, Hold: holds[0]}) {
			role.Gate = holds[0].Stack
		}
		roles = append(roles, role)
	}
	return roles
}
