package tui

import (
	"slices"

	"charm.land/bubbles/v2/key"
	tea "charm.land/bubbletea/v2"
)

// row is a node that the folds and the filter let show.
type row struct {
	*node
	parent int // a place in list.rows, or -1
	open   bool
	hit    bool // it matches the filter itself
	last   bool // among its siblings
}

// list is a tree of nodes with folds, a filter and a cursor.
type list struct {
	roots   []*node
	matches func(*node) bool // nil without a filter
	folds   map[identity]bool
	// Folding under a filter does not change how the whole tree is folded.
	filteredFolds map[identity]bool

	rows        []row
	cursor, top int
	page        int             // how many rows were last drawn
	drawn       map[*table]bool // the tables that have been measured
}

func newList() *list { return &list{folds: map[identity]bool{}, drawn: map[*table]bool{}} }

// selection returns the row at the cursor, or an empty one.
func (l *list) selection() row {
	if l.cursor < len(l.rows) && !l.rows[l.cursor].unselectable {
		return l.rows[l.cursor]
	}
	return row{node: &node{}, parent: -1}
}

// replace shows another tree, and keeps the selection and its place on the screen.
func (l *list) replace(roots []*node, matches func(*node) bool) {
	was, offset := l.selection(), l.cursor-l.top
	l.roots, l.matches = roots, matches
	clear(l.drawn)
	l.flatten()
	if !l.goTo(was.id) && len(was.threads) > 0 {
		id := was.threads[0].ID()
		_ = l.reveal(func(n *node) bool { return n.isThread(id) }) || l.reveal(func(n *node) bool { return n.has(id) })
	}
	l.top = max(l.cursor-offset, 0)
}

// filter keeps the selection if it matches, and else moves to the first match.
func (l *list) filter(matches func(*node) bool) {
	was := l.selection()
	l.matches, l.filteredFolds = matches, map[identity]bool{}
	for t := range l.drawn {
		t.forget()
	}
	l.flatten()
	if matches == nil {
		l.goTo(was.id)
		return
	}
	l.top = 0
	l.cursor = slices.IndexFunc(l.rows, func(r row) bool { return r.hit && r.node == was.node })
	if l.cursor < 0 {
		l.cursor = max(slices.IndexFunc(l.rows, func(r row) bool { return r.hit }), 0)
	}
}

func (l *list) currentFolds() map[identity]bool {
	if l.matches != nil {
		return l.filteredFolds
	}
	return l.folds
}

func (l *list) flatten() {
	l.rows = l.rows[:0]
	l.addAll(l.roots, -1)
	for len(l.rows) > 0 && l.rows[len(l.rows)-1].unselectable {
		l.rows = l.rows[:len(l.rows)-1]
	}
	l.move(0)
}

// addAll adds siblings, and returns how many of them match or have a match below them.
func (l *list) addAll(nodes []*node, parent int) int {
	matched, last := 0, -1
	for _, n := range nodes {
		place := len(l.rows)
		if l.add(n, parent) {
			matched, last = matched+1, place
		} else if !n.keepsInFilter {
			l.rows = l.rows[:place]
		}
	}
	if last >= 0 && last < len(l.rows) {
		l.rows[last].last = true
	}
	return matched
}

func (l *list) add(n *node, parent int) (matched bool) {
	if n.isContainer() {
		return l.addAll(n.below(), parent) > 0 || l.matches == nil
	}
	place := len(l.rows)
	r := row{node: n, parent: parent, open: n.open, hit: l.matches == nil || !n.unselectable && !n.members && l.matches(n)}
	l.rows = append(l.rows, r)
	if !n.canUnfold() {
		return r.hit
	}
	below := 0
	if l.matches != nil {
		below = l.addAll(n.below(), place)
		r.hit = r.hit || n.members && below > 0
		r.open = below > 0 && (n.open || !r.hit || n.members && below < len(n.below()))
	}
	if chosen, isChosen := l.currentFolds()[n.id]; isChosen {
		r.open = chosen
	}
	switch {
	case !r.open:
		l.rows = l.rows[:place+1]
	case l.matches == nil:
		l.addAll(n.below(), place)
	}
	l.rows[place] = r
	return r.hit || below > 0
}

func (l *list) goTo(id identity) bool {
	return id != identity{} && l.reveal(func(n *node) bool { return n.id == id })
}

// reveal unfolds down to the first node that is wanted and selects it, unless there is none or the filter hides it.
func (l *list) reveal(wanted func(*node) bool) bool {
	find := func() bool {
		place := slices.IndexFunc(l.rows, func(r row) bool { return wanted(r.node) })
		if place >= 0 {
			l.cursor = place
		}
		return place >= 0
	}
	if find() {
		return true
	}
	if !l.unfoldTo(l.roots, wanted) {
		return false
	}
	l.flatten()
	return find()
}

func (l *list) unfoldTo(nodes []*node, wanted func(*node) bool) bool {
	return slices.ContainsFunc(nodes, func(n *node) bool {
		if wanted(n) {
			return true
		}
		found := l.unfoldTo(n.below(), wanted)
		if found {
			l.currentFolds()[n.id] = true
		}
		return found
	})
}

// move moves the cursor by some rows, and on to the nearest that can be selected.
func (l *list) move(by int) {
	step := 1
	if by < 0 {
		step = -1
	}
	target := max(min(l.cursor+by, len(l.rows)-1), 0)
	for _, step := range []int{step, -step} {
		for place := target; place >= 0 && place < len(l.rows); place += step {
			if !l.rows[place].unselectable {
				l.cursor = place
				return
			}
		}
	}
	l.cursor = 0
}

func (l *list) setOpen(open bool) {
	if at := l.selection(); at.canUnfold() {
		l.currentFolds()[at.id] = open
		l.flatten()
	}
}

// press handles the keys that move and fold.
func (l *list) press(msg tea.KeyPressMsg, k *keymap) {
	switch at := l.selection(); {
	case key.Matches(msg, k.up):
		l.move(-1)
	case key.Matches(msg, k.down):
		l.move(1)
	case key.Matches(msg, k.pageUp):
		l.move(-max(l.page-1, 1))
	case key.Matches(msg, k.pageDown):
		l.move(max(l.page-1, 1))
	case key.Matches(msg, k.top):
		l.move(-len(l.rows))
	case key.Matches(msg, k.bottom):
		l.move(len(l.rows))
	case key.Matches(msg, k.toggle):
		l.setOpen(!at.open)
	case key.Matches(msg, k.unfold):
		l.setOpen(true)
	case key.Matches(msg, k.fold) && at.open && at.canUnfold():
		l.setOpen(false)
	case key.Matches(msg, k.fold) && at.parent >= 0:
		l.cursor = at.parent
	}
}
