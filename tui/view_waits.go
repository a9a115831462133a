package tui

import (
	"fmt"
	"slices"

	"lockspy/model"
	"lockspy/report"
)

// waitNodes is the tree of who blocks whom.
func (s *scene) waitNodes() []*node {
	t := s.names.table("  WHO BLOCKS WHOM", "DOING", "BLOCKS", "AT", "SEEN", "COMMAND")
	t.spare = len(t.heads) - 1
	return s.branchNodes(t, s.WaitTree())
}

func (s *scene) branchNodes(t *table, branches []*report.Branch) []*node {
	nodes := make([]*node, len(branches))
	for i, b := range branches {
		nodes[i] = s.branchNode(t, b)
		if len(b.Below) > 0 {
			isIdle := b.Resource != nil && len(b.Resource.Holders) == 0 && !b.Resource.Kind.IsLock()
			nodes[i].children, nodes[i].open = s.branchNodes(t, b.Below), !isIdle
		}
	}
	return nodes
}

func (s *scene) branchNode(t *table, b *report.Branch) *node {
	behind := func(n int) cell {
		if n == 0 {
			return cell{}
		}
		return cell{full: say(report.Prose, fmt.Sprintf("%6d", n))}
	}
	switch {
	case b.Finding != nil:
		f := b.Finding
		tally := report.Tally(model.Finding{Kind: f.Kind, Actors: f.Actors})
		return &node{id: identity{scope: "finding " + f.Actors[0].String()}, subject: s.findingSubject(f), table: t, cells: func() []cell {
			return []cell{{full: say(report.Alarm, report.FindingWord(f))}, {full: say(report.Aside, tally)}, behind(b.Behind - len(f.Actors))}
		}}
	case b.Resource != nil:
		r := b.Resource
		return &node{id: identity{scope: fmt.Sprint(r.Key)}, subject: subject{resource: r}, table: t, cells: func() []cell {
			state := say(report.Aside, "has no holder")
			if holders := s.Holders(r); holders != nil {
				state = words(say(report.Prose, report.KindRelation(r.Kind)), holders)
			}
			return []cell{addressed(s.Title(r)), {full: state}, behind(b.Behind)}
		}}
	default:
		return s.groupNode("", t, b.Threads, func(g report.Group) []cell { return slices.Insert(s.threadCells(g), 2, behind(b.Behind)) })
	}
}
