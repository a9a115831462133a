package tui

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"

	tea "charm.land/bubbletea/v2"

	"lockspy/internal/safefile"
	"lockspy/model"
	"lockspy/report"
)

// maxSource is more than the largest amalgamated source files, such as SQLite's.
const maxSource = 32 << 20

// sourceName is a path as one process sees it.
type sourceName struct {
	process model.ProcessID
	path    string
}

// source is a source file that has been read, or could not be.
type source struct {
	name  sourceName
	lines []string
	err   error
}

// fetchSource starts to read the selected frame's file, unless that has been done.
func (b *browser) fetchSource() tea.Cmd {
	name := b.detail().sourceName()
	if _, asked := b.sources[name]; asked || name.path == "" {
		return nil
	}
	if host := name.process.Host; host != "" { // a file of that name here would be another
		b.sources[name] = &source{name: name, err: errors.New("the source file is on " + host)}
		return nil
	}
	b.sources[name] = nil
	open := b.target.OpenSource
	if open == nil {
		open = func(_ int, path string) (*os.File, error) { return safefile.Open(path) }
	}
	return func() tea.Msg {
		file, err := open(name.process.PID, name.path)
		if err != nil {
			return &source{name: name, err: err}
		}
		defer file.Close()
		text, err := io.ReadAll(io.LimitReader(file, maxSource+1))
		if len(text) > maxSource {
			return &source{name: name, err: fmt.Errorf("larger than %d MiB", maxSource>>20)}
		}
		return &source{name: name, lines: strings.Split(strings.TrimSuffix(string(text), "\n"), "\n"), err: err}
	}
}

// has reports whether a line can be shown. s is nil while it is being read.
func (s *source) has(number int) bool {
	return s != nil && s.err == nil && number >= 1 && number <= len(s.lines)
}

// absence says why a line cannot be shown.
func (s *source) absence() string {
	var inPath *fs.PathError
	switch {
	case s == nil:
		return "reading the file"
	case s.err == nil:
		return "the file has no such line; it has changed since the build"
	case errors.Is(s.err, fs.ErrNotExist):
		return "the source file is not there"
	case errors.As(s.err, &inPath):
		return model.Plain(inPath.Err.Error())
	default:
		return model.Plain(s.err.Error())
	}
}

// draw shows the lines around one, without the indentation that they share.
func (s *source) draw(number, width, height int) []line {
	const longest = 1000 // bytes of a line that could ever show
	if height < 1 {
		return nil
	}
	first := max(min(number-height/2, len(s.lines)-height+1), 1)
	texts := slices.Clone(s.lines[first-1 : min(first-1+height, len(s.lines))])
	shared := math.MaxInt
	for i, text := range texts {
		texts[i] = model.Plain(strings.ReplaceAll(strings.TrimRight(text[:min(len(text), longest)], " \t\r"), "\t", "    "))
		if code := strings.TrimLeft(texts[i], " "); code != "" {
			shared = min(shared, len(texts[i])-len(code))
		}
	}
	digits := len(strconv.Itoa(first + len(texts) - 1))
	var lines []line
	for i, text := range texts {
		label, code := fmt.Sprintf("%*d", digits, first+i), text[min(shared, len(text)):]
		if first+i != number {
			lines = append(lines, cut(words(say(report.Aside, "   "+label), say(report.Prose, code)), width))
			continue
		}
		// The line that matters is wrapped, not cut, at the cost of the others.
		statement := strings.TrimLeft(code, " ")
		margin := slices.Concat(say(accent, " ▶ "+label), spaces(1+min(len(code)-len(statement), width/4)))
		whole := atMost(hanging(margin, say(heading, statement), width), min(height, 3))
		lines = lines[max(len(lines)+len(whole)-height, 0):]
		for _, l := range whole {
			lines = append(lines, highlight(pad(l, width)))
		}
	}
	return lines[:min(len(lines), height)]
}
