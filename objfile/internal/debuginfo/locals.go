package debuginfo

import "debug/dwarf"

// FrameAddress stands for the canonical frame address among registers.
const FrameAddress = -1

// Local is a variable of a function. An object of its Type lies at Register + Offset, or with
// Indirect where the word at that address points.
type Local struct {
	Type     Type
	Register int // a DWARF number, or FrameAddress
	Offset   int64
	Indirect bool
	// OnEntry is set if it is the value that the register had when the function was entered.
	OnEntry bool
}

// LocalsAt returns the structures and the pointers that are in scope at addr, those of the outermost function first.
func (d *Data) LocalsAt(addr uint64) (locals []Local) {
	function, ok := d.functionAt(addr)
	if !ok {
		return nil
	}
	frame := function.locationAt(dwarf.AttrFrameBase, addr)
	inScope := func(e entry) bool {
		return (e.tag == dwarf.TagLexDwarfBlock || e.tag == dwarf.TagInlinedSubroutine) && (!e.hasCode || e.covers(addr))
	}
	var argument []byte // the location of the entry before, if that is a void * parameter
	for e, depth := range function.below(inScope) {
		if !e.isVariable() {
			continue
		}
		location := e.locationAt(dwarf.AttrLocation, addr)
		// A callback begins by casting its void *, and gcc may give that copy no place of its own.
		if e.tag == dwarf.TagVariable && depth == 1 && e.get(dwarf.AttrLocation).form == 0 {
			location = argument
		}
		if argument = nil; e.tag == dwarf.TagFormalParameter && depth == 1 && e.isVoidPointer() {
			argument = location
		}
		local, inMemory, ok := parseLocation(location, frame)
		if !ok {
			continue
		}
		declared, ok := e.declaredType()
		if !ok {
			continue
		}
		switch bare, ok := declared.bare(); {
		case ok && bare.isPointer():
			if target, ok := bare.follow(dwarf.AttrType); ok {
				local.Type, local.Indirect = Type{target}, inMemory
				locals = append(locals, local)
			}
		case ok && inMemory && (bare.isStructure() || bare.tag == dwarf.TagArrayType):
			local.Type = Type{declared}
			locals = append(locals, local)
		}
	}
	return locals
}

// LocalTypes returns the names of the types of the parameters and variables of the function at addr, in their order.
func (d *Data) LocalTypes(addr uint64) (names []string) {
	function, ok := d.functionAt(addr)
	if !ok {
		return nil
	}
	for e := range function.descendants() {
		if !e.isVariable() {
			continue
		}
		if t, ok := e.declaredType(); ok {
			names = append(names, t.name())
		}
	}
	return names
}
