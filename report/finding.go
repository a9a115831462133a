package report

import (
	"fmt"

	"lockspy/internal/list"
	"lockspy/model"
)

// FindingTitle tells one of several findings from the others: "[1/2] DEADLOCK: 2 threads in a cycle".
func (x *View) FindingTitle(f *model.Finding, number int) Phrase {
	title := Joined(" ", Say(Aside, fmt.Sprintf("[%d/%d]", number, len(x.Findings))), Say(Alarm, FindingWord(f)))
	if x.spansProcesses || x.Survey != nil {
		title = Joined(" in ", title, Words(x.Scope(x.ProcessesOf(x.ActorsOf(f.Actors)))))
	}
	return Joined(": ", title, Words(Tally(*f)))
}

// Labelled is a sentence with the word that introduces it.
type Labelled struct{ Label, Text string }

// IsWarning reports whether the sentence limits how far the report can be trusted.
func (l Labelled) IsWarning() bool { return l.Label == "Doubt" }

// Explanation is what a finding says in prose.
func (x *View) Explanation(f *model.Finding) []Labelled {
	parts := []Labelled{{"Cause", f.Cause}, {"Doubt", f.Doubt.String()}, {"Cure", f.Cure}, {"Now", x.restart(f.Restart)}}
	return list.Filter(parts, func(part Labelled) bool { return part.Text != "" })
}

func (x *View) restart(r *model.Restart) string {
	if r == nil {
		return ""
	}
	return fmt.Sprintf("To restart %v would free the most: %s of other processes.", x.Process(r.Process()), model.Count(r.Frees, "thread"))
}

// Hop is a step of a finding from one process to another, with the evidence for it.
type Hop struct {
	From, To *model.Actor
	Evidence string
}

// Ends names the hop: "web:4121 -> db:977".
func (h Hop) Ends() string { return h.From.ID().String() + " -> " + h.To.ID().String() }

// Hops returns those over connections that were joined, or to handlers that were inferred, on the way from a finding's cause.
func (x *View) Hops(f *model.Finding) (hops []Hop) {
	causes := x.ActorsOf(f.Actors)
	for _, a := range list.Distinct(append(causes, x.Beyond(causes[0])...)) {
		lead := x.Lead(a)
		if !x.IsPresent(lead) || lead.Source == "" {
			continue
		}
		if r := x.Resource(a.Wait.Resource); r.IsRemote() || r.Kind.IsStream() && lead.Evidence == model.Inferred {
			hop := Hop{a, x.Actor(lead.ID()), lead.Source}
			if r.Motion == model.Still {
				hop.Evidence += "; no byte moved in two looks"
			}
			hops = append(hops, hop)
		}
	}
	return hops
}

// CauseGroups returns a finding's own threads as they are told: those of a cycle
// one by one, and stuck ones together if they wait for one thing in one place.
func (x *View) CauseGroups(f *model.Finding) []Group {
	threads := x.ActorsOf(f.Actors)
	if f.Kind != model.Stuck {
		return list.Map(threads, func(t *model.Actor) Group { return Group{t} })
	}
	var groups []Group
	for _, queue := range Queues(threads) {
		groups = append(groups, x.ByStack(queue)...)
	}
	return groups
}

// Identified is a group's Sentence with some of its TIDs.
func (x *View) Identified(g Group) Phrase {
	if len(g) == 1 || x.nameCounts[g.Names()] > len(g) {
		return x.Sentence(g)
	}
	return Joined(" ", x.Several(g), g.someTIDs(mostNamed), x.Predicate(g))
}
