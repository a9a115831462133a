// Package transition turns a deadlock into a transition system, and writes that for the model checkers spin and NuSMV.
//
// A system has the steps that each thread took, with locks, semaphores and condition variables as small
// integers. It knows nothing of clocks or cycles, so a search of its schedules is a check on the finding.
package transition

import (
	"fmt"
	"strings"
	"unicode"
)

// System is threads that each go through their steps in order, one thread at a time.
type System struct {
	remark    string
	variables []*variable
	threads   []*thread
	// goal holds where the finding's threads stand at their waits. If no thread can move then, that is the deadlock.
	goal []condition

	objects map[any]*variable
}

type thread struct {
	name  string
	steps []step
}

// step is taken by any one of its moves whose guard holds. Until then the thread waits.
type step struct {
	moves   []move
	comment string
}

// move is atomic.
type move struct {
	guard   []condition
	updates []update
}

type variable struct {
	name    string
	initial int
	// rises and falls count the updates that do so, and so bound its value.
	rises, falls int
	isFlag       bool
}

// condition compares a variable with a value, by == or else by >=.
type condition struct {
	*variable
	value   int
	isExact bool
}

// update sets a flag to a value, or adds it to a counter.
type update struct {
	*variable
	value int
}

func isZero(v *variable) condition             { return condition{v, 0, true} }
func atLeast(v *variable, value int) condition { return condition{v, value, false} }

func when(guard ...condition) move         { return move{guard: guard} }
func (m move) then(updates ...update) move { return move{m.guard, updates} }
func always(updates ...update) move        { return move{updates: updates} }

// first is the variable's first value. A semaphore has no more units than will be taken, which keeps its range small.
func (v *variable) first() int { return min(v.initial, v.falls) }

func (v *variable) most() int {
	if v.isFlag {
		return 1
	}
	return max(v.first()+v.rises, 1)
}

func (c condition) text(equals string) string {
	if c.isExact {
		return fmt.Sprint(c.name, " ", equals, " ", c.value)
	}
	return fmt.Sprint(c.name, " >= ", c.value)
}

// conjunction writes some conditions in a language's words.
func conjunction(conditions []condition, equals, and, truth string) string {
	texts := make([]string, len(conditions))
	for i, c := range conditions {
		texts[i] = c.text(equals)
	}
	if len(texts) == 0 {
		return truth
	}
	return strings.Join(texts, and)
}

func (s *System) newThread(name string) *thread {
	t := &thread{name: fmt.Sprintf("t%d_%s", len(s.threads)+1, clean(name, ""))}
	s.threads = append(s.threads, t)
	return t
}

func (t *thread) do(comment string, moves ...move) {
	for _, m := range moves {
		for _, u := range m.updates {
			u.rises += max(u.value, 0)
			u.falls += max(-u.value, 0)
		}
	}
	t.steps = append(t.steps, step{moves, clean(comment, " .:+[]")})
}

// object is something that threads meet at. Its key tells it from all others.
type object struct {
	key  any
	name string
}

// part returns one of an object's variables, which is declared on its first use.
func (s *System) part(o object, part string, isFlag bool) *variable {
	key := [2]any{o.key, part}
	if s.objects[key] == nil {
		if s.objects == nil {
			s.objects = map[any]*variable{}
		}
		s.objects[key] = &variable{name: fmt.Sprintf("v%d_%s_%s", len(s.variables)+1, clean(o.name, ""), part), isFlag: isFlag}
		s.variables = append(s.variables, s.objects[key])
	}
	return s.objects[key]
}

func (s *System) flag(o object, part string) *variable    { return s.part(o, part, true) }
func (s *System) counter(o object, part string) *variable { return s.part(o, part, false) }

// clean keeps a name of the program's from being read as code: it leaves letters, digits and the allowed.
func clean(text, allowed string) string {
	const maxLength = 64
	return strings.Map(func(c rune) rune {
		if c <= unicode.MaxASCII && (unicode.IsLetter(c) || unicode.IsDigit(c)) || strings.ContainsRune(allowed, c) {
			return c
		}
		return '_'
	}, text[max(len(text)-maxLength, 0):])
}
