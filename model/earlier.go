package model

import (
	"fmt"
	"slices"
)

// WithEarlier returns a report with the hangs of earlier looks at the same machine added. Unlike Merge it shares
// no resources. A look with a TID that has since come again gets a Host, such as "hang2", to tell it apart.
func (r *Report) WithEarlier(looks []*Report) *Report {
	all := r.rewritten(references{})
	all.Stacks = slices.Clone(all.Stacks)
	for i, look := range looks {
		if x := NewIndex(all); slices.ContainsFunc(NewIndex(look).AllActors(), func(a *Actor) bool { return x.Has(a.ID()) }) {
			look = look.On(fmt.Sprint("hang", i+1))
		}
		part := look.rewritten(references{
			stack:    func(stack int) int { return stack + len(all.Stacks) },
			resource: func(id string) string { return fmt.Sprint(id, "-", i+1) },
		})
		for j := range part.Processes {
			part.Processes[j].Taken = look.Taken
		}
		all.Processes = slices.DeleteFunc(all.Processes, func(p Process) bool {
			return slices.ContainsFunc(part.Processes, func(hung Process) bool { return hung.ID() == p.ID() })
		})
		all.add(part)
	}
	all.SortFindings()
	return all
}
