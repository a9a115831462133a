package main

import (
	"cmp"
	"fmt"
	"os"

	"github.com/charmbracelet/x/term"

	"lockspy/model"
	"lockspy/report"
)

// say writes a message for the user.
func say(format string, args ...any) {
	fmt.Fprintln(os.Stderr, "lockspy:", model.Plain(fmt.Sprintf(format, args...)))
}

// statusLine is one line of a terminal that is drawn again and again. Anywhere else it shows nothing.
type statusLine struct {
	onTerminal, isShown bool
	width               int
}

const eraseLine = "\r\x1b[K"

func newStatusLine() *statusLine {
	width, _, err := term.GetSize(os.Stderr.Fd())
	return &statusLine{onTerminal: err == nil && os.Getenv("TERM") != "dumb", width: cmp.Or(width, 80)}
}

// show clips its text, since a line that wraps cannot be erased.
func (s *statusLine) show(text string) {
	if s.onTerminal {
		s.isShown = true
		fmt.Fprint(os.Stderr, eraseLine+report.Clip(model.Plain(text), max(s.width-1, 40)))
	}
}

func (s *statusLine) erase() {
	if s.isShown {
		s.isShown = false
		fmt.Fprint(os.Stderr, eraseLine)
	}
}
