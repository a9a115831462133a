package report

import (
	"strings"
	"unicode/utf8"

	"github.com/charmbracelet/x/ansi"
)

// ProseWidth is where sentences are wrapped.
const ProseWidth = 79

// Clip shortens text to a number of bytes. It cuts out the middle, since names differ at either end.
func Clip(text string, size int) string {
	const mark = "..."
	if len(text) <= size {
		return text
	}
	half := (size - len(mark)) / 2
	return strings.ToValidUTF8(text[:half]+mark+text[len(text)-half:], "")
}

// Width is the number of columns that Plain text takes in a terminal.
func Width(text string) int {
	for i := range len(text) {
		if text[i] >= utf8.RuneSelf {
			return ansi.StringWidth(text)
		}
	}
	return len(text)
}

// Wrap breaks text into lines at spaces alone, so that names and flags stay whole.
func Wrap(text string, width int) string {
	var wrapped strings.Builder
	column := 0
	for word := range strings.FieldsSeq(text) {
		size := Width(word)
		switch {
		case column == 0:
		case column+1+size > width:
			wrapped.WriteByte('\n')
			column = 0
		default:
			wrapped.WriteByte(' ')
			column++
		}
		wrapped.WriteString(word)
		column += size
	}
	return wrapped.String()
}
