package model

import (
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Plain makes a target's text safe for a terminal. Control characters, those that
// reorder text, and bytes that are not UTF-8 are spelled out as Go would quote them.
func Plain(text string) string {
	safe := 0
	for safe < len(text) && ' ' <= text[safe] && text[safe] <= '~' {
		safe++
	}
	if !strings.ContainsFunc(text[safe:], isUnsafe) {
		return text
	}
	var plain strings.Builder
	plain.Grow(len(text))
	for len(text) > 0 {
		r, size := utf8.DecodeRuneInString(text)
		if isUnsafe(r) {
			quoted := strconv.Quote(text[:size])
			plain.WriteString(quoted[1 : len(quoted)-1])
		} else {
			plain.WriteString(text[:size])
		}
		text = text[size:]
	}
	return plain.String()
}

func isUnsafe(r rune) bool {
	if r < 0x7f {
		return r < ' '
	}
	return r == utf8.RuneError || unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
}
