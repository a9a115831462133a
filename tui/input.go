package tui

import (
	"slices"
	"strings"
	"unicode/utf8"

	tea "charm.land/bubbletea/v2"

	"lockspy/model"
	"lockspy/report"
)

// input is a one-line text field. The one in Bubbles is not used, because importing
// it searches PATH for clipboard programs at the start of every command.
type input struct {
	text   string
	active bool
}

// outcome is what a message did to an input.
type outcome int

const (
	ignored outcome = iota
	edited
	accepted
	cancelled
)

func (in *input) update(msg tea.Msg) outcome {
	switch msg := msg.(type) {
	case tea.PasteMsg:
		in.text += model.Plain(strings.TrimSpace(msg.Content))
		return edited
	case tea.KeyPressMsg:
		return in.press(msg)
	default:
		return ignored
	}
}

func (in *input) press(msg tea.KeyPressMsg) outcome {
	switch msg.String() {
	case "enter":
		in.active = false
		return accepted
	case "esc":
		*in = input{}
		return cancelled
	case "backspace", "ctrl+h":
		_, size := utf8.DecodeLastRuneInString(in.text)
		in.text = in.text[:len(in.text)-size]
	case "ctrl+u":
		in.text = ""
	case "ctrl+w":
		in.text = in.text[:strings.LastIndexAny(strings.TrimRight(in.text, " /"), " /")+1]
	default:
		if msg.Text == "" {
			return ignored
		}
		in.text += model.Plain(msg.Text)
	}
	return edited
}

// draw shows the end of the text between a prompt and, if there is room, advice.
func (in *input) draw(prompt, advice string, width int) line {
	text := tail(in.text, width-report.Width(prompt)-3)
	field := slices.Concat(say(accent, " "+prompt+" "), say(report.Prose, text), say(activeTab, " "))
	if widthOf(field)+report.Width(advice)+2 > width {
		return field
	}
	return spread(field, say(report.Aside, advice+" "), width)
}

// query is the text as filters compare it.
func (in *input) query() string { return strings.ToLower(strings.TrimSpace(in.text)) }
