package tui

import (
	"strconv"

	"lockspy/model"
	"lockspy/report"
)

// output shows the last lines of a command that has failed.
func output(scope string, f *model.Finding) *node {
	if f.Exit == nil || len(f.Exit.Output) == 0 {
		return &node{}
	}
	nodes := []*node{caption(report.OutputTitle)}
	for i, text := range f.Exit.Output {
		nodes = append(nodes, prose(scope+" output "+strconv.Itoa(i), report.Labelled{Label: "Said", Text: text}, subject{finding: f}))
	}
	return &node{children: append(nodes, gap())}
}
