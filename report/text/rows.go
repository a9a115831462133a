package text

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"lockspy/internal/list"
	"lockspy/model"
	"lockspy/report"
)

// groups is a table of threads, with a row for those that do the same in the same place.
func (t *text) groups(indent int, threads []*model.Actor) {
	groups := t.x.BySite(threads)
	// A runtime's own threads are many, and must not push the program's out.
	groups = append(list.Filter(groups, func(g report.Group) bool { return !g[0].Internal }), list.Filter(groups, func(g report.Group) bool { return g[0].Internal })...)
	shown, digits := min(len(groups), t.limits.rows), len(strconv.Itoa(len(groups[0])))
	var rows [][]report.Phrase
	for _, g := range groups[:shown] {
		name := report.Joined(" ", report.Words(fmt.Sprintf("%*d x", digits, len(g))), t.x.GroupName(g))
		action, where := t.x.Action(g), report.Columns(t.x.Stack(g[0].Stack).OwnSite())
		if wait := g[0].Wait; wait != nil && t.x.FindingOf(g[0]) == nil && t.x.Resource(wait.Resource).Kind.IsStream() {
			action = t.x.Predicate(g) // nothing else tells who is at the other end
		}
		if t.x.IsUnread(g[0]) {
			where = []report.Phrase{report.Remark(report.Doubtful, g[0].Gap)}
		}
		rows = append(rows, append([]report.Phrase{name, action}, where...))
	}
	left := slices.Concat(groups[shown:]...)
	t.table(indent, append(rows, more(len(left), report.Noun(left))...))
}

// withStack returns a sentence over a stack as rows of a table, so that the frames of several stacks line up.
func (t *text) withStack(sentence report.Phrase, stack model.Stack, gap string) [][]report.Phrase {
	runs := stack.Runs()
	if len(runs) > t.limits.frames+1 {
		runs = runs[:t.limits.frames]
	}
	left := len(stack)
	rows := list.Map(runs, func(run model.Run) []report.Phrase {
		left -= run.Times
		return report.RunColumns(run)
	})
	if left == 0 && gap != "" {
		rows = append(rows, []report.Phrase{report.Remark(report.Doubtful, gap)})
	}
	rows = append(rows, more(left, "frame")...)
	for _, row := range rows {
		row[0] = indented(4, row[0])
	}
	if sentence == nil {
		return rows
	}
	return slices.Insert(rows, 0, []report.Phrase{sentence})
}

func indented(n int, p report.Phrase) report.Phrase {
	return append(report.Words(strings.Repeat(" ", n)), p...)
}

// more is the row, if one is needed, that counts what a table leaves out.
func more(n int, noun string) [][]report.Phrase {
	if n <= 0 {
		return nil
	}
	return [][]report.Phrase{{report.Words("... " + model.Count(n, "more "+noun))}}
}

func singletons(actors []*model.Actor) []report.Group {
	return list.Map(actors, func(a *model.Actor) report.Group { return report.Group{a} })
}

// withCalls returns rows for the groups that are not yet in told, and adds them to it.
// Each has the library call that it is in, and the program's own frames.
func (t *text) withCalls(groups []report.Group, told map[model.ID]bool) (rows [][]report.Phrase) {
	for _, g := range groups[:min(len(groups), t.limits.threads)] {
		if told[g[0].ID()] {
			continue
		}
		for _, a := range g {
			told[a.ID()] = true
		}
		sentence := report.Joined(" ", t.x.Subject(g), report.Joined(" and ", t.x.Holding(g[0]), t.x.Predicate(g)))
		rows = append(rows, t.withStack(sentence, t.x.Stack(g[0].Stack).FromCall(), g[0].Gap)...)
	}
	return rows
}
