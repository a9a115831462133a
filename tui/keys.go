package tui

import (
	"slices"

	"charm.land/bubbles/v2/key"

	"lockspy/report"
)

// keymap declares every key once. The help page and the footer are built from it.
type keymap struct {
	up, down, pageUp, pageDown, top, bottom key.Binding
	fold, unfold, toggle                    key.Binding
	follow, back, filter, escape            key.Binding
	view, nextView, previousView            key.Binding
	outer, inner, runtime, zoom             key.Binding
	refresh, auto, pick, choose             key.Binding
	saveJSON, saveText, copy                key.Binding
	help, quit, interrupt, suspend          key.Binding
}

func newKeymap() *keymap {
	bind := func(shown, meaning string, keys ...string) key.Binding {
		return key.NewBinding(key.WithKeys(keys...), key.WithHelp(shown, meaning))
	}
	k := &keymap{
		up:           bind("↑ k", "up", "up", "k"),
		down:         bind("↓ j", "down", "down", "j"),
		pageUp:       bind("pgup ^u", "a page up", "pgup", "ctrl+u", "ctrl+b"),
		pageDown:     bind("pgdn ^d", "a page down", "pgdown", "ctrl+d", "ctrl+f"),
		top:          bind("home g", "to the top", "home", "g"),
		bottom:       bind("end G", "to the bottom", "end", "G"),
		fold:         bind("← h", "fold, or go to the parent", "left", "h"),
		unfold:       bind("→ l", "unfold", "right", "l"),
		toggle:       bind("space", "fold or unfold", "space"),
		follow:       bind("enter", "follow a wait to its holder", "enter", "f"),
		back:         bind("b", "go back", "b", "backspace"),
		filter:       bind("/", "filter by thread, function, lock", "/"),
		escape:       bind("esc", "clear the filter, or go back", "esc"),
		view:         bind("1-4", "choose a view", "1", "2", "3", "4"),
		nextView:     bind("tab", "next view", "tab"),
		previousView: bind("⇧tab", "previous view", "shift+tab"),
		outer:        bind("] J", "to the caller's frame", "]", "J"),
		inner:        bind("[ K", "to the callee's frame", "[", "K"),
		runtime:      bind("x", "show or fold libc's frames", "x"),
		zoom:         bind("z", "zoom the detail pane", "z"),
		refresh:      bind("r", "look again", "r"),
		auto:         bind("a", "keep looking, every 2s", "a"),
		pick:         bind("p", "pick another process", "p"),
		choose:       bind("enter", "look at the process", "enter"),
		saveJSON:     bind("s", "save the report as JSON", "s"),
		saveText:     bind("S", "save the report as text", "S"),
		copy:         bind("y", "copy the finding", "y"),
		help:         bind("?", "help", "?"),
		quit:         bind("q", "quit", "q"),
		interrupt:    bind("^c", "quit, at any time", "ctrl+c"),
		suspend:      bind("^z", "suspend", "ctrl+z"),
	}
	k.pick.SetEnabled(false)
	return k
}

// topic is a section of the help page.
type topic struct {
	title    string
	bindings []key.Binding
}

func (k *keymap) moving() topic {
	return topic{"Move", []key.Binding{k.up, k.down, k.pageUp, k.pageDown, k.top, k.bottom}}
}

func (k *keymap) topics() []topic {
	return []topic{
		{"Explore", []key.Binding{k.follow, k.back, k.filter, k.escape, k.view, k.nextView, k.previousView, k.toggle, k.unfold, k.fold}},
		k.moving(),
		{"Stack", []key.Binding{k.outer, k.inner, k.runtime, k.zoom}},
		{"Report", []key.Binding{k.refresh, k.auto, k.saveJSON, k.saveText, k.copy, k.pick, k.suspend, k.quit, k.interrupt}},
	}
}

func (k *keymap) pickerTopics() []topic {
	search := key.NewBinding(key.WithKeys(k.filter.Keys()...), key.WithHelp(k.filter.Help().Key, "search by command, PID, user"))
	return []topic{{"Pick", []key.Binding{k.choose, search, k.refresh, k.suspend, k.quit, k.interrupt}}, k.moving()}
}

// hint is a key in the footer, with a word on what it would do now.
func hint(b key.Binding, word string) line {
	if !b.Enabled() {
		return nil
	}
	return words(say(accent, b.Help().Key), say(report.Aside, word))
}

// footer shows as many hints as fit, and always how to get help and how to leave.
func (k *keymap) footer(width int, hints ...line) line {
	const gap = "  "
	always := report.Joined(gap, hint(k.help, "help"), hint(k.quit, "quit"))
	var shown line
	for _, h := range hints {
		if longer := report.Joined(gap, shown, h); widthOf(longer)+len(gap)+widthOf(always)+2 <= width {
			shown = longer
		}
	}
	return spread(slices.Concat(spaces(1), shown), slices.Concat(always, spaces(1)), width)
}
