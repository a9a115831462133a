package golang

import (
	"reflect"
	"slices"
	"strings"
	"unicode"

	"lockspy/disasm"
	"lockspy/internal/list"
	"lockspy/runtimes/golang/image"
)

// This file tells which struct a pointer in the code points to, and so which field an object is.

type pointerAt struct {
	pc      uint64
	pointer disasm.Value
}

// field is a field of the struct at some address, which is 0 if it is not known.
type field struct {
	owner *image.Type
	path  string
	at    uint64
}

func (f field) String() string { return withoutShapes(f.owner.Name) + f.path }

// fieldAt returns the field at an offset from a pointer in a frame's code, if only one struct can be meant.
// To choose among several takes debug info, which is slow to read, so that is done only if isWorthIt is set.
func (n *names) fieldAt(a activation, pointer disasm.Value, offset uint64, fits func(*image.Type) bool, isWorthIt bool) field {
	place := pointerAt{a.frame().pc, pointer}
	candidates, known := n.pointees[place]
	if !known {
		candidates[0], candidates[1] = n.typesOf(a, pointer, 2)
		n.pointees[place] = candidates
	}
	own, foreign := candidates[0], candidates[1]
	var fields []field
	for i, t := range slices.Concat(own, foreign) {
		path, _ := t.PathTo(offset, fits)
		isExported := strings.IndexFunc(path[strings.LastIndexByte(path, '.')+1:], unicode.IsUpper) == 0
		f := field{owner: t, path: path}
		if path != "" && (i < len(own) || isExported) && !slices.ContainsFunc(fields, func(other field) bool { return other.String() == f.String() }) {
			fields = append(fields, f)
		}
	}
	// An object at offset 0 may be in no struct at all.
	if isGuess := foreign != nil; len(fields) > 1 || len(fields) == 1 && isGuess && offset == 0 && !n.usesBeyond(a, pointer, fields[0]) {
		if !isWorthIt {
			return field{}
		}
		locals := n.module.LocalTypes(a.frame().pc)
		if _, receiver := splitName(a.frame().Name); receiver != "" && len(locals) > 0 {
			locals = locals[1:]
		}
		fields = list.Filter(fields, func(f field) bool {
			return slices.ContainsFunc(locals, func(t string) bool {
				return t == "*"+f.owner.Name || t[:min(1, len(t))] == "*" && strings.HasSuffix(t, "/"+f.owner.Name)
			})
		})
	}
	if len(fields) != 1 {
		return field{}
	}
	return fields[0]
}

// usesBeyond reports whether a frame's code goes through a pointer to what follows a struct's first field.
func (n *names) usesBeyond(a activation, pointer disasm.Value, f field) bool {
	_, first := f.owner.PathTo(0, func(*image.Type) bool { return true })
	farthest := a.point().Farthest(pointer)
	return first.Size <= farthest && farthest < f.owner.Size
}

// typesOf returns the structs that a pointer in a frame's code may point to: those of its own
// package, and those of the packages that it calls, of which it can use only the exported fields. The latter are nil if the type is sure.
func (n *names) typesOf(a activation, pointer disasm.Value, depth int) (own, foreign []*image.Type) {
	f := a.frame()
	if pkg, receiver := splitName(f.Name); receiver != "" && a.point() != nil && pointer == a.point().Passed(0) {
		return list.Filter(n.structsOf(pkg), func(t *image.Type) bool { return withoutShapes(t.Name) == pkg+"."+receiver }), nil
	}
	if _, isGlobal := pointer.Constant(); isGlobal || pointer.IsClosure(n.Arch) {
		return nil, nil
	}
	if slot, isLoaded := pointer.LoadedFrom(); isLoaded && depth > 0 {
		base, offset := slot.Split()
		if owners, others := n.typesOf(a, base, depth-1); len(owners) == 1 && others == nil && offset >= 0 {
			if path, t := owners[0].PathTo(uint64(offset), func(t *image.Type) bool { return t.Kind == reflect.Pointer }); path != "" {
				return []*image.Type{t.Element()}, nil
			}
		}
	}
	seen := map[string]bool{"sync": true, "runtime": true}
	add := func(types []*image.Type, function string) []*image.Type {
		if pkg, _ := splitName(function); !seen[pkg] {
			seen[pkg], types = true, append(types, n.structsOf(pkg)...)
		}
		return types
	}
	for _, call := range f.Calls(f.pc) {
		own = add(own, call.Name)
	}
	foreign = []*image.Type{}
	for _, callee := range n.code.Callees(f.Func) {
		foreign = add(foreign, callee.Name)
	}
	return own, foreign
}

func (n *names) structsOf(pkg string) []*image.Type {
	if _, known := n.structs[pkg]; !known {
		n.structs[pkg] = n.image.StructsNamed(pkg + ".")
	}
	return n.structs[pkg]
}

// splitName returns the last element of a function's package, and the type of its receiver if that is a pointer.
func splitName(function string) (pkg, receiver string) {
	function = withoutShapes(function)
	pkg, rest, _ := strings.Cut(function[strings.LastIndexByte(function, '/')+1:], ".")
	if rest, isMethod := strings.CutPrefix(rest, "(*"); isMethod {
		if receiver, method, _ := strings.Cut(rest, ")."); !strings.Contains(method, ".") {
			return pkg, receiver
		}
	}
	return pkg, ""
}
