package debuginfo

import (
	"debug/dwarf"
	"iter"

	"lockspy/objfile/internal/wire"
)

// longestList bounds a list of ranges, whose length is not recorded.
const longestList = 1 << 20

// The entries of a list in .debug_rnglists, DW_RLE_*.
const (
	listEnd = iota
	listBaseIndex
	listIndexIndex
	listIndexLength
	listOffsets
	listBase
	listStartEnd
	listStartLength
)

// ranges yields the start and end of each piece of an entry's code.
func (e entry) ranges() iter.Seq2[uint64, uint64] {
	return func(yield func(uint64, uint64) bool) {
		u := e.unit
		kept := func(low, high uint64) bool { return !isKept(low) || yield(low, high) }
		switch list, high := e.get(dwarf.AttrRanges), e.get(dwarf.AttrHighpc); {
		case list.form == formRnglistx:
			u.rangeList(u.rangeListsBase+wordAt(u.data.rangeLists, u.rangeListsBase+list.number*u.offsetSize, u.offsetSize), kept)
		case list.form != 0 && u.version >= 5:
			u.rangeList(list.number, kept)
		case list.form != 0:
			u.rangePairs(list.number, kept)
		case high.form == formAddr || high.form.isAddressIndex():
			kept(u.address(e.get(dwarf.AttrLowpc)), u.address(high))
		case high.form != 0:
			low := u.address(e.get(dwarf.AttrLowpc))
			kept(low, low+high.number)
		}
	}
}

func (e entry) covers(addr uint64) bool {
	for low, high := range e.ranges() {
		if low <= addr && addr < high {
			return true
		}
	}
	return false
}

// rangePairs reads a list in .debug_ranges, as DWARF had them before version 5.
func (u *unit) rangePairs(offset uint64, yield func(low, high uint64) bool) {
	r := wire.Reader{Data: u.data.ranges.Bytes(offset, longestList)}
	for base := u.base; r.More(); {
		switch low, high := r.Uint(8), r.Uint(8); {
		case low == 0 && high == 0:
			return
		case low == ^uint64(0):
			base = high
		case !yield(base+low, base+high):
			return
		}
	}
}

func (u *unit) rangeList(offset uint64, yield func(low, high uint64) bool) {
	r := wire.Reader{Data: u.data.rangeLists.Bytes(offset, longestList)}
	for base, discarded := u.base, false; ; {
		var low, high uint64
		switch kind := r.U8(); kind {
		case listBaseIndex:
			base = u.indexedAddress(r.ULEB())
			discarded = !isKept(base)
		case listBase:
			base = r.Uint(8)
			discarded = !isKept(base)
		case listOffsets:
			if from, to := r.ULEB(), r.ULEB(); !discarded {
				low, high = base+from, base+to
			}
		case listIndexIndex:
			low, high = u.indexedAddress(r.ULEB()), u.indexedAddress(r.ULEB())
		case listIndexLength:
			low = u.indexedAddress(r.ULEB())
			high = low + r.ULEB()
		case listStartEnd:
			low, high = r.Uint(8), r.Uint(8)
		case listStartLength:
			low = r.Uint(8)
			high = low + r.ULEB()
		default:
			return
		}
		if !yield(low, high) {
			return
		}
	}
}
