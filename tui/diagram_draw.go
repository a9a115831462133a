package tui

import (
	"slices"
	"strconv"
	"strings"

	"lockspy/model"
	"lockspy/report"
)

// stroke is how an edge is drawn: solid if it is recorded, and dashed if it is inferred.
type stroke struct {
	role           report.Role
	across, upward string
}

func (d *diagram) stroke(inferred bool) stroke {
	switch {
	case inferred:
		return stroke{report.Doubtful, "╌", "╎"}
	case d.finding != nil:
		return stroke{report.Alarm, "─", "│"}
	default:
		return stroke{report.Aside, "─", "│"}
	}
}

// holding is the stroke from the resource of link i to its holder.
func (d *diagram) holding(i int) stroke {
	holder := d.chain.Links[i].Holder
	return d.stroke(holder != nil && holder.Evidence == model.Inferred)
}

func (s stroke) draw(glyphs string) line { return say(s.role, glyphs) }
func (s stroke) run(n int) line          { return repeat(s.role, s.across, n) }

// labelled is a run with a label that starts at a column.
func (s stroke) labelled(label line, at, width int) line {
	label = cut(label, width-4)
	at = max(min(at, width-widthOf(label)-2), 2)
	return words(s.run(at-1), label, s.run(width-at-widthOf(label)-1))
}

// rail is the edge that closes a cycle, as it passes a line.
func (d *diagram) rail() line {
	if !d.chain.Closed {
		return spaces(2)
	}
	back := d.holding(len(d.chain.Links) - 1)
	return back.draw(back.upward + " ")
}

// entry is the arrow into link i's thread, and what is drawn on the line above it.
func (d *diagram) entry(i int) (arrow, above line) {
	switch {
	case i > 0:
		in := d.holding(i - 1)
		return slices.Concat(d.rail(), in.draw("╰"+in.across+"▶ ")), slices.Concat(d.rail(), in.draw(in.upward))
	case d.chain.Closed:
		in := d.holding(len(d.chain.Links) - 1)
		return slices.Concat(in.draw("╭"), in.run(3), in.draw("▶ ")), nil
	default:
		return nil, nil
	}
}

func (d *diagram) drawLink(i int, p pen) []line {
	link, l := d.chain.Links[i], d.layout(p)
	text, out := d.parts(link), d.holding(i)
	arrow, above := d.entry(i)
	margins := []line{arrow, d.rail()}
	var body []line
	if l.boxed {
		margins, body = []line{above, arrow, d.rail(), d.rail()}, d.boxes(link, text, l, p)
	} else {
		body = d.bare(link, text, l, p)
	}

	width := l.left + l.arrow + l.right
	nameLine := len(body)/2 - 1
	lines := make([]line, len(body))
	for y := range body {
		var hook line
		switch {
		case link.Holder == nil || y < nameLine:
		case y == nameLine:
			hook = slices.Concat(out.run(width+hookWidth-1-widthOf(body[y])), out.draw("╮"))
		default:
			hook = slices.Concat(spaces(width+hookWidth-1-widthOf(body[y])), out.draw(out.upward))
		}
		gutter := spaces(1)
		if y == nameLine || y == nameLine+1 {
			gutter = p.gutter()
		}
		lines[y] = cut(slices.Concat(gutter, spaces(1), pad(margins[y], railWidth), body[y], hook), p.width+1)
	}
	return append(lines, indent(2, d.exit(i, l, p))...)
}

// bare is the two lines of a link without boxes.
func (d *diagram) bare(link report.Link, text parts, l layout, p pen) []line {
	name, place := d.names.cut(text.name, l.left-1), d.names.fit(text.site, l.left+l.arrow-2)
	if longer := report.Joined("  ", place, text.seen); widthOf(longer) <= l.left+l.arrow-2 {
		place = longer
	}
	if p.selected {
		name = highlight(name)
	}
	if link.Resource == nil {
		return []line{words(name, text.title), place}
	}
	wait := d.stroke(link.Inferred)
	shaft := wait.labelled(say(report.Prose, text.verb), l.left-widthOf(name)+(l.arrow-len(text.verb))/2-2, l.left+l.arrow-widthOf(name)-3)
	return []line{
		slices.Concat(words(name, shaft), wait.draw("▶ "), d.names.fit(addressed(text.title), l.right), spaces(1)),
		slices.Concat(pad(place, l.left+l.arrow), d.names.fit(text.remark, l.right)),
	}
}

