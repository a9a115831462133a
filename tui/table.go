package tui

import (
	"slices"
	"strconv"
	"strings"

	"lockspy/model"
	"lockspy/report"
)

// cell is a piece of a table's row, with a shorter form for a narrow column if it has one.
type cell struct {
	full, short line
	// shortest stands in where the column is so narrow that cutting would lose a name.
	shortest line
}

func (c cell) brief() line {
	if c.short != nil {
		return c.short
	}
	return c.full
}

func (n names) fit(c cell, width int) line {
	if widthOf(c.full) <= width {
		return c.full
	}
	return n.cut(c.brief(), width)
}

// table aligns rows. Its columns grow with the rows that come into view and never shrink,
// so that neither are all rows measured nor do columns jump about. An empty column is hidden.
type table struct {
	names names
	heads []string
	// spare is the column that makes do with the room that is left, or 0.
	spare       int
	full, brief []int
}

func (n names) table(heads ...string) *table {
	return &table{names: n, heads: heads, full: make([]int, len(heads)), brief: make([]int, len(heads))}
}

// forget lets the columns start anew, for other rows.
func (t *table) forget() {
	clear(t.full)
	clear(t.brief)
}

func (t *table) widen(cells []cell) {
	for i, c := range cells {
		if len(c.full) > 0 {
			t.full[i] = max(t.full[i], widthOf(c.full), len(t.heads[i]))
			t.brief[i] = max(t.brief[i], widthOf(c.brief()), len(t.heads[i]))
		}
	}
}

const columnGap = 2

// widths fits the columns into a width. If even their short forms would be cut hard, the spare
// column goes. Then, from the right, they take their short forms, and at last the widest is cut.
func (t *table) widths(width int) []int {
	const bearable, leastSpare = 10, 24
	widths := slices.Clone(t.full)
	if i := t.spare; i > 0 {
		widths[i] = min(t.full[i], max(width-rowWidth(t.full)+t.full[i], leastSpare))
		if rowWidth(t.brief)-t.brief[i]+min(t.brief[i], leastSpare) > width+bearable {
			widths[i] = 0
		}
	}
	for i := range slices.Backward(widths) {
		if widths[i] = min(widths[i], max(width, 0)); rowWidth(widths) > width {
			widths[i] = min(widths[i], t.brief[i])
		}
	}
	for excess := rowWidth(widths) - max(width, 0); excess > 0; excess-- {
		widths[slices.Index(widths, slices.Max(widths))]--
	}
	return widths
}

func rowWidth(widths []int) int {
	total := -columnGap
	for _, w := range widths {
		if w > 0 {
			total += w + columnGap
		}
	}
	return total
}

func (t *table) drawRow(cells []cell, width int) line {
	var row line
	for i, w := range t.widths(width) {
		if w > 0 && i < len(cells) {
			c := cells[i]
			if w < t.full[i] { // all of a column's cells take the same form
				c.full = c.brief()
			}
			if c.shortest != nil && widthOf(c.full) > w && longestThatFits(c.full, w) == 0 {
				c.full = c.shortest
			}
			row = report.Joined("  ", row, pad(t.names.cut(c.full, w), w))
		}
	}
	return row
}

func (t *table) drawHeads(width int) line {
	cells := make([]cell, len(t.heads))
	for i, head := range t.heads {
		cells[i].full = say(report.Aside, head)
	}
	return t.drawRow(cells, width)
}

// site is a frame in one cell. Its short form leaves out the file, and never the function.
func site(f model.Frame) cell {
	columns := report.Columns(f)
	c := cell{full: words(columns...), short: columns[0]}
	if c.short != nil && f.Line > 0 {
		c.short = slices.Concat(c.short, say(report.PlaceName, ":"+strconv.Itoa(f.Line)))
	}
	return c
}

// addressed is a cell whose short form is "mutex …c2a0" for "heap mutex 0x55d0c2a0".
func addressed(l line) cell {
	const kept = 4
	short := slices.Clone(l)
	for i, span := range short {
		if before, digits, _ := strings.Cut(span.Text, " 0x"); span.Role == report.ResourceName && len(digits) > 2*kept && strings.Trim(digits, "0123456789abcdef") == "" {
			short[i].Text = before[strings.LastIndex(before, " ")+1:] + " …" + digits[len(digits)-kept:]
		}
	}
	return cell{full: l, short: short}
}
