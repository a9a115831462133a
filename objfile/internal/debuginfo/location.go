package debuginfo

import (
	"debug/dwarf"
	"encoding/binary"

	"lockspy/objfile/internal/wire"
)

// The operations of the locations that are understood, DW_OP_*.
const (
	opAddr          = 0x03
	opPlusUconst    = 0x23
	opReg0          = 0x50
	opBreg0         = 0x70
	opFbreg         = 0x91
	opCallFrameCFA  = 0x9c
	opStackValue    = 0x9f
	opAddrx         = 0xa1
	opEntryValue    = 0xa3
	opGNUEntryValue = 0xf3
)

// fixedAddress returns the address of a global or static variable.
func (e entry) fixedAddress() (addr uint64, ok bool) {
	r := wire.Reader{Data: e.get(dwarf.AttrLocation).block}
	switch {
	case len(r.Data) == 9 && r.Data[0] == opAddr:
		return binary.LittleEndian.Uint64(r.Data[1:]), true
	case r.More() && r.U8() == opAddrx:
		addr = e.unit.indexedAddress(r.ULEB())
		return addr, !r.More()
	default:
		return 0, false
	}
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

// locationAt returns the expression that an attribute has for addr, or nil.
func (e entry) locationAt(attr dwarf.Attr, addr uint64) []byte {
	v := e.get(attr)
	if v.form == 0 || v.block != nil {
		return v.block
	}
	for l := e.unit.locationList(v); l.next(); {
		if l.low <= addr && addr < l.high {
			return l.expression
		}
	}
	return nil
}
