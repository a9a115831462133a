package tui

import (
	"fmt"
	"slices"

	"lockspy/model"
	"lockspy/report"
)

// tallDetail is the height from which the detail pane has a section for each thing.
const tallDetail = 18

func (d detail) draw(src *source, width, height int) []line {
	switch {
	case d.title == nil:
		return exactly([]line{rule(nil, nil, width), say(report.Aside, " Select a thread or a lock to see its stack.")}, height)
	case height >= tallDetail:
		return exactly(d.drawTall(src, width, height), height)
	default:
		return exactly(d.drawLow(src, width, height), height)
	}
}

// about is the sentence, with what the thread holds if both fit in spare lines.
func (d detail) about(width, spare, height int) []line {
	if lines := wrap(report.Joined(" and ", d.holding, d.sentence), width); len(lines) <= spare {
		return lines
	}
	const lostInWrapping = 8
	return atMost(wrap(d.names.cut(d.sentence, height*(width-lostInWrapping)), width), height)
}

// drawLow has the stack and the source side by side.
func (d detail) drawLow(src *source, width, height int) []line {
	const leastSource = 36
	about := d.about(width-2, 1, 2)
	if len(d.evidence) > 0 && height > 6 {
		about = append(about, words(say(report.Aside, "Evidence"), d.evidence[0]))
	}
	lines := slices.Insert(indent(1, about), 0, rule(d.names.cut(d.title, width-titleMargin), d.seen, width))
	room := height - len(lines)
	stackWidth := min(d.stackWidth(), width/2)
	if number := d.selected().run.Line; src.has(number) && width-stackWidth >= leastSource {
		code := exactly(src.draw(number, width-stackWidth-2, room), room)
		return append(lines, beside(d.drawStack(stackWidth, room), stackWidth, say(border, " │"), code)...)
	}
	return append(lines, d.drawStack(width, room)...)
}

func (d detail) drawTall(src *source, width, height int) []line {
	const mostSource = 21
	about := append([]line{rule(d.names.cut(d.title, width-titleMargin), nil, width)}, indent(1, d.about(width-2, 4, 4))...)
	if d.seen != nil {
		about = append(about, slices.Concat(spaces(1), d.seen))
	}
	var evidence []line
	for _, l := range d.evidence {
		evidence = append(evidence, wrap(l, width-2)...)
	}
	if len(evidence) > 0 {
		evidence = slices.Insert(indent(1, atMost(evidence, height/6)), 0, rule(say(heading, "Evidence"), nil, width))
	}
	lines := stacked(about, evidence)
	if len(d.stack) == 0 {
		return lines
	}

	room, frame := height-len(lines)-4, d.selected().run.Frame // less two titles and the lines above them
	stackHeight := min(len(d.stack), room-1)
	if src.has(frame.Line) {
		stackHeight = min(stackHeight, max(room/2, room-mostSource))
	}
	position := say(report.Aside, fmt.Sprintf("frame %d of %d", d.frame()+1, d.frames))
	if d.frames == 0 {
		position = nil
	}
	lines = stacked(lines, append([]line{rule(say(heading, "Stack"), position, width)}, d.drawStack(width, stackHeight)...))
	if d.at < 0 {
		return lines
	}

	code, where := paragraph(report.Aside, " no line information", width), frame.Module
	if frame.File != "" {
		where, code = frame.File, paragraph(report.Aside, " "+src.absence(), width)
	}
	if src.has(frame.Line) {
		code = src.draw(frame.Line, width, min(room-stackHeight, mostSource))
	}
	title := words(say(heading, "Source"), say(report.Aside, tail(where, width-14)))
	return stacked(lines, append([]line{rule(title, nil, width)}, code...))
}

// window returns the entries that show around the selected one, and the place of the first.
func (d detail) window(height int) ([]entry, int) {
	first := max(min(d.at-height/2, len(d.stack)-height), 0)
	return d.stack[first:min(first+max(height, 0), len(d.stack))], first
}

// stackTable aligns the frames near the selected one.
func (d detail) stackTable() *table {
	const near = 120
	t := d.names.table("", "")
	entries, _ := d.window(near)
	for _, e := range entries {
		if e.remark == nil {
			t.widen(e.cells())
		}
	}
	return t
}

func (d detail) stackWidth() int {
	t := d.stackTable()
	width := t.full[0] + columnGap + t.full[1]
	for _, e := range d.stack {
		width = max(width, widthOf(e.remark))
	}
	return width + 3
}

func (e entry) cells() []cell {
	columns := report.RunColumns(e.run)
	if e.run.Runtime {
		return []cell{{full: recolour(columns[0], report.Aside)}, {full: recolour(columns[1], report.Aside)}}
	}
	return []cell{{full: columns[0]}, {full: columns[1]}}
}

func (d detail) drawStack(width, height int) []line {
	t := d.stackTable()
	entries, first := d.window(height)
	lines := make([]line, len(entries))
	for i, e := range entries {
		switch {
		case e.remark != nil:
			lines[i] = cut(slices.Concat(spaces(1), e.remark), width)
		case first+i == d.at:
			lines[i] = highlight(pad(slices.Concat(say(accent, " ▶ "), t.drawRow(e.cells(), width-3)), width))
		default:
			lines[i] = slices.Concat(spaces(3), t.drawRow(e.cells(), width-3))
		}
	}
	if hidden := len(d.stack) - first - len(entries); hidden > 0 && height > 2 {
		lines[len(lines)-1] = say(report.Aside, "   … "+model.Count(hidden+1, "more frame"))
	}
	return lines
}
