package debuginfo

import (
	"bytes"
	"debug/dwarf"
	"encoding/binary"
	"iter"
	"maps"
	"slices"
)

// variableAt finds a variable, for which DWARF has no index by address. It decodes only
// those units whose bytes contain the location that the variable must have.
func (d *Data) variableAt(addr uint64) (entry, bool) {
	if d.searches++; d.searches > mostSearches {
		return d.indexedVariable(addr)
	}
	word := binary.LittleEndian.AppendUint64(nil, addr)
	direct, slots := append([]byte{opAddr}, word...), d.addressSlots(word)
	search := func(u *unit) (entry, bool) {
		hasIndex := func(slot uint64) bool {
			location := binary.AppendUvarint([]byte{opAddrx}, (slot-u.addrBase)/8)
			return slot >= u.addrBase && bytes.Contains(u.bytes, append([]byte{byte(len(location))}, location...))
		}
		if bytes.Contains(u.bytes, direct) || u.addrBase != 0 && slices.ContainsFunc(slots, hasIndex) {
			for at, e := range u.fixedVariables() {
				if at == addr {
					return e, true
				}
			}
		}
		return entry{}, false
	}
	for _, start := range slices.Sorted(maps.Keys(d.units)) {
		if e, ok := search(d.units[start]); ok {
			return e, true
		}
	}
	for start, size := range d.allUnits() {
		if d.units[start] != nil || len(slots) == 0 && !bytes.Contains(d.info.Bytes(start, size), direct) {
			continue
		}
		if e, ok := search(d.readUnit(start)); ok {
			d.units[start] = e.unit
			return e, true
		}
	}
	return entry{}, false
}

// fixedVariables yields a unit's global and static variables, with their addresses.
func (u *unit) fixedVariables() iter.Seq2[uint64, entry] {
	return func(yield func(uint64, entry) bool) {
		for e := range u.root.descendants() {
			if e.tag != dwarf.TagVariable {
				continue
			}
			if addr, ok := e.fixedAddress(); ok && !yield(addr, e) {
				return
			}
		}
	}
}

// addressSlots returns the first few offsets in .debug_addr that hold an address.
func (d *Data) addressSlots(word []byte) (slots []uint64) {
	const most = 16
	table := d.addr.Bytes(0, d.addr.Size())
	for from := 0; len(slots) < most; from++ {
		i := bytes.Index(table[from:], word)
		if i < 0 {
			break
		}
		from += i
		slots = append(slots, uint64(from))
	}
	return slots
}
