package tui

import (
	"image/color"
	"strings"

	"charm.land/lipgloss/v2"

	"lockspy/report"
)

// The roles that the UI adds to those of a report's phrases.
const (
	heading report.Role = report.Roles + iota
	accent
	border
	calm
	commandLine
	alarmBadge
	warningBadge
	calmBadge
	activeTab
	roles

	// selected is added to any role.
	selected report.Role = 1 << 7
)

type background int

// Until the terminal has told its background, if it ever does, only the colours of its own palette are safe.
const (
	unknownBackground background = iota
	lightBackground
	darkBackground
)

func backgroundOf(isDark bool) background {
	if isDark {
		return darkBackground
	}
	return lightBackground
}

// theme holds the escape sequence that starts each role. Lip Gloss takes too long to make them for every span of every frame.
type theme [256]string

func newTheme(bg background) *theme {
	pick := func(own color.Color, light, dark string) color.Color {
		return [...]color.Color{own, lipgloss.Color(light), lipgloss.Color(dark)}[bg]
	}
	plain := lipgloss.NewStyle()
	red := plain.Foreground(pick(lipgloss.Red, "#c4232f", "#ff7b72"))
	amber := plain.Foreground(pick(lipgloss.Yellow, "#955f00", "#e3b341"))
	green := plain.Foreground(pick(lipgloss.Green, "#17752f", "#6fd07f"))
	blue := plain.Foreground(pick(lipgloss.Cyan, "#0758b8", "#79c0ff"))
	grey := plain.Foreground(pick(lipgloss.NoColor{}, "#626a73", "#939ca6")).Faint(bg == unknownBackground)
	styles := [roles]lipgloss.Style{
		report.Aside:        grey,
		report.Doubtful:     amber,
		report.ThreadName:   blue.Bold(true),
		report.ResourceName: plain.Foreground(pick(lipgloss.Magenta, "#7a3fd1", "#d2a8ff")).Bold(true),
		report.PlaceName:    green,
		heading:             plain.Bold(true),
		accent:              blue,
		border:              plain.Foreground(pick(lipgloss.NoColor{}, "#a3abb4", "#59626c")).Faint(bg == unknownBackground),
		report.Alarm:        red,
		calm:                green,
		alarmBadge:          red.Bold(true).Reverse(true),
		warningBadge:        amber.Bold(true).Reverse(true),
		calmBadge:           green.Bold(true).Reverse(true),
		activeTab:           blue.Bold(true).Reverse(true),
	}
	start := func(style lipgloss.Style) string {
		sequence, _, _ := strings.Cut(style.Render("x"), "x")
		return sequence
	}
	var t theme
	for role, style := range styles {
		t[role] = start(style)
		t[report.Role(role)|selected] = start(style.Background(pick(lipgloss.NoColor{}, "#e4e4e4", "#303030")))
	}
	return &t
}

func (t *theme) render(lines []line, width int) string {
	var out strings.Builder
	for i, l := range lines {
		if i > 0 {
			out.WriteByte('\n')
		}
		for _, span := range cut(l, width) {
			out.WriteString(t[span.Role])
			out.WriteString(span.Text)
			if t[span.Role] != "" {
				out.WriteString("\x1b[m")
			}
		}
	}
	return out.String()
}