// boxes is the four lines of a link with boxes.
func (d *diagram) boxes(link report.Link, text parts, l layout, p pen) []line {
	thread := box(text.name, text.site.full, l.left, report.Aside, "╭─╮│╰╯")
	if p.selected {
		thread = box(text.name, text.site.full, l.left, accent, "┏━┓┃┗┛")
	}
	if link.Resource == nil {
		return beside(thread, l.left+1, nil, []line{nil, text.title, text.seen})
	}
	wait := d.stroke(link.Inferred)
	shaft := wait.labelled(say(report.Prose, text.verb), (l.arrow-len(text.verb))/2, l.arrow-2)
	arrow := []line{nil, slices.Concat(shaft, wait.draw("▶")), slices.Concat(spaces((l.arrow-widthOf(text.seen))/2), text.seen)}
	return beside(beside(thread, l.left, nil, arrow), l.left+l.arrow, nil, box(text.title, text.remark.full, l.right, report.Aside, "╔═╗║╚╝"))
}

// box frames two lines. The glyphs are its top corners around the horizontal, the vertical, and its bottom corners.
func box(first, second line, width int, role report.Role, glyphs string) []line {
	g := strings.Split(glyphs, "")
	across := strings.Repeat(g[1], width-2)
	row := func(l line) line { return words(say(role, g[3]), pad(l, width-boxMargin), say(role, g[3])) }
	return []line{say(role, g[0]+across+g[2]), row(first), row(second), say(role, g[4]+across+g[5])}
}

// exit is the edge from link i's resource back to the left, where its holder is drawn next.
func (d *diagram) exit(i int, l layout, p pen) []line {
	link, out := d.chain.Links[i], d.holding(i)
	if link.Holder == nil {
		if link.Resource != nil && link.Resource.Kind.IsLock() {
			return indent(railWidth+l.left+l.arrow, []line{say(report.Doubtful, "holder unknown")})
		}
		return nil
	}
	var remarks []string
	if n := len(d.Blockers(link.Threads[0])); n > 1 && link.Order == nil {
		remarks = append(remarks, "one of "+strconv.Itoa(n))
	}
	if link.Holder.Evidence == model.Inferred {
		remarks = append(remarks, "inferred")
	}
	label := words(say(report.Prose, link.Relation), report.Remark(report.Doubtful, strings.Join(remarks, ", ")))
	isLast := i == len(d.chain.Links)-1
	start := slices.Concat(d.rail(), out.draw("╭"))
	if isLast && d.chain.Closed {
		start = slices.Concat(out.draw("╰"), out.run(2))
	}
	const run = railWidth - 3
	edge := out.labelled(label, run+l.left+(l.arrow-widthOf(label))/2-1, run+l.left+l.arrow+l.right+hookWidth-1)
	lines := []line{slices.Concat(start, edge, out.draw("╯"))}
	if isLast && !d.chain.Closed {
		end, _ := d.entry(i + 1)
		lines = append(lines, slices.Concat(end, d.HolderName(*link.Holder), d.endRemark(link.Holder)))
	}
	for y := range lines {
		lines[y] = cut(lines[y], p.width-1)
	}
	return lines
}

// endRemark explains a holder at which a chain ends.
func (d *diagram) endRemark(h *model.Holder) line {
	switch {
	case d.IsPresent(h):
		return say(report.Aside, ", above")
	case h.Gone:
		return nil
	case d.isUnreadable(h.Process()):
		return say(report.Aside, ", which could not be read")
	default:
		return say(report.Aside, ", not in this report")
	}
}

func (d *diagram) drawFold(text line, p pen) []line {
	if p.selected {
		text = highlight(text)
	}
	return []line{cut(slices.Concat(p.gutter(), spaces(1), d.rail(), d.stroke(false).draw("⋮ "), foldMark(p.open), text), p.width+1)}
}
