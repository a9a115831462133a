package tui

import (
	"slices"

	"lockspy/model"
	"lockspy/report"
)

// identity finds a node again in a later report.
type identity struct {
	scope string
	actor model.ID
}

func (i identity) isActor() bool { return i.actor != model.ID{} }

// node is an entry of a view. Every view is a tree of nodes.
type node struct {
	// What a filter reads of every node comes first, so that it takes few reads of memory.
	searchable
	open          bool // unless the user has folded it
	members       bool // its children are its own threads
	keepsInFilter bool // it stays under any filter that its parent passes
	unselectable  bool // the cursor skips it
	children      []*node
	// build, if set, makes the children on first use. A group may have 100,000, which are seldom unfolded.
	build func() []*node

	// A node is a row of a table, or draws itself. One that does neither only holds its children.
	table *table
	draw  func(pen) []line
	cells func() []cell

	id identity
	subject
}

// subject is what the detail pane shows for a node.
type subject struct {
	threads  report.Group
	resource *model.Resource
	finding  *model.Finding
	link     *report.Link
}

// below returns the node's children.
func (n *node) below() []*node {
	if n.build != nil {
		return n.build()
	}
	return n.children
}

func (n *node) canUnfold() bool { return n.build != nil || len(n.children) > 0 }

func (n *node) isContainer() bool { return n.table == nil && n.draw == nil }

func (n *node) isThread(id model.ID) bool { return len(n.threads) == 1 && n.id.actor == id }

func (n *node) has(id model.ID) bool {
	return n.id.isActor() && slices.ContainsFunc(n.threads, func(t *model.Actor) bool { return t.ID() == id })
}

// pen is what a node is drawn with.
type pen struct {
	width, height  int // of the pane
	selected, open bool
}
