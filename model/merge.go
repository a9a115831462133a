package model

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
)

// Merge returns one report with all that several have, and leaves those as they are. If they
// are from different machines, each ID gets its machine's name as its Host. Hangs that run
// through more than one of them are found only by judging the result.
func Merge(reports ...*Report) (*Report, error) {
	if len(reports) == 1 {
		return reports[0], nil
	}
	hosts := hostNames(reports)
	merged := &Report{Verdict: Clear, Observation: Observation{Taken: reports[0].Taken}}
	actors, shared := map[ID]bool{}, map[Key]Resource{}
	for i, original := range reports {
		if len(hosts) == 0 {
			merged.Machine = cmp.Or(merged.Machine, original.Machine)
		}
		r := original.rewritten(references{
			stack: func(stack int) int { return stack + len(merged.Stacks) },
			host:  func(host string) string { return cmp.Or(host, hosts[original.Machine.ID]) },
		})
		for a := range r.Actors() {
			if actors[a.ID()] {
				return nil, fmt.Errorf("more than one has a thread %d", a.TID)
			}
			actors[a.ID()] = true
		}
		for j := range r.Processes {
			if p := &r.Processes[j]; !r.Taken.Equal(merged.Taken) && p.Taken.IsZero() {
				p.Taken = r.Taken
			}
		}
		merged.add(r.withResourcesOf(shared, i))
	}
	merged.SortFindings()
	return merged, nil
}

// On returns a copy of a report in which everything is on one host, whatever it said itself.
func (r *Report) On(host string) *Report {
	on := r.rewritten(references{host: func(string) string { return host }})
	on.Machine = Machine{}
	return on
}

// hostNames gives each machine a name of its own, by its ID, unless there is only one.
func hostNames(reports []*Report) map[string]string {
	names, taken := map[string]string{}, map[string]int{}
	labelled := false
	for _, r := range reports {
		labelled = labelled || slices.ContainsFunc(r.Processes, func(p Process) bool { return p.Host != "" })
		if m := r.Machine; m.ID != "" && names[m.ID] == "" {
			name := cmp.Or(m.Name, "host")
			if taken[name]++; taken[name] > 1 {
				name += "#" + strconv.Itoa(taken[name])
			}
			names[m.ID] = name
		}
	}
	if len(names) < 2 && !labelled {
		return nil
	}
	return names
}

// withResourcesOf gives the resources of the nth report IDs that no other has, and leaves out
// those that an earlier one has too. It adds the others to known.
func (r *Report) withResourcesOf(known map[Key]Resource, n int) *Report {
	ids := make(map[string]string, len(r.Resources))
	r.Resources = slices.DeleteFunc(r.Resources, func(res Resource) bool {
		if earlier, seen := known[res.Key]; seen && len(res.Needs) > 0 && earlier.Agrees(&res) {
			ids[res.ID] = earlier.ID
			return true
		}
		if ids[res.ID] = res.ID; n > 0 {
			ids[res.ID] += "-" + strconv.Itoa(n)
		}
		res.ID = ids[res.ID]
		known[res.Key] = res
		return false
	})
	return r.rewritten(references{resource: func(id string) string { return ids[id] }})
}

// add leaves out the counts of a survey, which would be of only a part.
func (r *Report) add(other *Report) {
	r.Verdict = slices.MinFunc([]Verdict{r.Verdict, other.Verdict}, Verdict.Compare)
	r.Findings = append(r.Findings, other.Findings...)
	r.Suspects = append(r.Suspects, other.Suspects...)
	r.Processes = append(r.Processes, other.Processes...)
	r.Threads = append(r.Threads, other.Threads...)
	r.Tasks = append(r.Tasks, other.Tasks...)
	r.Resources = append(r.Resources, other.Resources...)
	r.Stacks = append(r.Stacks, other.Stacks...)
	r.Sockets = append(r.Sockets, other.Sockets...)
	r.Notes = append(r.Notes, other.Notes...)
	r.StalledAfter = max(r.StalledAfter, other.StalledAfter)
	r.TimedOut = r.TimedOut || other.TimedOut
}
