package watch

import (
	"fmt"
	"slices"

	"lockspy/report"
)

// excerptOf returns the part of a report that is about some findings: their
// processes, whole, and nothing of the others, which may be another user's.
func excerptOf(r *report.Report, findings []report.Finding) *report.Report {
	excerpt := &report.Report{Format: r.Format, Verdict: findings[0].Kind, Taken: r.Taken, Findings: findings, TimedOut: r.TimedOut}
	involved, pids := map[int]bool{}, map[int]bool{}
	for _, f := range findings {
		for _, tid := range slices.Concat(f.Threads, f.Blocked) {
			involved[tid] = true
		}
	}
	for _, t := range r.Threads {
		pids[t.PID] = pids[t.PID] || involved[t.TID]
	}
	for _, p := range r.Processes {
		if pids[p.PID] {
			excerpt.Processes = append(excerpt.Processes, p)
		}
	}

	stacks, awaited := map[int]int{}, map[string]bool{}
	for _, t := range r.Threads {
		if !pids[t.PID] {
			continue
		}
		if _, copied := stacks[t.Stack]; !copied {
			stacks[t.Stack], excerpt.Stacks = len(excerpt.Stacks), append(excerpt.Stacks, r.Stacks[t.Stack])
		}
		t.Stack = stacks[t.Stack]
		excerpt.Threads = append(excerpt.Threads, t)
		if t.Wait != nil {
			awaited[t.Wait.Resource] = true
		}
	}
	for _, resource := range r.Resources {
		if awaited[resource.ID] {
			excerpt.Resources = append(excerpt.Resources, resource)
		}
	}
	excerpt.Notes = slices.DeleteFunc(slices.Clone(r.Notes), func(note string) bool {
		var pid int
		_, err := fmt.Sscanf(note, "Process %d:", &pid)
		return err == nil && !pids[pid]
	})
	return excerpt
}

// culprit returns the process of the first thread that causes a hang.
func culprit(x *report.Index) *report.Process {
	return x.Process(x.Thread(x.Findings[0].Threads[0]).PID)
}
