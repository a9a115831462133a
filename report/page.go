package report

import (
	"strings"
	"unicode/utf8"

	"github.com/charmbracelet/x/ansi"
)

const (
	proseWidth = 79
	gutter     = 3
)

// page lays out text, and shortens names that are too long for it.
type page struct {
	strings.Builder
	nameBytes     int
	sentenceBytes int
}

// clip shortens text to a number of bytes. It cuts out the middle, since names differ at either end.
func clip(text string, size int) string {
	const mark = "..."
	if len(text) <= size {
		return text
	}
	half := (size - len(mark)) / 2
	return strings.ToValidUTF8(text[:half]+mark+text[len(text)-half:], "")
}

func (p *page) text(phrase Phrase) string {
	if whole := phrase.String(); len(whole) <= p.nameBytes {
		return whole
	}
	var text strings.Builder
	for _, span := range phrase {
		text.WriteString(clip(span.Text, p.nameBytes))
	}
	return clip(text.String(), p.sentenceBytes)
}

func (p *page) pad(n int) { p.WriteString(strings.Repeat(" ", n)) }

func (p *page) print(indent int, text string) {
	p.pad(indent)
	p.WriteString(text)
	p.WriteByte('\n')
}

func (p *page) line(indent int, phrase Phrase) { p.print(indent, p.text(phrase)) }

func (p *page) blank() {
	if !strings.HasSuffix(p.String(), "\n\n") {
		p.WriteString("\n")
	}
}

// paragraph wraps a sentence, if there is one, beside a label.
func (p *page) paragraph(indent int, label, sentence string) {
	if sentence == "" {
		return
	}
	margin := label
	for line := range strings.SplitSeq(Wrap(clip(sentence, p.sentenceBytes), proseWidth-indent-len(label)), "\n") {
		p.print(indent, margin+line)
		margin = strings.Repeat(" ", len(label))
	}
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

// table aligns columns. The last cell of a row does not widen its column.
func (p *page) table(indent int, rows [][]Phrase) {
	const widest = 60 // so that one long name does not push every row aside
	var widths []int
	cells := mapped(rows, func(row []Phrase) []string {
		texts := mapped(row, p.text)
		for len(texts) > 0 && texts[len(texts)-1] == "" {
			texts = texts[:len(texts)-1]
		}
		for i, text := range texts {
			if i == len(widths) {
				widths = append(widths, 0)
			}
			if i < len(texts)-1 {
				widths[i] = max(widths[i], min(Width(text), widest))
			}
		}
		return texts
	})
	for _, row := range cells {
		p.pad(indent)
		for i, text := range row {
			p.WriteString(text)
			if i < len(row)-1 && widths[i] > 0 {
				p.pad(max(widths[i]-Width(text), 0) + gutter)
			}
		}
		p.WriteByte('\n')
	}
}
