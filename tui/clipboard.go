package tui

import (
	tea "charm.land/bubbletea/v2"

	"lockspy/report"
	"lockspy/report/text"
)

// copy sends the selection's finding to the clipboard, or the summary if there are no findings.
func (b *browser) copy() tea.Cmd {
	at := b.list().selection()
	finding := at.finding
	if finding == nil && len(at.threads) > 0 {
		finding = b.scene.FindingOf(at.threads[0])
	}
	what, copied := "summary", func() string { return text.Summary(b.scene.View) }
	if finding != nil {
		what, copied = "finding", func() string { return text.Finding(b.scene.View, finding) }
	}
	b.notice = words(say(calm, "Copied the "+what+"."), say(report.Aside, "If nothing pastes, the terminal lacks OSC 52: S saves it."))
	return func() tea.Msg { return tea.SetClipboard(copied())() }
}
