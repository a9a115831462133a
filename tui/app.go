package tui

import (
	"charm.land/bubbles/v2/key"
	"charm.land/bubbles/v2/spinner"
	tea "charm.land/bubbletea/v2"

	"lockspy/report"
)

// page is what fills the screen: the picker or the browser.
type page interface {
	update(tea.Msg) tea.Cmd
	draw(screen) []line
	// typing reports whether keys go into a text field.
	typing() bool
	// busy reports whether work goes on in the background.
	busy() bool
}

// screen is what a page is drawn on.
type screen struct {
	width, height int
	spinner       string
}

// Below this size nothing can be told apart.
const leastWidth, leastHeight = 40, 10

// app is the root model. It owns the terminal's state and the keys that work everywhere.
type app struct {
	picker  *picker  // nil if the target was named
	browser *browser // nil while the picker shows
	pending tea.Cmd  // work that is to start with the program

	width, height int
	theme         *theme
	keys          *keymap
	spinner       spinner.Model
	spinning      bool
	completed     *scene
	help          *helpPage // nil unless it shows
}

func (a *app) Init() tea.Cmd {
	a.theme, a.keys = newTheme(unknownBackground), newKeymap()
	a.spinner = spinner.New(spinner.WithSpinner(spinner.MiniDot))
	return tea.Batch(tea.RequestBackgroundColor, a.pending, a.followUp())
}

func (a *app) page() page {
	if a.browser != nil {
		return a.browser
	}
	return a.picker
}

func (a *app) Update(msg tea.Msg) (tea.Model, tea.Cmd) {
	cmd := a.update(msg)
	return a, tea.Batch(cmd, a.followUp())
}

func (a *app) update(msg tea.Msg) tea.Cmd {
	switch msg := msg.(type) {
	case tea.WindowSizeMsg:
		a.width, a.height = msg.Width, msg.Height
	case tea.BackgroundColorMsg:
		a.theme = newTheme(backgroundOf(msg.IsDark()))
	case spinner.TickMsg:
		var next tea.Cmd
		a.spinner, next = a.spinner.Update(msg)
		if a.spinning = a.page().busy(); a.spinning {
			return next
		}
	case tea.KeyPressMsg:
		return a.press(msg)
	case picked:
		a.browser = newBrowser(a.picker.ctx, Target(msg))
		a.browser.keys.pick.SetEnabled(true)
		return a.browser.look(msg.First)
	case listed, commandsRead, surveyed:
		return a.picker.update(msg)
	default:
		return a.page().update(msg)
	}
	return nil
}

// followUp starts whatever the new state calls for.
func (a *app) followUp() tea.Cmd {
	var cmds []tea.Cmd
	switch b := a.browser; {
	case b == nil:
	case b.scene != nil:
		cmds = append(cmds, b.fetchSource())
		if a.completed != b.scene && a.width > 0 {
			a.completed = b.scene
			cmds = append(cmds, b.scene.complete)
		}
	case b.failure != nil && a.picker == nil:
		return tea.Quit
	case b.failure != nil:
		a.picker.failure, a.browser = b.failure, nil
	}
	if a.page().busy() && !a.spinning {
		a.spinning = true
		cmds = append(cmds, a.spinner.Tick)
	}
	return tea.Batch(cmds...)
}

func (a *app) press(msg tea.KeyPressMsg) tea.Cmd {
	switch {
	case key.Matches(msg, a.keys.interrupt):
		return tea.Quit
	case key.Matches(msg, a.keys.suspend):
		return tea.Suspend
	case a.help != nil:
		if !a.help.scroll(msg, a.keys) {
			a.help = nil
		}
	case a.page().typing():
		return a.page().update(msg)
	case key.Matches(msg, a.keys.quit):
		return tea.Quit
	case key.Matches(msg, a.keys.help) && a.browser != nil:
		a.help = &helpPage{topics: a.browser.keys.topics(), legend: true}
	case key.Matches(msg, a.keys.help):
		a.help = &helpPage{topics: a.keys.pickerTopics()}
	case a.browser != nil && key.Matches(msg, a.browser.keys.pick):
		a.browser = nil
		return a.picker.reload()
	default:
		return a.page().update(msg)
	}
	return nil
}

func (a *app) View() tea.View {
	s := screen{width: a.width, height: a.height, spinner: a.spinner.View()}
	var lines []line
	switch {
	case s.width < leastWidth || s.height < leastHeight:
		lines = paragraph(report.Prose, "The window is too small. Enlarge it, or press q.", s.width)
	case a.help != nil:
		lines = a.help.draw(s)
	default:
		lines = a.page().draw(s)
	}
	view := tea.NewView(a.theme.render(lines[:min(len(lines), s.height)], s.width))
	view.AltScreen = true // The mouse is left to the terminal, so that it selects text.
	return view
}
