package static

import (
	"fmt"
	"slices"
	"strings"
	"sync"

	"lockspy/disasm"
	"lockspy/objfile"
	"lockspy/snapshot"
	"lockspy/static/image"
)

// namer tells which object an address in the code is. It is safe for concurrent use, and no answer depends on the order of the questions.
type namer struct {
	image   *image.Image
	mu      sync.Mutex
	objects map[string]*object
	named   map[naming]*object
	globals map[uint64]global
	locals  map[uint64][]objfile.Local
}

type naming struct {
	trace *disasm.Trace
	pc    uint64
	value disasm.Value
	sort  disasm.Sort
}

type global struct {
	objfile.Type
	start uint64
	ok    bool
}

// within is an offset in an object of a known type.
type within struct {
	module *image.Module
	objfile.Type
	offset int64
}

func newNamer(m *image.Image) *namer {
	return &namer{image: m, objects: map[string]*object{}, named: map[naming]*object{}, globals: map[uint64]global{}, locals: map[uint64][]objfile.Local{}}
}

func (n *namer) intern(o object) *object {
	key := strings.Join(o.parts, " ")
	known := n.objects[key]
	if known == nil {
		known, n.objects[key] = &o, &o
	}
	known.text, known.kind, known.sort = max(known.text, o.text), max(known.kind, o.kind), max(known.sort, o.sort)
	return known
}

