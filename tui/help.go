package tui

import (
	"slices"

	"charm.land/bubbles/v2/key"
	tea "charm.land/bubbletea/v2"

	"lockspy/report"
)

// helpPage lists the keys, and what the marks mean.
type helpPage struct {
	topics []topic
	legend bool
	top    int
}

// scroll reports whether the key was one that scrolls.
func (h *helpPage) scroll(msg tea.KeyPressMsg, k *keymap) bool {
	switch {
	case key.Matches(msg, k.up):
		h.top--
	case key.Matches(msg, k.down):
		h.top++
	default:
		return false
	}
	return true
}

func (h *helpPage) draw(s screen) []line {
	const keyWidth, columnWidth = 8, 44
	entry := func(mark line, meaning string) line {
		return slices.Concat(spaces(1), pad(mark, keyWidth), say(report.Prose, meaning))
	}
	sections := make([][]line, len(h.topics))
	for i, t := range h.topics {
		sections[i] = []line{say(heading, " "+t.title)}
		for _, b := range t.bindings {
			if b.Enabled() {
				sections[i] = append(sections[i], entry(say(accent, b.Help().Key), b.Help().Desc))
			}
		}
	}
	if h.legend {
		sections = append(sections, []line{
			say(heading, " Marks"),
			entry(say(report.Alarm, "───▶"), "recorded by lock or kernel"),
			entry(say(report.Doubtful, "╌╌╌▶"), "inferred: it may be wrong"),
			entry(words(say(report.Alarm, causeMark), say(report.Doubtful, blockedMark)), "in a hang, blocked by one"),
			entry(say(report.Prose, "still"), "has not run between looks"),
		})
	}

	half := min(len(sections)/2, 2)
	left, right := stacked(sections[:half]...), stacked(sections[half:]...)
	lines := stacked(left, right)
	if s.width >= 80 {
		lines = beside(left, columnWidth, nil, right)
	}
	room, advice := s.height-2, " Any key closes this page."
	if len(lines) > room {
		advice = " ↑ and ↓ scroll. Any other key closes this page."
	}
	h.top = max(min(h.top, len(lines)-room), 0)
	title := rule(say(heading, "lockspy help"), nil, s.width)
	return slices.Concat([]line{title}, exactly(lines[h.top:], room), []line{say(report.Aside, advice)})
}
