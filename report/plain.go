package report

import (
	"slices"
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

// plain returns a copy of the report in which all text that a view shows is Plain.
func (r *Report) plain() *Report {
	c := *r
	c.Notes = edited(r.Notes, func(note *string) { makePlain(note) })
	c.Processes = edited(r.Processes, func(p *Process) { makePlain(&p.Name, &p.Executable, &p.Container, &p.Unit) })
	c.Findings = edited(r.Findings, func(f *Finding) {
		makePlain(&f.Cause, &f.Cure, &f.Doubt)
		f.Orders = edited(f.Orders, func(o *Order) { makePlain(&o.Owes) })
		f.Schedule = edited(f.Schedule, func(s *Step) { makePlain(&s.Action) })
	})
	c.Threads = edited(r.Threads, func(t *Thread) { makePlain(&t.Name, &t.Doing, &t.Wchan, &t.Gap, (*string)(&t.State)) })
	c.Resources = edited(r.Resources, func(res *Resource) {
		makePlain(&res.Name, &res.Detail, (*string)(&res.Kind))
		res.Holders = edited(res.Holders, func(h *Holder) { makePlain(&h.Name, &h.Source, (*string)(&h.Evidence)) })
	})
	c.Stacks = edited(r.Stacks, func(s *Stack) {
		// Frames are most of a report, so the copy shares those that need no change.
		if slices.ContainsFunc(*s, func(f Frame) bool { before := f; makeFramePlain(&f); return f != before }) {
			*s = edited(*s, makeFramePlain)
		}
	})
	return &c
}

func makeFramePlain(f *Frame) { makePlain(&f.Function, &f.File, &f.Module, &f.BuildID) }

func makePlain(texts ...*string) {
	for _, text := range texts {
		*text = Plain(*text)
	}
}

// edited returns a copy of a list, never nil, with edit applied to each element.
func edited[T any](list []T, edit func(*T)) []T {
	list = orEmpty(slices.Clone(list))
	for i := range list {
		edit(&list[i])
	}
	return list
}

func orEmpty[T any](list []T) []T {
	if list == nil {
		return []T{}
	}
	return list
}