// at names the object that lies at an address, as that is known at a site. It returns nil if it cannot.
func (n *namer) at(site *disasm.Site, address disasm.Value, sort disasm.Sort) *object {
	key := naming{site.Trace, site.PC, address, sort}
	if _, isGlobal := address.Constant(); isGlobal {
		key.trace, key.pc = nil, 0
	} else if _, offset := address.Split(); n.image.ModuleAt(uint64(offset)) == nil && !n.image.ModuleAt(site.PC).HasDebugInfo() {
		source, _ := address.Source()
		if pointer, isGlobal := source.Constant(); !isGlobal || pointer == 0 {
			return nil
		}
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	o, known := n.named[key]
	if !known {
		o = n.find(site, address, sort)
		n.named[key] = o
	}
	return o
}

func (n *namer) find(site *disasm.Site, address disasm.Value, sort disasm.Sort) *object {
	_, isFixed := address.Constant()
	address = site.Trace.FirstOf(address)
	var member objfile.Member
	for _, in := range n.typesAround(site, address) {
		if found, ok := in.module.LockIn(in.Type, uint64(in.offset)); ok && (member.Kind == "" || len(found.Steps) > len(member.Steps)) {
			member = found
		}
	}
	parts, text := fieldsOf(member)
	_, offset := address.Split()
	if module := n.image.ModuleAt(uint64(offset)); module != nil && module.IsVariable(uint64(offset)) {
		if isFixed {
			return n.intern(object{parts: slices.Insert(parts, 0, fmt.Sprintf("%#x", offset)), address: uint64(offset), kind: member.Kind, sort: sort})
		}
		if array := module.SymbolAt(uint64(offset) - module.Bias); parts == nil && array.Name != "" && member.Kind != "" {
			name, _, _ := strings.Cut(module.Variable(array.Address), "[")
			return n.intern(object{parts: []string{fmt.Sprintf("%#x[]", module.Bias+array.Address)}, text: name + "[]", kind: member.Kind, sort: sort})
		}
	}
	if parts != nil {
		return n.intern(object{parts: parts, text: text, kind: member.Kind, sort: sort})
	}
	return n.byPointer(site, address, member.Kind, sort)
}

// byPointer names a lock that lies in no structure by the global or the field that points to it.
func (n *namer) byPointer(site *disasm.Site, address disasm.Value, kind string, sort disasm.Sort) *object {
	source, ok := address.Source()
	start, index, isElement := address.Array()
	if isElement && kind != "" {
		if source, ok = start.Source(); !ok {
			source, ok = index.Source()
		}
	}
	if _, isGlobal := source.Constant(); !ok || !isGlobal && kind == "" {
		return nil
	}
	suffix := ""
	if _, offset := address.Split(); isElement {
		suffix = "[]"
	} else if offset != 0 {
		suffix = fmt.Sprintf("+%#x", offset)
	}
	if addr, ok := source.Constant(); ok && n.image.ModuleAt(addr) != nil {
		return n.intern(object{parts: []string{fmt.Sprintf("*%#x%s", addr, suffix)}, text: suffix, pointer: addr, kind: kind, sort: sort, behindPointer: true})
	}
	for _, in := range n.typesAround(site, source) {
		if pointer, ok := in.module.PointerIn(in.Type, uint64(in.offset)); ok {
			if parts, text := fieldsOf(pointer); parts != nil {
				parts[len(parts)-1] += "*" + suffix
				return n.intern(object{parts: parts, text: pointedTo(text, suffix), kind: kind, sort: sort, behindPointer: true})
			}
		}
	}
	return nil
}

// pointedTo words what a pointer leads to: an element, or what lies at an offset.
func pointedTo(pointer, suffix string) string {
	if suffix == "[]" {
		return pointer + suffix
	}
	return "*" + pointer + suffix
}

// fieldsOf returns the parts and the text of a member's name, or nil if it lies in no structure that has a name.
func fieldsOf(m objfile.Member) (parts []string, text string) {
	for _, step := range m.Steps {
		switch {
		case step.Field == "" && parts != nil:
			text += "[]"
		case parts == nil && step.Owner != "":
			parts, text = []string{step.Owner + "::" + step.Field}, step.Owner+"::"+step.Field
		case parts != nil && step.Owner == "":
			parts[len(parts)-1] += "." + step.Field
			text += "." + step.Field
		case parts != nil:
			parts, text = append(parts, step.Owner+"::"+step.Field), text+"."+step.Field
		}
	}
	return parts, text
}

func (n *namer) globalText(addr uint64) string {
	module := n.image.ModuleAt(addr)
	if name := module.Variable(addr - module.Bias); name != "" {
		return name
	}
	return fmt.Sprintf("%s+%#x", module.Path[strings.LastIndexByte(module.Path, '/')+1:], addr-module.Bias)
}

// typesAround returns the objects of known types that an address lies in.
func (n *namer) typesAround(site *disasm.Site, address disasm.Value) (around []within) {
	base, offset := address.Split()
	if module := n.image.ModuleAt(uint64(offset)); module != nil { // a global, or an element of a global array
		if g := n.globalAt(module, uint64(offset)); g.ok {
			return []within{{module, g.Type, offset - int64(g.start+module.Bias)}}
		}
		return nil
	}
	module := n.image.ModuleAt(site.PC)
	if base == (disasm.Value{}) || module == nil || !module.HasDebugInfo() {
		return nil
	}
	for _, pc := range []uint64{site.PC, site.Trace.Entry} {
		for _, local := range n.localsAt(module, pc) {
			if start, ok := n.placeOf(local, site, pc != site.PC); ok {
				if localBase, localOffset := start.Split(); localBase == base && localOffset <= offset {
					around = append(around, within{module, local.Type, offset - localOffset})
				}
			}
		}
	}
	if source, ok := address.Source(); ok && offset >= 0 {
		for _, in := range n.typesAround(site, source) {
			if pointer, ok := in.module.PointerIn(in.Type, uint64(in.offset)); ok {
				return append(around, within{in.module, pointer.Target, offset})
			}
		}
	}
	if start, index, ok := address.Array(); ok {
		return slices.Concat(around, n.typesAround(site, start.Plus(offset)), n.typesAround(site, index.Plus(offset)))
	}
	return around
}

func (n *namer) globalAt(module *image.Module, addr uint64) global {
	g, known := n.globals[addr]
	if !known && module.HasDebugInfo() {
		g.Type, g.start, g.ok = module.GlobalAt(addr - module.Bias)
		n.globals[addr] = g
	}
	return g
}

func (n *namer) localsAt(module *image.Module, pc uint64) []objfile.Local {
	locals, known := n.locals[pc]
	if !known {
		locals = module.LocalsAt(pc - module.Bias)
		n.locals[pc] = locals
	}
	return locals
}

// placeOf returns the address of the object that a variable is or points to, at a site or else on entry to its function.
func (n *namer) placeOf(local objfile.Local, site *disasm.Site, onEntry bool) (address disasm.Value, ok bool) {
	switch {
	case onEntry && (local.Indirect || local.Offset != 0 || local.Register == objfile.FrameAddress):
		return address, false
	case local.Register != objfile.FrameAddress && (local.Register < 0 || local.Register >= disasm.GeneralRegisters):
		return address, false
	case local.Register == objfile.FrameAddress:
		if address, ok = site.Trace.OnEntry(n.image.Arch.SP), true; n.image.Arch == snapshot.AMD64 {
			address = address.Plus(8) // the return address
		}
	case onEntry || local.OnEntry:
		address, ok = site.Trace.OnEntry(local.Register), true
	default:
		address, ok = site.Register(local.Register)
	}
	if address = address.Plus(local.Offset); ok && local.Indirect {
		return site.Variable(address)
	}
	return address, ok
}

// ofHold names the lock of a hold of a function.
func (n *namer) ofHold(trace *disasm.Trace, h *disasm.Hold) (o *object) {
	if site := trace.SiteAt(h.PC); site != nil {
		o = n.at(site, h.Lock, h.Sort)
	}
	if h.Inner != nil {
		return moreSpecific(o, n.ofHold(h.Callee, h.Inner))
	}
	return o
}

// unify lets each object stand for the most particular one that it may be, if there is only one such.
func (n *namer) unify() {
	byField := map[string][]*object{}
	for _, o := range n.objects {
		byField[o.field()] = append(byField[o.field()], o)
	}
	for _, sameField := range byField {
		for _, o := range sameField {
			o.same = o
			longer := slices.DeleteFunc(slices.Clone(sameField), func(other *object) bool { return len(other.parts) < len(o.parts) || !other.mayBe(o) })
			longest := slices.MaxFunc(longer, func(a, b *object) int { return len(a.parts) - len(b.parts) })
			if !slices.ContainsFunc(longer, func(other *object) bool { return !other.mayBe(longest) }) {
				o.same = longest
			}
		}
	}
}
