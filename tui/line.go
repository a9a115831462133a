package tui

import (
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"lockspy/report"
)

// line is one row of the screen, or a piece of one. All its text is Plain.
type line = report.Phrase

func say(role report.Role, text string) line { return report.Say(role, text) }

func words(pieces ...line) line { return report.Joined(" ", pieces...) }

func repeat(role report.Role, glyph string, n int) line {
	return say(role, strings.Repeat(glyph, max(n, 0)))
}

func spaces(n int) line { return repeat(report.Prose, " ", n) }

func widthOf(l line) int {
	width := 0
	for _, span := range l {
		width += report.Width(span.Text)
	}
	return width
}

// cut shortens a line whose names need not be told from any others.
func cut(l line, width int) line { return names(noNames).cut(l, width) }

// pad makes a line exactly as wide as width.
func pad(l line, width int) line {
	l = cut(l, width)
	return slices.Concat(l, spaces(width-widthOf(l)))
}

// spread puts two pieces at the ends of a line. The left one gives way.
func spread(left, right line, width int) line {
	return slices.Concat(pad(left, width-widthOf(right)), right)
}

// titleMargin is how much of a rule is not for its title.
const titleMargin = 6

// rule is a horizontal line with a title, and a remark at its end if there is room.
func rule(title, remark line, width int) line {
	if title == nil {
		return repeat(border, "─", width)
	}
	left := words(say(border, "──"), cut(title, width-titleMargin))
	right := words(remark, say(border, "──"))
	if remark == nil || widthOf(left)+widthOf(right)+3 > width {
		return words(left, repeat(border, "─", width-widthOf(left)-1))
	}
	return words(left, repeat(border, "─", width-widthOf(left)-widthOf(right)-2), right)
}

func highlight(l line) line {
	l = slices.Clone(l)
	for i := range l {
		l[i].Role |= selected
	}
	return l
}

func recolour(l line, role report.Role) line { return say(role, l.String()) }

// wrap breaks a line at spaces. A word that is wider than a line is broken too.
func wrap(l line, width int) []line {
	width = max(width, 2)
	lines, column := []line{nil}, 0
	for n, span := range l {
		for word := range strings.SplitAfterSeq(span.Text, " ") {
			room := width
			if n+1 < len(l) && strings.HasPrefix(l[n+1].Text, ",") && !strings.HasSuffix(word, " ") && column > 0 {
				room-- // a comma stays with its word, also across colours
			}
			for i, piece := range strings.Split(ansi.Hardwrap(strings.TrimSuffix(word, " "), width, true), "\n") {
				size := report.Width(piece)
				if i > 0 || size > 0 && column+size > room {
					lines, column = append(lines, nil), 0
				}
				lines[len(lines)-1], column = append(lines[len(lines)-1], say(span.Role, piece)...), column+size
			}
			if strings.HasSuffix(word, " ") && column < width {
				lines[len(lines)-1], column = append(lines[len(lines)-1], spaces(1)...), column+1
			}
		}
	}
	return lines
}

func paragraph(role report.Role, text string, width int) []line { return wrap(say(role, text), width) }

// hanging wraps text beside a label.
func hanging(label, text line, width int) []line {
	return beside([]line{label}, widthOf(label), nil, wrap(text, width-widthOf(label)))
}

// beside puts two blocks side by side, with a divider between them.
func beside(left []line, leftWidth int, divider line, right []line) []line {
	height := max(len(left), len(right))
	left, right = exactly(left, height), exactly(right, height)
	for i := range left {
		left[i] = slices.Concat(pad(left[i], leftWidth), divider, right[i])
	}
	return left
}

func indent(n int, lines []line) []line { return beside(nil, n, nil, lines) }

// stacked puts blocks below each other, with an empty line between them.
func stacked(blocks ...[]line) []line {
	var lines []line
	for _, block := range blocks {
		if len(lines) > 0 && len(block) > 0 {
			lines = append(lines, nil)
		}
		lines = append(lines, block...)
	}
	return lines
}

// exactly returns a copy of a block with a number of lines.
func exactly(lines []line, height int) []line {
	block := make([]line, max(height, 0))
	copy(block, lines)
	return block
}

// atMost shortens a block, and marks the cut.
func atMost(lines []line, height int) []line {
	if len(lines) <= height {
		return lines
	}
	lines = exactly(lines, height)
	if height > 0 {
		lines[height-1] = slices.Concat(lines[height-1], say(report.Aside, "…"))
	}
	return lines
}

// tail shortens text from the left, as suits a path.
func tail(text string, width int) string {
	excess := report.Width(text) - width
	if excess <= 0 {
		return text
	}
	if end := ansi.TruncateLeft(text, excess+1, "…"); report.Width(end) <= width {
		return end
	}
	return ansi.TruncateLeft(text, excess+2, "…") // the cut fell inside a wide character
}
