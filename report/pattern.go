package report

import (
	"strings"

	"lockspy/internal/list"
)

// pattern abbreviates names: a number in which they differ becomes a star.
func pattern(names []string) string {
	const most = 3
	var families [][]string
	var pieces []string
	overflow := false
next:
	for _, name := range names {
		pieces = splitNumbers(pieces[:0], name)
		for _, family := range families {
			if merge(family, pieces) {
				continue next
			}
		}
		if len(families) == most {
			overflow = true
		} else {
			families, pieces = append(families, pieces), nil
		}
	}
	patterns := list.Map(families, func(family []string) string { return strings.Join(family, "") })
	if overflow {
		patterns = append(patterns, "...")
	}
	return strings.Join(patterns, ", ")
}

// merge widens a family to cover a name, if the two differ only in their numbers.
func merge(family, pieces []string) bool {
	if !haveOneShape(family, pieces) {
		return false
	}
	for i := 1; i < len(pieces); i += 2 {
		switch {
		case family[i] == pieces[i]:
		case strings.HasPrefix(family[i], "0x"):
			family[i] = "0x*"
		default:
			family[i] = "*"
		}
	}
	return true
}

// haveOneShape reports whether two results of splitNumbers differ only in their numbers.
func haveOneShape(a, b []string) bool {
	same := len(a) == len(b)
	for i := 0; same && i < len(a); i += 2 {
		same = a[i] == b[i]
	}
	return same
}

// shape is a name with a NUL, which Plain text never holds, for each of its numbers.
func shape(name string) string {
	pieces := splitNumbers(make([]string, 0, 8), name)
	for i := 1; i < len(pieces); i += 2 {
		pieces[i] = "\x00"
	}
	return strings.Join(pieces, "")
}

// splitNumbers appends a name's text, number, text and so on. It ends with text, which may be empty.
func splitNumbers(pieces []string, name string) []string {
	for {
		start := strings.IndexFunc(name, isDigit)
		if start < 0 {
			return append(pieces, name)
		}
		rest := strings.TrimLeftFunc(name[start:], isDigit)
		if digits, isHex := strings.CutPrefix(name[start:], "0x"); isHex {
			rest = strings.TrimLeft(digits, "0123456789abcdef")
		}
		pieces = append(pieces, name[:start], name[start:len(name)-len(rest)])
		name = rest
	}
}

func isDigit(r rune) bool { return '0' <= r && r <= '9' }
