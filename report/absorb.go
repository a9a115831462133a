package report

import (
	"fmt"
	"slices"
)

// Absorb adds a report on other threads to r, and uses it up.
func (r *Report) Absorb(other *Report) error {
	known := make(map[int]bool, len(r.Threads))
	for _, t := range r.Threads {
		known[t.TID] = true
	}
	if i := slices.IndexFunc(other.Threads, func(t Thread) bool { return known[t.TID] }); i >= 0 {
		return fmt.Errorf("more than one has a thread %d", other.Threads[i].TID)
	}
	other.renumber(len(r.Stacks), fmt.Sprintf("-%d", len(r.Resources)))

	r.Verdict = slices.MinFunc([]Verdict{r.Verdict, other.Verdict}, Verdict.Compare)
	r.Findings = append(r.Findings, other.Findings...)
	slices.SortStableFunc(r.Findings, func(a, b Finding) int { return a.Kind.Compare(b.Kind) })
	r.Processes = append(r.Processes, other.Processes...)
	r.Threads = append(r.Threads, other.Threads...)
	r.Resources = append(r.Resources, other.Resources...)
	r.Stacks = append(r.Stacks, other.Stacks...)
	r.Notes = append(r.Notes, other.Notes...)
	r.TimedOut = r.TimedOut || other.TimedOut
	r.Survey = nil // its counts would be of only a part
	return nil
}

// renumber moves every reference to a stack, and adds a suffix to every resource's ID.
func (r *Report) renumber(stacks int, suffix string) {
	for i := range r.Threads {
		t := &r.Threads[i]
		if t.Stack += stacks; t.Wait != nil {
			t.Wait.Resource += suffix
		}
	}
	for i := range r.Resources {
		r.Resources[i].ID += suffix
		for j, holder := range r.Resources[i].Holders {
			if holder.TakenAt != nil {
				r.Resources[i].Holders[j].TakenAt = new(*holder.TakenAt + stacks)
			}
		}
	}
	for _, f := range r.Findings {
		for i := range f.Orders {
			o := &f.Orders[i]
			o.Held, o.HeldAt, o.Wants, o.WantsAt = o.Held+suffix, o.HeldAt+stacks, o.Wants+suffix, o.WantsAt+stacks
		}
		for i := range f.Schedule {
			f.Schedule[i].Resource += suffix
			f.Schedule[i].Stack += stacks
		}
	}
}
