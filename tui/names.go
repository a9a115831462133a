package tui

import (
	"slices"
	"sort"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"github.com/charmbracelet/x/ansi"

	"lockspy/report"
)

// names are all the names that may show together, sorted. A name is shortened so that it can be told from the others.
type names func() []string

// newNames collects and sorts the names in the background, so that the first screen can be built meanwhile.
func newNames(collect func() []string) names {
	sorted := sync.OnceValue(func() []string {
		all := collect()
		slices.Sort(all)
		return slices.Compact(all)
	})
	go sorted()
	return sorted
}

func noNames() []string { return nil }

func isName(span report.Span) bool {
	switch span.Role &^ selected {
	case report.ThreadName, report.ResourceName, report.FunctionName, report.PlaceName, commandLine:
		return true
	default:
		return false
	}
}

// cut shortens a line to a width, and marks the cut. It takes from the longest names or,
// if too little would be left of them, from the end of the line.
func (n names) cut(l line, width int) line {
	if widthOf(l) <= width {
		return l
	}
	most := longestThatFits(l, width)
	var kept line
	for i, span := range l {
		if isName(span) && most > 0 {
			span.Text = n.shorten(span.Text, most)
		}
		size := report.Width(span.Text)
		switch {
		case size < width, size == width && i == len(l)-1:
			kept, width = append(kept, span), width-size
		case width <= 0:
			return kept
		case isName(span) && size > width:
			return append(kept, report.Span{Role: span.Role, Text: n.shorten(l[i].Text, width)})
		default:
			return append(kept, report.Span{Role: span.Role, Text: ansi.Truncate(span.Text, width-1, "") + "…"})
		}
	}
	return kept
}

// longestThatFits returns how wide each name may stay for a line to fit, or 0 if that is too little to read.
func longestThatFits(l line, width int) int {
	const least = 12
	var sizes []int
	for _, span := range l {
		if isName(span) {
			sizes = append(sizes, report.Width(span.Text))
		} else {
			width -= report.Width(span.Text)
		}
	}
	slices.Sort(sizes)
	for i, size := range sizes {
		if share := width / (len(sizes) - i); size > share {
			if share < least {
				return 0
			}
			return share
		}
		width -= size
	}
	return 0
}

// divergences returns the places in a name, in bytes, at which it parts from others of a sorted list.
func divergences(n []string, name string) (places []int) {
	for at := 0; len(n) > 0; at++ {
		// All of n start with name[:at], and its ends are the first to part.
		at += min(shared(n[0][at:], name[at:]), shared(n[len(n)-1][at:], name[at:]))
		if len(n) > 1 || n[0] != name {
			places = append(places, at)
		}
		if at == len(name) {
			break
		}
		n = n[sort.SearchStrings(n, name[:at+1]):]
		n = n[:sort.Search(len(n), func(i int) bool { return !strings.HasPrefix(n[i], name[:at+1]) })]
	}
	return places
}

// shared counts the bytes with which two texts both start.
func shared(a, b string) (i int) {
	for i < min(len(a), len(b)) && a[i] == b[i] {
		i++
	}
	return i
}

// shorten keeps the words in which a name differs from others, first those that part it from
// the most alike. What room is left goes to its two ends.
func (n names) shorten(name string, width int) string {
	if report.Width(name) <= width {
		return name
	}
	letters := []rune(name)
	e := excerpt{letters: letters, kept: make([]bool, len(letters)), room: width - 1}
	for _, place := range slices.Backward(divergences(n(), name)) {
		at := min(utf8.RuneCountInString(strings.ToValidUTF8(name[:place], "")), len(letters)-1)
		e.keepWord(at)
	}
	for head, tail, turn := 0, len(letters)-1, 0; head <= tail; turn++ {
		if turn%3 == 2 && e.keep(head) {
			head++
		} else if e.keep(tail) {
			tail--
		} else if e.keep(head) {
			head++
		} else {
			break
		}
	}
	return ansi.Truncate(e.String(), width, "") // letters that join may be wider than they are apart
}

// excerpt is some letters of a name, with a mark for each gap.
type excerpt struct {
	letters []rune
	kept    []bool
	room    int // columns
}

// keep adds a letter, unless there is no room for it.
func (e *excerpt) keep(i int) bool {
	if e.kept[i] {
		return true
	}
	cost := report.Width(string(e.letters[i])) - 1
	for _, next := range [...]int{i - 1, i + 1} {
		if next >= 0 && next < len(e.kept) && !e.kept[next] {
			cost++
		}
	}
	if e.kept[i] = cost <= e.room; e.kept[i] {
		e.room -= cost
	}
	return e.kept[i]
}

// keepWord adds a letter and its word, but not all of one that is as long as a hash.
func (e *excerpt) keepWord(at int) {
	const reach = 10
	if !e.keep(at) {
		return
	}
	for i := at + 1; i < min(at+reach, len(e.letters)) && (e.continues(i) || i == at+1 && !isWordChar(e.letters[at])) && e.keep(i); {
		i++
	}
	for i := at; i > max(at-reach, 0) && e.continues(i) && e.keep(i-1); {
		i--
	}
}

// continues reports whether a letter is of the same word as the one before it.
func (e *excerpt) continues(i int) bool {
	before, this := e.letters[i-1], e.letters[i]
	return isWordChar(before) && isWordChar(this) && (!unicode.IsUpper(this) || !unicode.IsLower(before))
}

func isWordChar(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }

func (e *excerpt) String() string {
	var text strings.Builder
	for i, r := range e.letters {
		if e.kept[i] {
			text.WriteRune(r)
		} else if i == 0 || e.kept[i-1] {
			text.WriteString("…")
		}
	}
	return text.String()
}
