package debuginfo

import (
	"debug/dwarf"

	"lockspy/objfile/internal/wire"
)

// The operations of a simple location, DW_OP_*.
const (
	opReg0          = 0x50
	opBreg0         = 0x70
	opFbreg         = 0x91
	opCallFrameCFA  = 0x9c
	opStackValue    = 0x9f
	opEntryValue    = 0xa3
	opGNUEntryValue = 0xf3
)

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
	var opaque []byte
	for e, depth := range function.below(inScope) {
		if e.tag != dwarf.TagVariable && e.tag != dwarf.TagFormalParameter {
			continue
		}
		location := e.locationAt(dwarf.AttrLocation, addr)
		// A callback begins by casting its void *, and gcc may give that copy no place of its own.
		if e.tag == dwarf.TagVariable && depth == 1 && e.get(dwarf.AttrLocation).form == 0 {
			location = opaque
		}
		if opaque = nil; e.tag == dwarf.TagFormalParameter && depth == 1 && e.isVoidPointer() {
			opaque = location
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

func (e entry) isVoidPointer() bool {
	t, ok := e.declaredType()
	return ok && t.isPointer() && t.get(dwarf.AttrType).form == 0
}

// parseLocation reads an expression that is a register, or one plus a number. inMemory says whether that is the variable's address.
func parseLocation(expression, frame []byte) (l Local, inMemory, ok bool) {
	r := wire.Reader{Data: expression}
	if !r.More() {
		return l, false, false
	}
	switch op := r.U8(); {
	case op >= opReg0 && op < opReg0+32:
		return Local{Register: int(op - opReg0)}, false, !r.More()
	case op == opCallFrameCFA:
		return Local{Register: FrameAddress}, false, !r.More()
	case op >= opBreg0 && op < opBreg0+32:
		l, ok = Local{Register: int(op - opBreg0), Offset: r.SLEB()}, true
	case op == opFbreg:
		l, _, ok = parseLocation(frame, nil)
		l.Offset += r.SLEB()
	case op == opEntryValue || op == opGNUEntryValue:
		inner := r.Bytes(r.ULEB())
		if ok = len(inner) == 1; ok {
			l, _, ok = parseLocation(inner, nil)
			l.OnEntry = true
		}
	}
	rest := r.Rest()
	return l, len(rest) == 0, ok && (len(rest) == 0 || len(rest) == 1 && rest[0] == opStackValue)
}

// The entries of a list in .debug_loclists, DW_LLE_*, are those of a list of ranges with one more in between.
const (
	locationDefault = 5
	locationView    = 9 // gcc's
)

// locationAt returns the expression that an attribute has for addr, or nil.
func (e entry) locationAt(attr dwarf.Attr, addr uint64) []byte {
	v, u := e.get(attr), e.unit
	switch {
	case v.form == 0 || v.block != nil:
		return v.block
	case v.form == formLoclistx:
		base := u.root.get(dwarf.AttrLoclistsBase).number
		return u.inLocationList(base+wordAt(u.data.lazySection("loclists"), base+v.number*u.offsetSize, u.offsetSize), addr)
	case u.version >= 5:
		return u.inLocationList(v.number, addr)
	default:
		return u.inLocationPairs(v.number, addr)
	}
}

// longestLocations bounds a list of locations, whose length is not recorded.
const longestLocations = 64 << 10

func (u *unit) inLocationPairs(offset, addr uint64) []byte {
	r := wire.Reader{Data: u.data.lazySection("loc").Bytes(offset, longestLocations)}
	for base := u.base; r.More(); {
		switch low, high := r.Uint(8), r.Uint(8); {
		case low == 0 && high == 0:
			return nil
		case low == ^uint64(0):
			base = high
		default:
			if expression := r.Bytes(r.Uint(2)); base+low <= addr && addr < base+high {
				return expression
			}
		}
	}
	return nil
}

func (u *unit) inLocationList(offset, addr uint64) []byte {
	r := wire.Reader{Data: u.data.lazySection("loclists").Bytes(offset, longestLocations)}
	for base := u.base; r.More(); {
		var low, high uint64
		switch kind := r.U8(); kind {
		case listBaseIndex:
			base = u.indexedAddress(r.ULEB())
			continue
		case listBase + 1:
			base = r.Uint(8)
			continue
		case locationView:
			r.ULEB()
			r.ULEB()
			continue
		case listOffsets:
			low, high = base+r.ULEB(), base+r.ULEB()
		case listIndexIndex:
			low, high = u.indexedAddress(r.ULEB()), u.indexedAddress(r.ULEB())
		case listIndexLength:
			low = u.indexedAddress(r.ULEB())
			high = low + r.ULEB()
		case locationDefault:
			high = ^uint64(0)
		case listStartEnd + 1:
			low, high = r.Uint(8), r.Uint(8)
		case listStartLength + 1:
			low = r.Uint(8)
			high = low + r.ULEB()
		default:
			return nil
		}
		if expression := r.Bytes(r.ULEB()); low <= addr && addr < high {
			return expression
		}
	}
	return nil
}
