package transition

import (
	"slices"

	"lockspy/run/predict"
	"lockspy/run/trace"
)

// relevantSteps returns the steps that a deadlock depends on: each party's up to its request, or
// up to what the party before it waits for, and the steps of other threads that come before those.
func relevantSteps(d *predict.Deadlock) []predict.Step {
	steps := d.Steps
	if steps == nil {
		steps = lastSteps(d)
	}
	var kept []predict.Step
	reached := map[*predict.Thread]bool{}
	for _, step := range steps {
		needed := slices.ContainsFunc(d.Parties, func(p *predict.Party) bool {
			awaited := p.Wait != nil && (p.Wait.By.Thread == step.Thread && step.Epoch <= p.Wait.By.Epoch || step.Epoch <= p.Wait.By.Knows(step.Thread))
			return awaited || p.Thread == step.Thread && !reached[p.Thread] || step.Epoch <= p.Knows(step.Thread) && p.Thread != step.Thread
		})
		if needed {
			kept = append(kept, step)
		}
		if slices.ContainsFunc(d.Parties, func(p *predict.Party) bool { return isRequestOf(p, step) }) {
			reached[step.Thread] = true
		}
	}
	return kept
}

func isRequestOf(p *predict.Party, step predict.Step) bool {
	if step.Thread != p.Thread || step.Epoch != p.Epoch {
		return false
	}
	if p.Wait != nil {
		return step.Kind == p.Wait.Kind
	}
	return step.Kind == trace.Request && step.Lock == p.Lock && step.Stack == p.Stack && step.Holds.Same(p.Holds)
}

// lastSteps makes up for a history that was not kept: each party's request, and then what is awaited of it.
func lastSteps(d *predict.Deadlock) []predict.Step {
	ends := map[trace.Kind]trace.Kind{trace.Joined: trace.Exit, trace.Consumed: trace.Post, trace.Passed: trace.Arrive}
	var steps []predict.Step
	for _, p := range d.Parties {
		step := predict.Step{Moment: p.Moment, Kind: trace.Request, Holds: p.Holds, Stack: p.Stack, Lock: p.Lock, Mode: p.Mode}
		if p.Wait != nil {
			step.Kind, step.Channel, step.Other = p.Wait.Kind, p.Wait.Channel, p.Wait.For.Thread
		}
		steps = append(steps, step)
	}
	for _, p := range d.Parties {
		if p.Wait != nil {
			steps = append(steps, predict.Step{Moment: p.Wait.For, Kind: ends[p.Wait.Kind], Channel: p.Wait.Channel})
		}
	}
	return steps
}

// sharedLocks returns the locks that several threads use. No other can block one.
func sharedLocks(steps []predict.Step) map[*predict.Lock]bool {
	users, shared := map[*predict.Lock]*predict.Thread{}, map[*predict.Lock]bool{}
	for _, step := range steps {
		use := func(lock *predict.Lock) {
			if users[lock] == nil {
				users[lock] = step.Thread
			}
			shared[lock] = lock != nil && !lock.Disowned && (shared[lock] || users[lock] != step.Thread)
		}
		use(step.Lock)
		for _, hold := range step.Holds.All() {
			use(hold.Lock)
		}
	}
	return shared
}
