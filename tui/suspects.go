package tui

import (
	"slices"
	"strconv"

	"lockspy/model"
	"lockspy/report"
)

// told are the actors that the first screen has shown so far, so that it shows each once.
type told map[model.ID]bool

func (told told) add(actors []*model.Actor) {
	for _, t := range actors {
		told[t.ID()] = true
	}
}

func (told told) addChain(chain report.Chain) {
	for _, link := range chain.Links {
		told.add(link.Threads)
	}
}

func (told told) without(actors []*model.Actor) []*model.Actor {
	return slices.DeleteFunc(slices.Clone(actors), func(t *model.Actor) bool { return told[t.ID()] })
}

// suspectCycles draws the cycles that are no findings.
func (s *scene) suspectCycles(told told) (nodes []*node) {
	for i := range s.Suspects {
		suspect, scope := &s.Suspects[i], "suspect "+strconv.Itoa(i)
		if !suspect.IsCycle() {
			continue
		}
		n := &node{children: []*node{caption(report.SuspectTitle(suspect))}}
		chains, rest := s.ChainsOf(&model.Finding{Kind: model.Deadlock, Actors: suspect.Actors})
		for _, chain := range chains {
			told.addChain(chain)
			n.children = append(append(n.children, s.diagram(scope, chain, nil)...), gap())
		}
		if suspect.Why.IsSet() {
			n.children = append(n.children, prose(scope, report.Labelled{Label: "Doubt", Text: suspect.Why.String()}, subject{}), gap())
		}
		n.children = append(n.children, s.section(scope, "Also part of it: "+count(rest), rest))
		told.add(rest)
		nodes = append(nodes, n)
	}
	return nodes
}

// suspects lists the other suspects under their titles, each with those that its wait leads on to.
func (s *scene) suspects(told told) *node {
	all, columns := &node{}, s.threadTable()
	var part *node
	var title string
	for i := range s.Suspects {
		suspect := &s.Suspects[i]
		actors := told.without(s.ActorsOf(suspect.Actors))
		if len(actors) == 0 {
			continue
		}
		if next := report.SuspectTitle(suspect); next != title {
			title, part = next, &node{children: []*node{caption(next)}}
			all.children = append(all.children, part)
		}
		groups := s.BySite(actors)
		told.add(actors)
		for _, t := range told.without(s.Beyond(actors[0])) {
			groups, told[t.ID()] = append(groups, report.Group{t}), true
		}
		part.children = append(part.children, s.groupNodes(" row", columns, groups, s.threadCells)...)
	}
	for _, part := range all.children {
		part.children = append(part.children, gap())
	}
	return all
}
