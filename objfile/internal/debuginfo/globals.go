package debuginfo

import (
	"bytes"
	"encoding/binary"
	"slices"
	"sort"
)

// mostSearches is how many variables are searched for one by one. An index costs about as much as that many searches.
const mostSearches = 16

// globals is an index of the variables by their addresses. It decodes a unit only when it is first asked about that.
type globals struct {
	// naming has the units whose bytes look as if they place a variable at an address.
	naming map[uint64][]uint64
	// indirect are the units that keep their addresses in .debug_addr, in the order of their parts of it.
	indirect []addressPart
	decoded  map[uint64]bool
	entries  map[uint64]entry
}

type addressPart struct{ base, unit uint64 }

func (d *Data) indexGlobals() {
	g := &globals{naming: map[uint64][]uint64{}, decoded: map[uint64]bool{}, entries: map[uint64]entry{}}
	d.globals = g                 // so that bad bytes end the indexing for good
	location := []byte{9, opAddr} // the length comes first
	for start, size := range d.allUnits() {
		for _, rest, ok := bytes.Cut(d.info.Bytes(start, size), location); ok && len(rest) >= 8; _, rest, ok = bytes.Cut(rest, location) {
			const addressBits = 40
			if addr := binary.LittleEndian.Uint64(rest); addr>>addressBits == 0 && isKept(addr) {
				g.naming[addr] = append(g.naming[addr], start)
			}
		}
		if d.addr.Size() > 0 {
			if base := d.readUnit(start).addrBase; base != 0 {
				g.indirect = append(g.indirect, addressPart{base, start})
			}
		}
	}
	sort.Slice(g.indirect, func(i, j int) bool { return g.indirect[i].base < g.indirect[j].base })
}

// indexedVariable is variableAt for one who asks about many.
func (d *Data) indexedVariable(addr uint64) (entry, bool) {
	if d.globals == nil {
		d.indexGlobals()
	}
	g := d.globals
	units := slices.Clip(g.naming[addr])
	for _, slot := range d.addressSlots(binary.LittleEndian.AppendUint64(nil, addr)) {
		if i := sort.Search(len(g.indirect), func(i int) bool { return g.indirect[i].base > slot }); i > 0 {
			units = append(units, g.indirect[i-1].unit)
		}
	}
	for _, start := range units {
		if _, found := g.entries[addr]; found || g.decoded[start] {
			continue
		}
		g.decoded[start] = true
		for at, e := range d.unit(start).fixedVariables() {
			if _, known := g.entries[at]; !known {
				g.entries[at] = e
			}
		}
	}
	e, found := g.entries[addr]
	return e, found
}
