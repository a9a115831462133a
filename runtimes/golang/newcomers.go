package golang

import (
	"reflect"
	"slices"
	"strings"

	"lockspy/disasm"
	"lockspy/internal/list"
	"lockspy/runtimes/golang/code"
	"lockspy/runtimes/golang/image"
)

// A server makes a struct like the owner for each client, and starts goroutines for it. Their code is the same
// as that which would end the wait, but it is no way out as long as all that it acts on is the new struct's.

// arguments has a bit for each of a call's first arguments.
type arguments uint8

const argumentCount = 6

// newcomers are the values in one function that are new structs like the owner.
type newcomers struct {
	*wakerSearch
	in     *image.Func
	sites  []code.Site
	values []disasm.Value
}

// newcomersIn takes those of a function's arguments that are such.
func (s *wakerSearch) newcomersIn(f *image.Func, given arguments) newcomers {
	n := newcomers{wakerSearch: s, in: f}
	if !s.tellsNewcomers || given == 0 && !s.makesOwner(f) && !slices.ContainsFunc(s.code.Callees(f), s.isConstructor) {
		return n
	}
	n.sites = s.code.Sites(f)
	for _, site := range n.sites {
		if site.Allocates != nil && s.isLikeOwner(site.Allocates) || s.isConstructor(site.Callee) {
			n.values = append(n.values, site.Result)
		}
	}
	for i := range argumentCount {
		if given>>i&1 != 0 && len(n.sites) > 0 {
			n.values = append(n.values, n.sites[0].Passed(i))
		}
	}
	return n
}

func (n newcomers) has(v disasm.Value) bool { return slices.Contains(n.values, v) }

// passedTo returns the arguments that are new in every call of a function.
func (n newcomers) passedTo(callee *image.Func) (given arguments) {
	sites := list.Filter(n.sites, func(site code.Site) bool { return site.Callee == callee })
	for i := range argumentCount {
		if len(sites) > 0 && !slices.ContainsFunc(sites, func(site code.Site) bool { return !n.has(site.Argument(i)) }) {
			given |= 1 << i
		}
	}
	return given
}

// otherClosures returns the function's closures, and so its goroutines, but for those that serve a new struct alone.
func (n newcomers) otherClosures() []*image.Func {
	if len(n.values) == 0 {
		all, _ := n.code.Makes(n.in)
		return all
	}
	_, others := n.code.Names(n.in)
	for _, site := range n.sites {
		if c, ok := n.code.ClosureAt(n.in, site); ok && !n.isServedBy(c) {
			others = append(others, c.Func)
		}
	}
	return others
}

// isServedBy reports whether a closure captures a new struct and no other like it, and fetches none from elsewhere.
func (n newcomers) isServedBy(c code.Closure) bool {
	alike := list.Filter(c.Variables, func(v image.Field) bool { return v.Kind == reflect.Pointer && n.isLikeOwner(v.Element()) })
	if len(alike) != 1 || !slices.ContainsFunc(c.Values, n.has) {
		return false
	}
	return !slices.ContainsFunc(n.code.Objects(c.Func, n.ending()), func(object disasm.Value) bool {
		p := slotOf(object)
		if p.isGlobal() {
			return n.isAtGlobal(p)
		}
		from := slotOf(p.base)
		isCaptured := from.isPointer && from.base.IsClosure(n.Arch) && uint64(from.offset) == alike[0].Offset
		return n.isLikeField(p) && !isCaptured
	})
}

// isLikeOwner reports whether a type is a struct such as the waiter's methods are of.
func (s *wakerSearch) isLikeOwner(t *image.Type) bool {
	pkg, name, _ := strings.Cut(withoutShapes(t.Name), ".")
	return t.Kind == reflect.Struct && name != "" && s.packages[pkg] && s.receivers[name]
}

func (s *wakerSearch) makesOwner(f *image.Func) bool {
	_, structs := s.code.Makes(f)
	return slices.ContainsFunc(structs, s.isLikeOwner)
}

func (s *wakerSearch) isConstructor(f *image.Func) bool {
	return (strings.Contains(f.Name, ".new") || strings.Contains(f.Name, ".New")) && s.isOwn(f) && s.makesOwner(f)
}
