package debuginfo

import "debug/dwarf"

// Kinds of unit, DW_UT_*, whose headers are longer.
const (
	unitType     = 2
	unitSkeleton = 4
)

// unit is a compilation unit. Offsets in it count from its start.
type unit struct {
	data  *Data
	bytes []byte
	encoding
	abbrevs *abbrevTable
	root    entry

	base, addrBase, strOffsetsBase, rangeListsBase uint64

	functions functionIndex
	parents   map[uint64][]extent // by the offset of an entry, its children that have some too
	lines     *lineTable
}

func (d *Data) readUnit(start uint64) *unit {
	r, offsetSize := record(d.info, start)
	u := &unit{data: d, bytes: r.Data, encoding: encoding{offsetSize: offsetSize, version: r.Uint(2)}}
	if u.version < 5 {
		u.abbrevs = d.abbrevTable(r.Uint(offsetSize), u.encoding)
		r.U8() // the size of an address
	} else {
		kind := r.Bytes(2)[0]
		u.abbrevs = d.abbrevTable(r.Uint(offsetSize), u.encoding)
		switch kind {
		case unitType:
			r.Bytes(8 + offsetSize)
		case unitSkeleton:
			r.Bytes(8)
		}
	}
	u.root = u.entryAt(r.Pos)
	u.functions.unsearched = extent{u.root.firstChild(), uint64(len(u.bytes))}
	u.addrBase = max(u.root.get(dwarf.AttrAddrBase).number, u.root.get(attrGNUAddrBase).number)
	u.strOffsetsBase = u.root.get(dwarf.AttrStrOffsetsBase).number
	u.rangeListsBase = u.root.get(dwarf.AttrRnglistsBase).number
	u.base = u.address(u.root.get(dwarf.AttrLowpc))
	return u
}
