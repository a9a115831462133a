package golang

import (
	"reflect"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"lockspy/internal/list"
	"lockspy/runtimes/golang/code"
	"lockspy/runtimes/golang/image"
)

// Memory does not show every way out: some go through reflection, and a large heap is not read to its end.
// The code then stands in for it. Neither is a doubt by itself, or no large program would have a finding.

// unreadCalls returns the functions that a func value or an interface value in the unread part of the heap could call:
// those of the packages that use the object which are made into values, the methods of what they put in interfaces, and their exported methods.
func (s *wakerSearch) unreadCalls() (calls []*image.Func) {
	if !s.isCutShort {
		return nil
	}
	functions := list.Filter(s.image.Functions(s.isInPackages), s.isOwn)
	if !slices.ContainsFunc(functions, s.actsOnTheLike) {
		return nil
	}
	var packages []string
	for _, f := range functions {
		pkg, _ := splitName(f.Name)
		closures, _ := s.code.Makes(f)
		calls, packages = append(calls, list.Filter(closures, mayBeStored)...), append(packages, pkg)
		calls = append(calls, s.code.BoxedMethods(f)...)
	}
	for _, pkg := range list.Distinct(packages) {
		for _, t := range s.image.PointersNamed(pkg + ".") {
			calls = append(calls, list.Filter(t.Methods(), isExported)...)
		}
	}
	return calls
}

func isExported(method *image.Func) bool {
	first, _ := utf8.DecodeRuneInString(method.Name[strings.LastIndexByte(method.Name, '.')+1:])
	return unicode.IsUpper(first)
}

// mayBeStored leaves out the wrappers of go and defer statements.
func mayBeStored(closure *image.Func) bool {
	return !closure.IsWrapper() || strings.HasSuffix(closure.Name, "-fm")
}

// reflectedAction returns what a function of package reflect does to a channel.
func reflectedAction(f *image.Func) code.Action {
	switch f.Name {
	case "reflect.Select":
		return code.Send | code.Receive
	case "reflect.Value.Send", "reflect.Value.TrySend", "reflect.Value.send":
		return code.Send
	case "reflect.Value.Recv", "reflect.Value.TryRecv", "reflect.Value.recv":
		return code.Receive
	case "reflect.Value.Close", "reflect.chanclose":
		return code.Close
	default:
		return 0
	}
}

func callsByReflection(f *image.Func) bool {
	return f.Name == "reflect.Value.Call" || f.Name == "reflect.Value.CallSlice" || f.Name == "reflect.Value.call"
}

// reflector returns a function that may end the wait through reflection, provided that the channel can get there.
func (s *wakerSearch) reflector(reached reach) string {
	reflectors := s.callersAmong(reached.all, func(callee *image.Func) bool { return reflectedAction(callee)&s.ending() != 0 })
	if len(reflectors) == 0 {
		return ""
	}
	boxers := s.feeders(reflectors, reached)
	if s.isCutShort { // they may have left it in the unread part
		boxers = append(boxers, s.image.Functions(s.isInPackages)...)
	}
	element := s.image.ElementOf(s.heap, s.at)
	isItsType := func(t *image.Type) bool { return t.Kind == reflect.Chan && t.Element() == element }
	hasAtHand := func(g *goroutine) bool {
		return slices.ContainsFunc(g.frames, func(f frame) bool { return slices.Contains(reflectors, f.Func) }) && s.pointsTo(g, []uint64{s.at})
	}
	if s.isBoxed[s.at] || slices.ContainsFunc(s.others, hasAtHand) || slices.ContainsFunc(s.namedIn(boxers), isItsType) {
		return reflectors[0].Name
	}
	return ""
}

// reflectedMethods returns those that could be called by reflection, on an owner that has yet to be put in an interface.
func (s *wakerSearch) reflectedMethods(reached reach) (methods []*image.Func) {
	reflectors := s.callersAmong(reached.all, callsByReflection)
	if len(reflectors) == 0 {
		return nil
	}
	for _, t := range s.namedIn(s.feeders(reflectors, reached)) {
		if t.Kind == reflect.Pointer && s.isLikeOwner(t.Element()) {
			methods = append(methods, list.Filter(t.Methods(), isExported)...)
		}
	}
	return methods
}

func (s *wakerSearch) callersAmong(functions []*image.Func, of func(callee *image.Func) bool) []*image.Func {
	return list.Filter(functions, func(f *image.Func) bool { return slices.ContainsFunc(s.code.Callees(f), of) })
}

// feeders returns the functions that may yet hand a value to some others: their near callers, what all these call, and any new call.
func (s *wakerSearch) feeders(of []*image.Func, reached reach) []*image.Func {
	isNear := map[*image.Func]bool{}
	for depth := 0; depth <= code.WakeDepth; depth++ {
		for _, f := range of {
			isNear[f] = true
		}
		of = s.callersAmong(reached.all, func(callee *image.Func) bool { return isNear[callee] })
	}
	feeders := slices.Clone(reached.anew)
	for f := range isNear {
		feeders = append(append(feeders, f), s.code.Callees(f)...)
	}
	return list.Distinct(feeders)
}

func (s *wakerSearch) isInPackages(function string) bool {
	pkg, _ := splitName(function)
	return s.packages[pkg]
}

// namedIn returns the types that the program's own among some functions name, other than to make a channel.
func (s *wakerSearch) namedIn(functions []*image.Func) (all []*image.Type) {
	for _, f := range list.Filter(functions, s.isOwn) {
		types, _ := s.code.Names(f)
		if slices.ContainsFunc(types, func(t *image.Type) bool { return t.Kind == reflect.Chan }) {
			for _, site := range s.code.Sites(f) {
				made, _ := site.Argument(0).Constant()
				if i := slices.Index(types, s.image.TypeAt(made)); i >= 0 && site.Callee.Name == "runtime.makechan" {
					types = slices.Delete(types, i, i+1)
				}
			}
		}
		all = append(all, types...)
	}
	return all
}
