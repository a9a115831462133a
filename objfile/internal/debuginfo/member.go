package debuginfo

import (
	"debug/dwarf"
	"slices"
	"strings"
)

// Type is the type of an object. Types are comparable, but each unit has its own.
type Type struct{ entry entry }

// Member is a lock or a pointer in an object.
type Member struct {
	// Steps lead to it, the outermost first. The insides of the standard library and of a mere wrapper are left out.
	Steps []Step
	// Kind is the name of a lock's type, such as pthread_mutex_t or recursive_mutex.
	Kind string
	// Target is what a pointer points to.
	Target Type
}

// Step is a field of a structure, or without a Field an element of an array.
type Step struct{ Owner, Field string }

// TypeAt returns the type of the global variable at addr.
func (d *Data) TypeAt(addr uint64) (Type, bool) {
	if variable, ok := d.variableAt(addr); ok {
		t, ok := variable.declaredType()
		return Type{t}, ok
	}
	return Type{}, false
}

// MemberAt returns the lock, or else the pointer, that starts at an offset.
func (t Type) MemberAt(offset uint64, pointer bool) (Member, bool) {
	s := memberSearch{pointer: pointer}
	ok := s.in(t.entry, "", offset)
	slices.Reverse(s.found.Steps)
	return s.found, ok
}

// memberSearch descends through types towards a lock, or towards a pointer.
type memberSearch struct {
	pointer bool
	visited int
	found   Member
}

// in searches a type, which goes by an alias if it has no name. It adds the steps as it comes back.
func (s *memberSearch) in(t entry, alias string, offset uint64) bool {
	if s.visited++; s.visited > maxSteps {
		return false
	}
	name := t.name()
	switch {
	case isLockType(name) && !mayWrapALock(name), name == "thread" && t.qualifiedName(maxHops) == "std::thread":
		s.found.Kind = name
		return !s.pointer && offset == 0
	case t.isPointer():
		target, ok := t.follow(dwarf.AttrType)
		s.found.Target = Type{target}
		return s.pointer && offset == 0 && ok
	case t.isAlias():
		inner, ok := t.follow(dwarf.AttrType)
		if name == "" {
			name = alias
		}
		return ok && s.in(inner, name, offset)
	case t.tag == dwarf.TagArrayType:
		element, ok := t.follow(dwarf.AttrType)
		if stride := t.sizeOfType(maxHops); !ok || stride == 0 || !s.in(element, "", offset%stride) {
			return false
		}
		s.found.Steps = append(s.found.Steps, Step{})
		return true
	case t.isStructure():
		return s.inStructure(t, alias, offset)
	default:
		return false
	}
}

func (s *memberSearch) inStructure(t entry, alias string, offset uint64) bool {
	var covering []entry
	fields := 0
	for member := range t.children() {
		if start, ok := member.memberOffset(t); ok {
			if fields++; offset >= start && offset-start < max(member.sizeOfType(maxHops), 8) {
				covering = append(covering, member)
			}
		}
	}
	// Which of a union's pointers is meant cannot be told.
	if t.tag == dwarf.TagUnionType && s.pointer && len(covering) > 1 {
		return false
	}
	for _, member := range covering {
		start, _ := member.memberOffset(t)
		inner, ok := member.follow(dwarf.AttrType)
		if !ok || !s.in(inner, "", offset-start) {
			continue
		}
		owner := alias
		if t.name() != "" {
			owner = t.qualifiedName(maxHops)
		}
		isWrapper := len(s.found.Steps) == 0 && (fields == 1 && !s.pointer || namesALock(owner))
		if field := member.name(); memberStep(field) != "" && !strings.HasPrefix(owner, "std::") && !isWrapper {
			s.found.Steps = append(s.found.Steps, Step{owner, field})
		}
		return true
	}
	return false
}
