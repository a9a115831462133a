package report

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"lockspy/internal/list"
	"lockspy/model"
)

// Tally counts the threads of findings: "2 threads in a cycle, 37 blocked behind them".
func Tally(findings ...model.Finding) string {
	if len(findings) > 0 && findings[0].Flaw != "" {
		return flawTally(findings)
	}
	kinds, threads, blocked := map[model.Verdict]int{}, map[model.Verdict]int{}, map[model.ID]bool{}
	for _, f := range findings {
		kinds[f.Kind]++
		threads[f.Kind] += len(f.Actors)
		for _, id := range f.Blocked {
			blocked[id] = true
		}
	}
	noun := nounFor(slices.Concat(list.Map(findings, func(f model.Finding) []model.ID { return f.Actors })...))
	var parts []string
	switch n := threads[model.Deadlock]; {
	case n == 1:
		parts = append(parts, "1 "+noun+" waits for itself")
	case kinds[model.Deadlock] == 1:
		parts = append(parts, model.Count(n, noun)+" in a cycle")
	case n > 0:
		parts = append(parts, model.Count(n, noun)+" in "+model.Count(kinds[model.Deadlock], "cycle"))
	}
	if n := threads[model.Stuck]; n > 0 {
		parts = append(parts, model.Count(n, noun)+" in a wait that cannot end")
	}
	if n := threads[model.Stalled]; n > 0 && len(blocked) > 0 && len(parts) == 0 {
		return model.Count(len(blocked), noun) + " held up by " + strconv.Itoa(n)
	} else if n > 0 {
		parts = append(parts, model.Count(n, noun)+" stalled")
	}
	if len(blocked) > 0 {
		parts = append(parts, fmt.Sprintf("%d blocked behind %s", len(blocked), Them(threads[model.Deadlock]+threads[model.Stuck]+threads[model.Stalled])))
	}
	parts = append(parts, failures(findings)...)
	parts = append(parts, raceTally(findings)...)
	switch n := kinds[model.Potential]; {
	case n == 1:
		parts = append(parts, model.Count(threads[model.Potential], noun)+" could deadlock under another schedule")
	case n > 1:
		parts = append(parts, model.Count(n, "cycle")+" could deadlock under another schedule")
	}
	return strings.Join(parts, ", ")
}

// nounFor returns what to count some actors as.
func nounFor(actors []model.ID) string {
	if slices.ContainsFunc(actors, func(id model.ID) bool { return id.Task != "" }) {
		return "task"
	}
	return "thread"
}

// Noun is what to count some actors as: threads, or tasks if there are any among them.
func Noun(actors []*model.Actor) string {
	return nounFor(list.Map(actors, (*model.Actor).ID))
}

// Them is the pronoun for a number of threads.
func Them(n int) string {
	if n == 1 {
		return "it"
	}
	return "them"
}
