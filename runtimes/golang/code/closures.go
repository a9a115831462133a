package code

import (
	"maps"
	"slices"
	"strings"

	"lockspy/disasm"
	"lockspy/runtimes/golang/image"
)

// Site is a direct call.
type Site struct {
	*disasm.Point
	Callee *image.Func
	// Allocates is the type that the call makes on the heap, or nil.
	Allocates *image.Type
	Result    disasm.Value
	pc        uint64
}

// Sites returns a function's direct calls.
func (r *Reader) Sites(f *image.Func) (sites []Site) {
	body := r.analyzer.Function(f.Entry)
	if body == nil {
		return nil
	}
	for pc, target := range body.Sites() {
		callee, before, after := r.image.FuncAt(target), body.At(pc), body.At(pc+disasm.CallSize(r.image.Arch))
		if callee == nil || before == nil || after == nil {
			continue
		}
		site := Site{Point: before, Callee: callee, Result: after.Argument(0), pc: pc}
		if callee.Name == "runtime.newobject" {
			descriptor, _ := before.Argument(0).Constant()
			site.Allocates = r.image.TypeAt(descriptor)
		}
		sites = append(sites, site)
	}
	return sites
}

// Closure is a func value that is made on the heap, as for a go statement.
type Closure struct {
	*image.Func
	// Variables are those that it captures. Values has theirs, among some others.
	Variables []image.Field
	Values    []disasm.Value
}

// ClosureAt returns the one that a call in f allocates. What it captures passes through the registers before the next call.
func (r *Reader) ClosureAt(f *image.Func, site Site) (c Closure, ok bool) {
	const registers = 16
	if site.Allocates == nil || len(site.Allocates.Fields()) == 0 || site.Allocates.Fields()[0].Name != "F" && site.Allocates.Fields()[0].Name != ".F" {
		return c, false
	}
	body := r.analyzer.Function(f.Entry)
	targets := maps.Collect(body.Sites())
	body.Walk(site.pc, false, func(pc uint64) bool {
		point := body.At(pc)
		if point == nil {
			return true
		}
		for register := range registers {
			if v := point.Register(register); !slices.Contains(c.Values, v) {
				c.Values = append(c.Values, v)
				entry, isConstant := v.Constant()
				if made := r.image.FuncAt(entry); isConstant && c.Func == nil && made != nil && made.Entry == entry {
					c.Func = made
				}
			}
		}
		callee := r.image.FuncAt(targets[pc])
		return point.Call != nil && (callee == nil || !strings.Contains(callee.Name, "gcWriteBarrier"))
	})
	c.Variables = site.Allocates.Fields()[1:]
	return c, c.Func != nil
}

// Objects returns those on which a function may do one of some actions, also through calls, in its own terms.
func (r *Reader) Objects(f *image.Func, actions Action) (objects []disasm.Value) {
	for _, o := range r.operationsOf(f, actions, 2*WakeDepth) {
		if o.Action&actions != 0 {
			objects = append(objects, o.object)
		}
	}
	return objects
}

// Names returns the types that a function's code names, as it does to put a value in an interface,
// and the functions that it makes values of which capture nothing.
func (r *Reader) Names(f *image.Func) (types []*image.Type, plain []*image.Func) {
	for _, addr := range r.referencesOf(f) {
		if !r.image.IsConstant(addr) {
			continue
		}
		entry := r.image.Constants.U64(addr)
		if made := r.image.FuncAt(entry); made != nil && made.Entry == entry {
			plain = append(plain, made)
		} else {
			types = append(types, r.image.TypeAt(addr))
		}
	}
	return types, plain
}

// BoxedMethods returns the methods of the values that a function's code puts in interfaces.
func (r *Reader) BoxedMethods(f *image.Func) (methods []*image.Func) {
	for _, addr := range r.referencesOf(f) {
		if r.image.IsConstant(addr) {
			methods = append(methods, r.image.MethodsOf(addr)...)
		}
	}
	return methods
}

func (r *Reader) referencesOf(f *image.Func) []uint64 {
	if _, known := r.references[f]; !known {
		r.references[f] = r.analyzer.References(f.Entry, f.End)
	}
	return r.references[f]
}
