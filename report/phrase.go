package report

import (
	"strings"
)

// Role says what a piece of a phrase is, so that a view can colour it.
type Role uint8

// The roles.
const (
	Prose Role = iota
	Aside
	Doubtful
	Alarm
	ThreadName
	ResourceName
	FunctionName
	PlaceName
	// Roles counts the roles. A view may number its own from here.
	Roles
)

// Span is a piece of a phrase.
type Span struct {
	Role Role
	Text string
}

// Phrase is Plain text that every view words alike.
type Phrase []Span

func (p Phrase) String() string {
	if len(p) == 1 {
		return p[0].Text
	}
	var text strings.Builder
	for _, span := range p {
		text.WriteString(span.Text)
	}
	return text.String()
}

// Say makes a phrase of one span, or of none if text is empty.
func Say(role Role, text string) Phrase {
	if text == "" {
		return nil
	}
	return Phrase{{role, text}}
}

// Words makes a phrase of plain words.
func Words(text string) Phrase { return Say(Prose, text) }

// Remark puts text, if there is any, in brackets.
func Remark(role Role, text string) Phrase {
	if text == "" {
		return nil
	}
	return Say(role, "("+text+")")
}

// Joined puts a separator between those phrases that are not empty.
func Joined(separator string, phrases ...Phrase) Phrase {
	var joined Phrase
	for _, p := range phrases {
		if len(p) > 0 && len(joined) > 0 {
			joined = append(joined, Words(separator)...)
		}
		joined = append(joined, p...)
	}
	return joined
}

// Agree makes a predicate such as "waits for" or "is in poll" agree with a number of subjects.
func Agree(n int, predicate string) string {
	if n == 1 {
		return predicate
	}
	verb, _, _ := strings.Cut(predicate, " ")
	rest := predicate[len(verb):]
	switch verb {
	case "is":
		return "are" + rest
	case "was":
		return "were" + rest
	case "has":
		return "have" + rest
	default:
		return strings.TrimSuffix(verb, "s") + rest
	}
}
