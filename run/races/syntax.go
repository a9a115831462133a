package races

import (
	"slices"
	"strings"
	"unicode"
)

// This file reads just enough of C and its relatives to find the names in a statement.

// statementAt returns a line with its neighbours, if a statement goes on in them.
func statementAt(lines []string, number int) string {
	const farthest = 4
	if number < 1 || number > len(lines) {
		return ""
	}
	ends := func(i int) bool {
		line := strings.TrimSpace(lines[i])
		return line == "" || line[0] == '#' || strings.ContainsAny(line[len(line)-1:], ";{}:")
	}
	first, last := number-1, number-1
	for first > 0 && number-first < farthest && !ends(first-1) && !isCondition(lines[first-1]) {
		first--
	}
	for last+1 < len(lines) && last-number < farthest && !ends(last) && !isCondition(lines[last]) {
		last++
	}
	return strings.Join(lines[first:last+1], " ")
}

// isCondition reports whether a line is the whole head of an if or a loop.
func isCondition(line string) bool {
	tokens := tokensOf(line)
	return len(tokens) > 0 && slices.Contains([]string{"if", "while", "for"}, tokens[0]) && tokens[len(tokens)-1] == ")" && strings.Count(line, "(") == strings.Count(line, ")")
}

func isNamePart(r rune) bool { return r == '_' || unicode.IsLetter(r) || unicode.IsDigit(r) }

// tokensOf splits text into names and single marks.
func tokensOf(text string) (tokens []string) {
	for text = strings.TrimSpace(text); text != ""; text = strings.TrimSpace(text) {
		size := strings.IndexFunc(text+" ", func(r rune) bool { return !isNamePart(r) })
		tokens, text = append(tokens, text[:max(size, 1)]), text[max(size, 1):]
	}
	return tokens
}

// withoutComments keeps the lines where they are. A string keeps only what could be the name of a header.
func withoutComments(text string) string {
	var out strings.Builder
	for {
		start := strings.IndexAny(text, `/"`)
		if start < 0 {
			return out.String() + text
		}
		out.WriteString(text[:start])
		text = text[start:]
		line, _, _ := strings.Cut(text, "\n")
		size := 1
		switch {
		case strings.HasPrefix(text, "//"):
			size = len(line)
		case strings.HasPrefix(text, "/*"):
			comment, _, _ := strings.Cut(text[2:], "*/")
			size = min(len(comment)+4, len(text))
			out.WriteString(" " + strings.Repeat("\n", strings.Count(comment, "\n")))
		case text[0] == '"' && strings.Contains(line[1:], `"`):
			size = strings.IndexByte(line[1:], '"') + 2
			if strings.Contains(out.String()[strings.LastIndexByte(out.String(), '\n')+1:], "include") {
				out.WriteString(text[:size])
			}
		default:
			out.WriteByte(text[0])
		}
		text = text[size:]
	}
}
