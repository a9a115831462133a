package tui

import (
	"slices"

	"lockspy/report"
)

// cursorMark stands before the selection, so that it shows without colour too.
const cursorMark = "▌"

// draw fills a pane with the rows around the cursor, under the heads of the table that comes first.
func (l *list) draw(width, height int, empty string) []line {
	if len(l.rows) == 0 {
		return exactly(indent(2, slices.Concat([]line{nil}, paragraph(report.Aside, empty, width-4))), height)
	}
	heads := l.rows[0].table
	if heads != nil {
		height--
	}
	p := pen{width: width - 3, height: height} // less the cursor's column, and the scroll bar with its margin
	l.scroll(p)

	end, used := l.top, 0
	var cells [][]cell
	for ; end < len(l.rows) && used < height; end++ {
		used += l.heightOf(end, p)
		cells = append(cells, l.measure(end))
	}
	l.page = end - l.top

	var lines []line
	for place := l.top; place < end; place++ {
		lines = append(lines, l.drawRow(place, cells[place-l.top], p)...)
	}
	lines = exactly(lines, height)
	if l.top > 0 || end < len(l.rows) || used > height {
		lines = beside(lines, width-1, nil, l.scrollBar(height))
	}
	if heads != nil {
		lines = slices.Insert(lines, 0, slices.Concat(spaces(1), heads.drawHeads(p.width)))
	}
	return lines
}

// scroll moves as little as brings the cursor into the pane, and leaves no room unused at the end.
func (l *list) scroll(p pen) {
	// highest returns the first row that can be on top while the row at bottom shows whole.
	highest := func(bottom int) int {
		top, used := bottom, l.heightOf(bottom, p)
		for ; top > 0; top-- {
			if used += l.heightOf(top-1, p); used > p.height {
				break
			}
		}
		return top
	}
	introduced := l.cursor
	for introduced > 0 && l.rows[introduced-1].unselectable {
		introduced--
	}
	l.top = max(min(l.top, introduced, highest(len(l.rows)-1)), highest(l.cursor))
}

func (l *list) heightOf(place int, p pen) int {
	if r := l.rows[place]; r.draw != nil {
		p.open = r.open
		return len(r.draw(p))
	}
	return 1
}

// measure returns the cells of a table's row, and makes room for them in its columns.
func (l *list) measure(place int) []cell {
	r := l.rows[place]
	if r.table == nil {
		return nil
	}
	cells := r.cells()
	guide := l.guide(place)
	cells[0] = cell{full: slices.Concat(guide, cells[0].full), short: slices.Concat(guide, cells[0].brief())}
	r.table.widen(cells)
	l.drawn[r.table] = true
	return cells
}

func (l *list) drawRow(place int, cells []cell, p pen) []line {
	r := l.rows[place]
	p.selected, p.open = place == l.cursor && !r.unselectable, r.open
	if r.draw != nil {
		return r.draw(p)
	}
	return p.mark(r.table.drawRow(cells, p.width))
}

// mark puts the cursor's column before some lines, and highlights them if they are selected.
func (p pen) mark(lines ...line) []line {
	for i, l := range lines {
		if p.selected {
			l = highlight(pad(l, p.width))
		}
		lines[i] = slices.Concat(p.gutter(), l)
	}
	return lines
}

func (p pen) gutter() line {
	if p.selected {
		return say(accent, cursorMark)
	}
	return spaces(1)
}

func foldMark(open bool) line {
	if open {
		return say(accent, "▾ ")
	}
	return say(accent, "▸ ")
}

// guide draws the branches that lead to a row, and whether it is folded. Very deep rows stop moving right.
func (l *list) guide(place int) line {
	const deepest = 8
	r := l.rows[place]
	isNested := func(r row) bool { return r.parent >= 0 && l.rows[r.parent].table != nil }
	branches, mark := "", spaces(2)
	if isNested(r) {
		branches, mark = "├─", say(border, "─ ")
		if r.last {
			branches = "╰─"
		}
		above := l.rows[r.parent]
		for depth := 1; isNested(above) && depth < deepest; depth, above = depth+1, l.rows[above.parent] {
			if above.last {
				branches = "  " + branches
			} else {
				branches = "│ " + branches
			}
		}
	}
	if r.canUnfold() {
		mark = foldMark(r.open)
	}
	return slices.Concat(say(border, branches), mark)
}

func (l *list) scrollBar(height int) []line {
	size := max(min(height*l.page/len(l.rows), height-1), 1)
	start := (height - size) * l.top / max(len(l.rows)-l.page, 1)
	bar := make([]line, height)
	for i := range bar {
		bar[i] = say(border, "│")
		if i >= start && i < start+size {
			bar[i] = say(report.Aside, "┃")
		}
	}
	return bar
}
