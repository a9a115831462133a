package cpython

import (
	"iter"
	"slices"
	"strings"

	"lockspy/internal/list"
	"lockspy/runtimes/cpython/heap"
)

// A framework finds the function for a request in ways that cannot be followed. So any function of the
// program that would end a wait is a doubt about a hang, though nobody is seen to call it.

// uncalledWaker names something on no stack that could end the wait, or returns "".
func (s *wakerSearch) uncalledWaker() string {
	if !s.hasFreeActor() {
		return "" // nobody is left to call it
	}
	if slices.ContainsFunc(s.tasks, func(t *task) bool { return t.Loop().Exists() && !t.Loop().Is(baseLoop) }) {
		return "A callback of the event loop" // uvloop keeps them in C
	}
	// A later pass only confirms the hang, and the program's functions are the same in it.
	key := s.alike[0].wait.Key
	known, ok := s.uncalledWakers.Load(key)
	if !ok {
		known = s.uncalledFunction()
		if !s.heap.IsSpent() {
			s.uncalledWakers.Store(key, known)
		}
	}
	name, _ := known.(string)
	return name
}

func (s *wakerSearch) uncalledFunction() string {
	isCalled := map[*heap.Code]bool{}
	for _, a := range s.actors() {
		for _, f := range a.frames {
			isCalled[f.Code] = true
		}
	}
	owners, packages := s.ownersAndPackages()
	for _, owner := range append(owners, s.programModules(packages)...) {
		for function, self := range functionsOf(owner) {
			if code := function.Code(); !isCalled[code] && s.wakesItself(function, self) {
				return "A call of " + code.QualifiedName
			}
		}
	}
	return ""
}

// wakesItself reports whether a function's own code calls a waking method of the very object.
func (s *wakerSearch) wakesItself(function, self heap.Object) bool {
	code := function.Code()
	if isLibraryInternal(code) || !slices.ContainsFunc(s.wakingMethods, code.Mentions) {
		return false
	}
	value := func(p heap.Path) heap.Object { return p.InCall(function, self) }
	return slices.ContainsFunc(s.unbarredPaths(code, value), func(p heap.Path) bool {
		owner, method := p.Split()
		return slices.Contains(s.wakingMethods, method) && value(owner).Addr == s.object.Addr
	})
}

// ownersAndPackages returns the objects that have the awaited one as an attribute, and the packages whose frames call its methods.
func (s *wakerSearch) ownersAndPackages() (owners []heap.Object, packages []string) {
	for _, a := range s.actors() {
		for _, f := range list.Filter(a.frames, func(f heap.Frame) bool { return !isLibraryInternal(f.Code) }) {
			for _, p := range f.Code.Paths() {
				if object, method := p.Split(); method != "" && f.Value(object).Addr == s.object.Addr {
					owner, _ := object.Split()
					owners, packages = append(owners, f.Value(owner)), append(packages, packageOf(f.Code.Module))
				}
			}
		}
	}
	return list.Distinct(owners), list.Distinct(packages)
}

func packageOf(module string) string {
	name, _, _ := strings.Cut(module, ".")
	return name
}

// programModules returns the modules that are not installed with the interpreter, and those of some packages.
func (s *wakerSearch) programModules(packages []string) (modules []heap.Object) {
	for _, in := range s.heap.Interpreters() {
		for name, module := range in.Modules() {
			if file := module.Attr("__file__").Str(); file != "" && !strings.Contains(file, "/python3") || slices.Contains(packages, packageOf(name.Str())) {
				modules = append(modules, module)
			}
		}
	}
	return modules
}

// functionsOf returns an object's methods, or a module's functions and the methods of its classes, each with what stands for its self.
func functionsOf(o heap.Object) iter.Seq2[heap.Object, heap.Object] {
	return func(yield func(function, self heap.Object) bool) {
		owners := []heap.Object{o}
		if o.Is("module") {
			owners = nil
			for _, global := range o.Dict().Entries() {
				if global.Is("type") {
					owners = append(owners, global)
				} else if global.Code() != nil && !yield(global, global.Self()) {
					return
				}
			}
		}
		for _, owner := range owners {
			for _, method := range owner.Methods() {
				if !yield(method, owner) {
					return
				}
			}
		}
	}
}
