package text

import (
	"strings"

	"lockspy/internal/list"
	"lockspy/report"
)

// gutter is the space between columns.
const gutter = 3

// page lays out text, and shortens names that are too long for it.
type page struct {
	strings.Builder
	nameBytes     int
	sentenceBytes int
}

func (p *page) text(phrase report.Phrase) string {
	if whole := phrase.String(); len(whole) <= p.nameBytes {
		return whole
	}
	var text strings.Builder
	for _, span := range phrase {
		text.WriteString(report.Clip(span.Text, p.nameBytes))
	}
	return report.Clip(text.String(), p.sentenceBytes)
}

func (p *page) pad(n int) { p.WriteString(strings.Repeat(" ", n)) }

func (p *page) print(indent int, text string) {
	p.pad(indent)
	p.WriteString(text)
	p.WriteByte('\n')
}

func (p *page) line(indent int, phrase report.Phrase) { p.print(indent, p.text(phrase)) }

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
	for line := range strings.SplitSeq(report.Wrap(report.Clip(sentence, p.sentenceBytes), report.ProseWidth-indent-len(label)), "\n") {
		p.print(indent, margin+line)
		margin = strings.Repeat(" ", len(label))
	}
}

// table aligns columns. The last cell of a row does not widen its column.
func (p *page) table(indent int, rows [][]report.Phrase) {
	const widest = 60 // so that one long name does not push every row aside
	var widths []int
	cells := list.Map(rows, func(row []report.Phrase) []string {
		texts := list.Map(row, p.text)
		for len(texts) > 0 && texts[len(texts)-1] == "" {
			texts = texts[:len(texts)-1]
		}
		for i, text := range texts {
			if i == len(widths) {
				widths = append(widths, 0)
			}
			if i < len(texts)-1 {
				widths[i] = max(widths[i], min(report.Width(text), widest))
			}
		}
		return texts
	})
	for _, row := range cells {
		p.pad(indent)
		for i, text := range row {
			p.WriteString(text)
			if i < len(row)-1 && widths[i] > 0 {
				p.pad(max(widths[i]-report.Width(text), 0) + gutter)
			}
		}
		p.WriteByte('\n')
	}
}
